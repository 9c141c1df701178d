#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Six shm: hosts compete for four slots of a real store under faults, and no id may repeat.

Four of the hosts lend, to borrowers in every language. The others use a slot's whole sequence.
With neither of the first two variables, each fault that leaves the store up comes once.

SOAK_IDS      how many ids to check
SOAK_SECONDS  how long to go on
SOAK_STORE    postgresql, etcd (the default) or zookeeper
SOAK_SEED     chooses the order of the faults and their victims
"""
import contextlib
import os
import random
import shutil
import signal
import struct
import subprocess
import tempfile
import threading
import time
import unittest
from pathlib import Path

import servers
import tap
from shm_host import LAYOUT, ShmHost, ms_of, now_ms
from soak_members import LANGUAGES, WINDOW_S, Borrower, Host, Replica
from waiting import wait_for

IDS = int(os.environ.get("SOAK_IDS", "0"))
SECONDS = int(os.environ.get("SOAK_SECONDS", "0"))
STORE = os.environ.get("SOAK_STORE", "etcd")
SEED = int(os.environ.get("SOAK_SEED", "1"))
LONG = IDS or SECONDS
LEDGER = tap.BUILD / "selftests/stores/soak_ledger"
# The language, the most ids in a call, and milliseconds between calls.
BORROWERS = [(language, 2000, 20) for language in LANGUAGES]
# A process gets one millisecond's ids each time that it runs, so a busy machine needs many.
BULK_READERS = [["16384", "5000"]] * 6
BULK_BORROWERS = [("Go", 100000, 0)] * 6 + [("Java", 100000, 0)] * 2


class Soak:
    """Each fault_* method injects one fault."""

    def __init__(self, stack, folder, server, urls, lenders, borrowers):
        """There is a host for each of @urls, and the first @lenders of them lend."""
        self.server, self.random = server, random.Random(SEED)
        self.ledger = stack.enter_context(subprocess.Popen(LEDGER, stdin=subprocess.PIPE,
                                                           stdout=subprocess.PIPE, text=True))
        pipe = self.ledger.stdin
        self.replicas = [Replica(stack, folder, f"replica{number}", pipe, store=url)
                         for number, url in enumerate(urls[:lenders])]
        self.hosts = self.replicas + [Host(folder, f"host{number}", pipe, store=url)
                                      for number, url in enumerate(urls[lenders:])]
        for host in self.hosts if LONG else []:
            host.readers_wanted = host.readers_wanted + BULK_READERS
        self.borrowers = [Borrower(folder, f"{kind[0]}{number}", pipe, self.replicas, *kind)
                          for number, kind in enumerate(borrowers)]
        stack.callback(self.stop)
        self.ids, self.newest, self.borrowed, self.error = 0, [0] * 4, [0] * len(LANGUAGES), ""
        self.too_old = 0
        self.listener = threading.Thread(target=self.listen)
        self.listener.start()

    def listen(self):
        for line in self.ledger.stdout:
            if line.startswith("error"):
                self.error = line
            else:
                self.ids, *numbers, self.too_old = map(int, line.split())
                self.newest, self.borrowed = numbers[:4], numbers[5:]

    def stop(self):
        for member in self.borrowers + self.hosts:
            member.close()
        self.ledger.stdin.close()
        self.listener.join()

    def wait(self, what, condition):
        def check():
            assert not self.error and self.ledger.poll() is None, self.error
            for member in self.hosts + self.borrowers:
                member.supervise()
            return condition()

        wait_for(what, check, pause=0.05)

    def sleep(self, windows):
        until = time.monotonic() + self.random.uniform(0, windows * WINDOW_S)
        self.wait("time to pass", lambda: time.monotonic() > until)

    def wait_for_every_slot(self, later_by_ms=0):
        goal = now_ms() + later_by_ms
        self.wait("ids from every slot", lambda: ms_of(min(self.newest)) > goal)

    def wait_for_every_language(self):
        before = self.borrowed
        self.wait("ids from every language", lambda: all(map(int.__gt__, self.borrowed, before)))

    def holder(self):
        names = [row.get("host") for row in self.hosts[0].slots()]
        return self.random.choice([host for host in self.hosts if host.name in names])

    @contextlib.contextmanager
    def paused(self, *processes):
        for process in filter(None, processes):
            process.send_signal(signal.SIGSTOP)
        yield
        for process in filter(None, processes):
            process.send_signal(signal.SIGCONT)

    def fault_kill_readers(self, victim):
        for _ in range(10):
            victim.kill_readers()
            self.sleep(0.05)

    def fault_pause_a_reader(self, victim):
        with self.paused(self.random.choice(list(victim.readers.values()))):
            self.sleep(1)

    def fault_restart(self, victim):
        victim.kill()

    def fault_release(self, victim):
        victim.kill()
        victim.command("release", status=None)
        victim.restart_at = time.monotonic() + WINDOW_S

    def fault_crash(self, victim):
        victim.close()
        for name in victim.file, victim.file.with_suffix(".shm.lent"):
            name.unlink(missing_ok=True)
        victim.restart_at = time.monotonic() + self.random.choice([0, 4 * WINDOW_S])

    def fault_pause_the_daemon(self, victim):
        """Its readers go on until the window ends, and then another host takes the slot."""
        with self.paused(victim.daemon):
            self.wait_for_every_slot(1000 * WINDOW_S)

    def fault_pause_the_host(self, victim):
        with self.paused(victim.daemon, victim.service, *victim.readers.values()):
            self.sleep(2)

    def fault_pause_borrowers(self, victim):
        """They wake with loans on a slot that has changed hands."""
        with self.paused(*(each.process for each in self.random.sample(self.borrowers, 2))):
            self.fault_release(victim)
            self.sleep(2)

    def fault_kill_a_borrower(self, _):
        self.random.choice(self.borrowers).close()

    def fault_step_clocks(self, _):
        """Each stays wrong, by as much as a replica accepts."""
        for _ in range(5):
            for borrower in self.random.sample(self.borrowers, 2):
                step_s = self.random.uniform(-1, 1) * self.random.choice([0.005, 0.1, 0.9])
                borrower.set_clock(step_s)
            self.sleep(0.2)

    def fault_wrong_clocks(self, _):
        def refused():
            return sum(replica.clocks_refused() for replica in self.replicas)

        for borrower in self.borrowers[:len(LANGUAGES)]:
            before = refused()
            borrower.set_clock(3600)
            self.wait(f"a refusal of {borrower.name}", lambda count=before: refused() > count)
            borrower.set_clock(self.random.choice([-3600, -5, -1.5]))
            self.sleep(0.2)
            borrower.set_clock(0)

    def fault_store_crash(self, victim):
        self.server.stop()
        self.sleep(2)
        self.server.start()

    def fault_store_pause(self, victim):
        self.server.pause()
        self.sleep(2)
        self.server.resume()

    def run(self):
        """Returns the number of faults."""
        faults = [name for name in dir(self)
                  if name.startswith("fault_") and (LONG or "store" not in name)]
        began, count = time.monotonic(), 0
        while not count or self.ids < IDS or time.monotonic() < began + SECONDS:
            for name in self.random.sample(faults, len(faults)):
                self.wait_for_every_slot()
                self.wait_for_every_language()
                victim = self.holder()
                print(f"# {time.monotonic() - began:6.0f} s {self.ids:13} ids;"
                      f" {name[6:]}: {victim.name}", flush=True)
                getattr(self, name)(victim)
                count += 1
        self.wait_for_every_slot()
        self.wait_for_every_language()
        self.stop()
        assert self.ledger.wait() == 0, self.error
        return count


def keep_logs(folder):
    (tap.BUILD / "logs").mkdir(exist_ok=True)
    for log in folder.glob("*.log"):
        shutil.copy(log, tap.BUILD / "logs" / f"soak-{log.name}")


class Soaks(unittest.TestCase):
    @contextlib.contextmanager
    def soak(self, stores, hosts_each, lenders=0, borrowers=()):
        # Unlike unittest's clean-ups, this runs after an interrupt too.
        with contextlib.ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="soak-")))
            stack.callback(keep_logs, folder)
            server = stack.enter_context(servers.SHARED[STORE]())
            urls = [server.url(server.new_store()) for _ in range(stores)]
            for url in urls:
                ShmHost(folder, "admin", store=url).command("init", "--layout", LAYOUT)
            yield Soak(stack, folder, server, urls * hosts_each, lenders, borrowers)

    def test_hosts_on_two_stores_are_caught(self):
        with self.soak(2, 3) as soak, self.assertRaisesRegex(AssertionError, "issued twice"):
            soak.wait("a duplicate", lambda: False)

    def test_a_replica_that_forgets_its_loans_is_caught(self):
        with self.soak(1, 1, 1, [("Go", 2000, 0), ("Python", 2000, 0)]) as soak, \
                self.assertRaisesRegex(AssertionError, "issued twice"):
            soak.wait("a duplicate", soak.replicas[0].forget_loans)

    def test_no_id_repeats(self):
        with self.soak(1, 6, 4, BORROWERS + (BULK_BORROWERS if LONG else [])) as soak:
            faults = soak.run()
        print(f"# {STORE}: {soak.ids} ids, 0 duplicates, {faults} faults;"
              f" {soak.too_old} more came too late to check")
        print("# borrowed:", *(f"{name} {count}" for name, count in zip(LANGUAGES, soak.borrowed)))

    def test_the_ledger(self):
        base, ring = 1 << 50, 4 << 16 << 12
        for runs, verdict in [
            ([(base + 5, 9000), (base, 5), (base + 9005, 1), (base + 5 + ring, 1)], "9007 "),
            ([(base + 5, 9000), (base + 9004, 3)], f"error: id {base + 9004} was issued twice"),
            ([(base + 70, 1), (base, 4096)], f"error: id {base + 70} was issued twice"),
            ([(base, 1), (base + ring, 1), (base, 1)], f"error: id {base} is too old"),
        ]:
            said = subprocess.run(LEDGER, stdout=subprocess.PIPE,
                                  input=b"".join(struct.pack("QQ", *run) for run in runs)).stdout
            self.assertRegex(said.decode().splitlines()[-1], f"^{verdict}")


signal.signal(signal.SIGTERM, signal.default_int_handler)
tap.main()
