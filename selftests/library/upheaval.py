#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Readers in C and in each package, while their files and folders are copied, linked, moved,
deleted, mounted over and made again. Every id is audited.

SEED=N picks other steps, and STEPS=N more of them.
"""
import collections
import contextlib
import itertools
import os
import random
import shutil
import subprocess
import threading
import time

import sandbox
from sandbox import LAYOUT, LOCAL, descriptors, drivers, run, unmount_below
from served import free_ports
from waiting import wait_for

SEED, STEPS = int(os.environ.get("SEED", 1)), int(os.environ.get("STEPS", 40))
# Ends a call that hangs. It is no measure of speed.
DEADLINE_S = 120


class Busy(threading.Thread):
    """Keeps one reader taking ids, and notes what it gets."""

    def __init__(self, name, driver):
        super().__init__(name=name, daemon=True)
        self.driver, self.ids, self.calls, self.served = driver, [], 0, 0
        self.most_descriptors, self.last, self.stop = 0, None, False
        self.start()

    def run(self):
        while not self.stop:
            try:
                self.ids += self.driver.next(20)
                self.served += 1
                # Readers that never rest would starve the steps.
                time.sleep(0.001)
            except (drivers.Unavailable, drivers.Config) as error:
                self.last = error
                time.sleep(0.005)
            self.most_descriptors = max(self.most_descriptors, descriptors(self.driver))
            self.calls += 1


class Upheaval(sandbox.Case):
    """The steps act on self.folder, or on a file or folder in it."""

    def spare(self):
        return self.top / f"spare{next(self.numbers)}"

    def victim(self):
        inside = sorted(self.folder.rglob("*"))
        return self.dice.choice(inside) if inside and self.dice.random() < 0.5 else self.folder

    def copy_in_its_place(self):
        victim, copy = self.victim(), self.spare()
        subprocess.run(["cp", "-a", victim, copy], stderr=subprocess.DEVNULL)
        victim.rename(self.spare())
        copy.rename(victim)

    def link_and_unlink(self):
        victim, link = self.victim(), self.spare()
        os.link(victim, link)
        victim.unlink()
        self.moved.append((link, victim))

    def move_away(self):
        victim, spare = self.victim(), self.spare()
        victim.rename(spare)
        self.moved.append((spare, victim))

    def move_back(self):
        if self.moved:
            spare, place = self.moved.pop()
            with contextlib.suppress(OSError):
                place.rename(self.spare())
            spare.rename(place)

    def delete(self):
        victim = self.victim()
        shutil.rmtree(victim) if victim.is_dir() else victim.unlink()

    def mount_over(self):
        self.tmpfs(self.folder)

    def mount_a_copy_over(self):
        copy = self.tmpfs(self.spare())
        subprocess.run(["cp", "-aT", self.folder, copy], stderr=subprocess.DEVNULL)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        run("mount", "--bind", copy, self.folder)

    def unmount(self):
        unmount_below(self.folder)

    def await_each(self, count):
        """Until each reader has begun and ended another call, which @count says how to count."""
        for reader, before in [(reader, count(reader)) for reader in self.readers]:
            try:
                wait_for(reader.name, lambda: count(reader) > before + 1, DEADLINE_S, 0.002)
            except TimeoutError:
                reader.driver.process.kill()
                self.fail(f"{reader.name} hangs, or stays refused: {reader.last!r}")

    def visit(self, source):
        """A new process finds what is at the path now, where the others may have kept the old."""
        with sandbox.Reader(SNOWFLAKE_DEVICE=source, SNOWFLAKE_LAYOUT=LAYOUT) as newcomer:
            return newcomer.next(400)

    def shake(self, source, packages, make_again):
        self.dice, self.numbers, self.moved = random.Random(SEED), itertools.count(), []
        readers = self.in_c(source.removeprefix("shm:")) | packages
        self.readers = [Busy(name, driver) for name, driver in readers.items()]
        self.addCleanup(self.rest)
        self.await_each(lambda reader: reader.served)
        usual = [reader.most_descriptors for reader in self.readers]
        steps = [self.copy_in_its_place, self.link_and_unlink, self.move_away, self.move_back,
                 self.delete, self.mount_over, self.mount_a_copy_over, self.unmount, self.unmount]
        done, counts = collections.Counter(), collections.Counter()
        while done.total() < STEPS:
            step = self.dice.choice(steps)
            # A mount point cannot be moved, nor a folder linked; and the readers work too.
            with contextlib.suppress(OSError):
                step()
                done[step.__name__] += 1
            self.await_each(lambda reader: reader.calls)
            if self.dice.random() < 0.7:
                make_again()
                self.await_each(lambda reader: reader.served)
                counts.update(self.visit(source))
        self.rest()

        counts.update(value for reader in self.readers for value in reader.ids)
        print(f"# seed {SEED}: {counts.total()} ids through {dict(done)}")
        repeated = {value for value, count in counts.items() if count > 1}
        self.assertEqual(len(repeated), 0, {reader.name: len(repeated.intersection(reader.ids))
                                            for reader in self.readers})
        for reader, before in zip(self.readers, usual):
            self.assertLessEqual(reader.most_descriptors, before + 6, reader.name)

    def rest(self):
        for reader in self.readers:
            reader.stop = True
        for reader in self.readers:
            reader.join(DEADLINE_S)

    def in_c(self, source):
        return {"C": self.reader(source), "C too": self.reader(source),
                "C, cached": self.reader(source, "cached")}

    def in_packages(self, **env):
        return {language: self.enterContext(drivers.Driver(language, **env))
                for language in drivers.LANGUAGES}

    def test_local(self):
        self.folder = LOCAL
        packages = self.in_packages(SNOWFLAKE_DEVICE="local", SNOWFLAKE_LAYOUT=LAYOUT)
        self.shake("local", packages, make_again=lambda: None)

    def test_shm(self):
        def make_again():
            self.folder.mkdir(exist_ok=True)
            self.grant(path)

        self.folder = self.top / "run"
        path, (port,) = self.folder / "ids", free_ports(1)
        make_again()
        service = self.enterContext(subprocess.Popen(
            [drivers.HTTPD, "--listen", f"127.0.0.1:{port}"], stderr=subprocess.DEVNULL,
            env={"SNOWFLAKE_DEVICE": f"shm:{path}"}))
        self.addCleanup(service.terminate)
        packages = self.in_packages(SNOWFLAKE_DEVICE=f"http://127.0.0.1:{port}")
        self.shake(f"shm:{path}", packages, make_again)


sandbox.main()
