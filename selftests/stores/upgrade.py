#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""A fleet in the middle of an upgrade: the released snowflaked and this one share each store."""
import tempfile
import unittest
from pathlib import Path

import servers
import tap
from shm_host import LAYOUT, SNOWFLAKED, ShmHost, ms_of, now_ms, worker_of

NEW, OLD = SNOWFLAKED, tap.BUILD / "selftests/stores/snowflaked-released"
HOUR_MS = 3_600_000


class Upgrade:
    @classmethod
    def setUpClass(cls):
        if not OLD.exists():
            raise unittest.SkipTest("optional: the released commit is not in this checkout")
        cls.server = cls.enterClassContext(cls.SERVER())

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.store = self.server.new_store()
        self.admin = self.host("admin")

    def host(self, name, **keys):
        host = ShmHost(self.folder, name, store=self.server.url(self.store), window="1s", **keys)
        self.addCleanup(host.kill)
        return host

    def run_with(self, program, *args):
        """Both releases must then see the same in every slot. Returns the slots."""
        self.admin.command(*args, program=program)
        fields = "worker", "host", "start_ms", "end_ms"
        old, new = self.admin.slots(OLD), self.admin.slots(NEW)
        self.assertEqual(*([[row.get(f) for f in fields] for row in rows] for rows in (old, new)))
        self.assertEqual(*([row["state"] == "reserved" for row in rows] for rows in (old, new)))
        return old

    def test_daemons_replace_each_other_in_place_and_hand_slots_over(self):
        for worker, (first, second) in enumerate([(OLD, NEW), (NEW, OLD)]):
            self.store = self.server.new_store()
            self.admin = self.host("admin")
            self.run_with(first, "init", "--layout", LAYOUT)
            host, heir = (self.host(f"{name}{worker}", worker=worker) for name in ("web", "heir"))
            host.start(first)
            host.take_id()
            for program in second, first:
                host.start(program)
                # Past the window that it adopted, so it has renewed.
                last = host.take_id(now_ms() + 1000)
            # A kill in mid-renewal leaves the record ahead of the grant, which no release frees.
            host.daemon.terminate()
            self.assertEqual(host.daemon.wait(), 0)
            host.command("release", program=second)
            row = self.admin.slots(first)[worker]
            self.assertEqual((row["state"], row["host"]), ("released", host.name))
            heir.start(first)
            self.assertGreater(heir.take_id(), last)
            heir.kill()
            for program in OLD, NEW:
                self.assertIn(host.name, self.admin.command("who", last, program=program))

    def test_each_release_reads_what_the_others_commands_write(self):
        self.run_with(OLD, "init", "--layout", LAYOUT)
        self.run_with(NEW, "init", "--layout", LAYOUT)
        later = now_ms() + HOUR_MS
        for first, second in (OLD, NEW), (NEW, OLD):
            slots = self.run_with(first, "reserve", "--for", "billing", 0)
            self.assertEqual(slots[0]["state"], "reserved")
            self.assertEqual(self.run_with(second, "reserve", "--undo", 0)[0]["state"], "released")
            self.server.delete(self.store, "slots/0/1")
            slots = self.run_with(first, "repair", "--floor", later, 1)
            self.assertEqual(slots[1]["end_ms"], later)
            self.assertIn("intact", self.admin.command("repair", 1, program=second))

        self.run_with(NEW, "reserve", "--for", "billing", 0)
        slots = self.run_with(NEW, "delay", "--floor", later, "0,2")
        self.assertEqual((slots[0]["state"], slots[2]["end_ms"]), ("reserved", later))
        # The released command must keep a delay that it knows nothing of.
        self.assertEqual(self.run_with(OLD, "reserve", "--undo", 0)[0]["end_ms"], later)
        self.assertLess(self.run_with(NEW, "delay", "--undo", 2)[2]["end_ms"], later)

        self.server.delete(self.store, "slots/0/3")
        slots = self.run_with(NEW, "repair", "--for", "billing", 3)
        self.assertEqual(slots[3]["state"], "reserved")
        self.server.delete(self.store, "header")
        self.run_with(NEW, "repair", "--header", "--layout", LAYOUT)

    def test_the_released_daemon_keeps_to_a_delay_and_a_repair(self):
        far = now_ms() + 48 * HOUR_MS
        slots = self.run_with(NEW, "init", "--layout", LAYOUT, "--floor", far, "--force")
        self.assertEqual({row["end_ms"] for row in slots}, {far})
        self.run_with(NEW, "delay", "--undo", "0-3")
        self.run_with(NEW, "delay", "--floor", "now+2s", 0)
        self.server.delete(self.store, "slots/0/1")
        slots = self.run_with(NEW, "repair", 1)
        hosts = [self.host(f"web{worker}", worker=worker) for worker in range(3)]
        for host in hosts:
            host.start(OLD)
        for worker, host in enumerate(hosts):
            number = host.take_id()
            self.assertEqual(worker_of(number), worker)
            self.assertGreaterEqual(ms_of(number), slots[worker]["end_ms"])

        # And it outlives a repair under its feet.
        self.server.delete(self.store, "slots/0/2")
        self.admin.command("repair", 2)
        hosts[2].take_id(now_ms() + 2000)


class File(Upgrade, unittest.TestCase):
    SERVER = servers.Folders


class PostgreSQL(Upgrade, unittest.TestCase):
    SERVER = servers.PostgreSQL


class Etcd(Upgrade, unittest.TestCase):
    SERVER = servers.Etcd


class ZooKeeper(Upgrade, unittest.TestCase):
    SERVER = servers.ZooKeeper


tap.main()
