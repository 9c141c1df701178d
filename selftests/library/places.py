#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""libsnowflake, when its file or its clock is not what it was. upheaval.py mixes these."""
import fcntl
import os
import shutil
import subprocess
import time

import fetched
import sandbox
import tap
from sandbox import LAYOUT, LOCAL, descriptors, drivers, run

EPOCH_MS = 1577836800000


def next_ms():
    """A handle looks at its file once in each millisecond."""
    time.sleep(0.002)


def released():
    return fetched.released("b0cbeef") / "build"


class Copies(sandbox.Case):
    def test_a_copy_with_the_same_inode_number_holds_no_grant(self):
        for maker in tap.BUILD, released():
            one, two = (self.tmpfs(self.top / name) / "ids" for name in ("one", "two"))
            self.grant(one, build=maker)
            original = self.reader(one)
            original.next()
            shutil.copy2(one, two)
            if one.stat().st_ino != two.stat().st_ino:
                self.skipTest("optional: this kernel numbers the inodes of every tmpfs together")
            copy = self.reader(two)
            self.assertRefuses("ENODATA", copy.next)
            self.grant(two, worker=5)
            self.together([original, copy])

    def test_nor_does_one_that_returns_to_the_number_of_its_original(self):
        path, saved = self.top / "run/ids", self.top / "saved"
        self.tmpfs(path.parent)
        self.grant(path)
        shutil.copy(path, saved)
        for undo in lambda: (run("umount", path.parent), self.tmpfs(path.parent)), path.unlink:
            undo()
            shutil.copy(saved, path)
            with sandbox.Reader(SNOWFLAKE_DEVICE=f"shm:{path}") as reader:
                self.assertRefuses("ENODATA", reader.next)

    def test_a_released_admin_may_set_a_copy_up_anew(self):
        one, two = self.top / "one", self.top / "two"
        self.grant(one)
        shutil.copy(one, two)
        reader = self.reader(two)
        self.assertRefuses("ENODATA", reader.next)
        self.grant(two, worker=5, build=released())
        self.together([reader, self.reader(one), self.reader(two, build=released())])

    def test_a_link_is_the_same_generator(self):
        self.grant(self.top / "one")
        os.link(self.top / "one", self.top / "two")
        (self.top / "here").symlink_to(self.top)
        self.together([self.reader(self.top / name) for name in ("one", "two", "here/one")])


class Moves(sandbox.Case):
    def test_a_file_that_left_its_path_stops(self):
        def relink():
            link.unlink()
            link.symlink_to(self.tmpfs(folder.with_suffix(".new")))

        for number, leave in enumerate([
            lambda: path.rename(folder / "old"), lambda: folder.rename(folder.with_suffix(".old")),
            lambda: self.tmpfs(folder), relink,
            lambda: (os.link(path, folder / "old"), path.unlink()),
        ]):
            folder, link = self.top / f"folder{number}", self.top / f"link{number}"
            folder.mkdir()
            link.symlink_to(folder)
            self.grant(path := link / "ids")
            reader = self.reader(path)
            reader.next()
            before = descriptors(reader)
            leave()
            next_ms()
            self.assertRefuses("EIDRM", reader.next)
            folder.mkdir(exist_ok=True)
            self.grant(path)
            self.together([reader, self.reader(path)])
            self.assertEqual(descriptors(reader), before)

    def test_a_mounted_file_that_is_removed(self):
        outside, inside = self.top / "outside", self.top / "inside"
        self.grant(outside)
        inside.touch()
        run("mount", "--bind", outside, inside)
        reader = self.reader(inside)
        reader.next()
        before = descriptors(reader)
        outside.unlink()
        next_ms()
        for each in reader, self.reader(inside):
            self.assertRefuses("EIDRM", each.next)
        self.assertEqual(descriptors(reader), before)

    def test_a_reader_that_can_no_longer_look_into_the_folder(self):
        folder = self.tmpfs(self.top / "run")
        self.grant(folder / "ids")
        reader = self.reader(folder / "ids")
        reader.next()
        reader.ask("nobody")
        folder.chmod(0)
        next_ms()
        reader.next()
        self.tmpfs(folder).chmod(0)
        next_ms()
        self.assertRefuses("EACCES", reader.next)


class Local(sandbox.Case):
    def test_released_programs_share_it(self):
        for first, second in (tap.BUILD, released()), (released(), tap.BUILD):
            shutil.rmtree(LOCAL, ignore_errors=True)
            reader = self.reader("local", build=first)
            reader.next()
            self.together([reader, self.reader("local", build=second)])

    def test_it_follows_a_folder_that_was_moved(self):
        reader = self.reader("local")
        reader.next()
        LOCAL.rename(self.top / "old")
        self.together([self.reader("local"), reader])

    def faketime(self, faked):
        if tap.sanitized():
            self.skipTest("optional: a sanitizer must be loaded before faketime")
        return ["faketime", "-f", faked]

    def test_a_faked_clock_refuses_nobody(self):
        for faked in "+1d", "2031-01-01 00:00:00", "2021-01-01 00:00:00":
            shutil.rmtree(LOCAL, ignore_errors=True)
            start = drivers.now_ms()
            test = self.reader("local", before=self.faketime(faked))
            self.assertTrue(start <= (test.next()[0] >> 7) + EPOCH_MS <= drivers.now_ms())
            self.together([test, self.reader("local")])

    def test_a_frozen_clock_does_not_hang_an_admin(self):
        subprocess.run([*self.faketime("2031-01-01 00:00:00"), drivers.CTL, "set", "--dc", "1",
                        "--worker", "4"], stdout=subprocess.DEVNULL, check=True, timeout=120,
                       env=drivers.ENV | {"SNOWFLAKE_DEVICE": f"shm:{self.top}/ids"})

    def test_a_first_user_that_stopped_while_setting_it_up_holds_up_nobody(self):
        LOCAL.mkdir(mode=0o700)
        with open(LOCAL / f"libsnowflake-1-41,0,3,4@{EPOCH_MS}", "w") as stuck:
            fcntl.lockf(stuck, fcntl.LOCK_EX)
            self.together([self.reader("local") for _ in range(3)])

    def test_it_warns_once_where_it_sees_production(self):
        def said(**env):
            return subprocess.run(
                [drivers.CTL, "doctor"], text=True, capture_output=True,
                env={"SNOWFLAKE_DEVICE": "local", "SNOWFLAKE_LAYOUT": LAYOUT, **env}).stderr

        if str(tap.ROOT).startswith("/run/"):
            self.skipTest("optional: the checkout is in /run")
        run("mount", "-t", "tmpfs", "tmpfs", "/run")
        self.addCleanup(run, "umount", "/run")
        self.assertEqual(said(), "")
        self.assertRegex(said(KUBERNETES_SERVICE_HOST="x"), r"\A.*a Kubernetes pod.*\n\Z")
        os.mkdir("/run/snowflaked")
        self.assertRegex(said(), r"\A.*runs snowflaked.*\n\Z")


sandbox.main()
