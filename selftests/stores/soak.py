#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Six shm: hosts compete for four slots of a real store under faults, and no id may repeat.

SOAK_SECONDS  how long to go on (default: only the faults that leave the store up, once each)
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
from waiting import wait_for

SECONDS = int(os.environ.get("SOAK_SECONDS", "0"))
STORE = os.environ.get("SOAK_STORE", "etcd")
SEED = int(os.environ.get("SOAK_SEED", "1"))
LEDGER, READER = (tap.BUILD / f"selftests/stores/soak_{name}" for name in ("ledger", "reader"))
WINDOW_S = 1
# Ids a read, and microseconds between reads.
READERS = [["16384", "0"], ["1", "3000"], ["100", "3000", "cached"]]


class Host(ShmHost):
    """Keeps its daemon and its readers running, as a service manager would."""

    def __init__(self, folder, name, pipe, **keys):
        super().__init__(folder, name, window=f"{WINDOW_S}s", **keys)
        self.pipe, self.readers, self.restart_at = pipe, {}, 0

    def supervise(self):
        if self.daemon and self.daemon.poll() is not None:
            # It exits with 1 when the pool is full.
            assert self.daemon.returncode in (0, 1), f"snowflaked: {self.daemon.returncode}"
            self.daemon, self.restart_at = None, time.monotonic() + 0.5
        if not self.daemon and time.monotonic() >= self.restart_at:
            self.start()
        for number, args in enumerate(READERS):
            if number not in self.readers:
                self.readers[number] = subprocess.Popen([READER, *args], env=self.env(),
                                                        stdout=self.pipe)
            assert self.readers[number].poll() is None, f"a reader on {self.name} failed"

    def kill_readers(self):
        while self.readers:
            reader = self.readers.popitem()[1]
            reader.kill()
            reader.wait()

    def close(self):
        self.kill()
        self.kill_readers()


class Soak:
    """Each fault_* method injects one fault."""

    def __init__(self, stack, folder, server, urls):
        """There is a host for each of @urls."""
        self.server, self.random = server, random.Random(SEED)
        self.ledger = stack.enter_context(subprocess.Popen(LEDGER, stdin=subprocess.PIPE,
                                                           stdout=subprocess.PIPE, text=True))
        self.hosts = [Host(folder, f"host{number}", self.ledger.stdin, store=url)
                      for number, url in enumerate(urls)]
        stack.callback(self.stop)
        self.ids, self.newest, self.error = 0, [0] * 4, ""
        self.listener = threading.Thread(target=self.listen)
        self.listener.start()

    def listen(self):
        for line in self.ledger.stdout:
            if line.startswith("error"):
                self.error = line
            else:
                self.ids, *self.newest = map(int, line.split())

    def stop(self):
        for host in self.hosts:
            host.close()
        self.ledger.stdin.close()
        self.listener.join()

    def wait(self, what, condition):
        def check():
            assert not self.error and self.ledger.poll() is None, self.error
            for host in self.hosts:
                host.supervise()
            return condition()

        wait_for(what, check, pause=0.05)

    def sleep(self, windows):
        until = time.monotonic() + self.random.uniform(0, windows * WINDOW_S)
        self.wait("time to pass", lambda: time.monotonic() > until)

    def wait_for_every_slot(self, later_by_ms=0):
        goal = now_ms() + later_by_ms
        self.wait("ids from every slot", lambda: ms_of(min(self.newest)) > goal)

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
            self.sleep(2)

    def fault_restart(self, victim):
        victim.kill()

    def fault_release(self, victim):
        victim.kill()
        victim.command("release", status=None)
        victim.restart_at = time.monotonic() + WINDOW_S

    def fault_crash(self, victim):
        victim.close()
        victim.file.unlink()

    def fault_pause_the_daemon(self, victim):
        """Its readers go on until the window ends, and then another host takes the slot."""
        with self.paused(victim.daemon):
            self.wait_for_every_slot(2000 * WINDOW_S)

    def fault_pause_the_host(self, victim):
        with self.paused(victim.daemon, *victim.readers.values()):
            self.sleep(4)

    def fault_store_crash(self, victim):
        self.server.stop()
        self.sleep(3)
        self.server.start()

    def fault_store_pause(self, victim):
        self.server.pause()
        self.sleep(3)
        self.server.resume()

    def run(self):
        """Returns the number of faults."""
        faults = [name for name in dir(self)
                  if name.startswith("fault_") and (SECONDS or "store" not in name)]
        began, count = time.monotonic(), 0
        while not count or time.monotonic() < began + SECONDS:
            for name in self.random.sample(faults, len(faults)):
                self.wait_for_every_slot()
                victim = self.holder()
                print(f"# {time.monotonic() - began:6.0f} s {self.ids:13} ids;"
                      f" {name[6:]}: {victim.name}", flush=True)
                getattr(self, name)(victim)
                count += 1
        self.wait_for_every_slot()
        self.stop()
        assert self.ledger.wait() == 0, self.error
        return count


def keep_logs(folder):
    (tap.BUILD / "logs").mkdir(exist_ok=True)
    for log in folder.glob("*.log"):
        shutil.copy(log, tap.BUILD / "logs" / f"soak-{log.name}")


class Soaks(unittest.TestCase):
    @contextlib.contextmanager
    def soak(self, stores, hosts_each):
        # Unlike unittest's clean-ups, this runs after an interrupt too.
        with contextlib.ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="soak-")))
            stack.callback(keep_logs, folder)
            server = stack.enter_context(servers.SHARED[STORE]())
            urls = [server.url(server.new_store()) for _ in range(stores)]
            for url in urls:
                ShmHost(folder, "admin", store=url).command("init", "--layout", LAYOUT)
            yield Soak(stack, folder, server, urls * hosts_each)

    def test_hosts_on_two_stores_are_caught(self):
        with self.soak(2, 3) as soak, self.assertRaisesRegex(AssertionError, "issued twice"):
            soak.wait("a duplicate", lambda: False)

    def test_no_id_repeats(self):
        with self.soak(1, 6) as soak:
            faults = soak.run()
        print(f"# {STORE}: {soak.ids} ids, 0 duplicates, {faults} faults")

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
