#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""snowflaked migrate between real stores, under hosts of this release and of the earlier ones."""
import itertools
import random
import shutil
import signal
import subprocess
import time

import servers
import tap
from shm_host import LAYOUT, SNOWFLAKED, FleetCase, now_ms, released, worker_of
from waiting import wait_for

KINDS = servers.Folders, servers.PostgreSQL, servers.Etcd, servers.ZooKeeper
RELEASES = "ab70e1e", "b0cbeef"
HOUR_MS = 3_600_000


class Case(FleetCase):
    def prepare(self, old, new, layout=LAYOUT):
        self.old, self.new = (server.url(server.new_store()) for server in (old, new))
        self.admin = self.host("admin", store=self.old, layout=layout)
        self.store_id = self.admin.command("init").split()[-1]

    def migrate(self, *args, **keys):
        return self.admin.command("migrate", "--to", self.new, *args, **keys)

    def start_migrate(self, *args):
        process = subprocess.Popen(
            [SNOWFLAKED, "--config", "/dev/null", "migrate", "--to", self.new, *args],
            env=self.admin.env(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def states(self, url):
        return [row["state"] for row in self.admin.slots(store=url)]


class Stores(Case):
    @classmethod
    def setUpClass(cls):
        cls.servers = [cls.enterClassContext(kind()) for kind in KINDS]

    def test_a_host_keeps_its_grant_between_any_two_kinds(self):
        for number, (old, new) in enumerate(itertools.product(self.servers, repeat=2)):
            with self.subTest(f"{old.name} to {new.name}"):
                self.prepare(old, new)
                self.admin.command("reserve", "--for", "billing", 1)
                self.admin.command("delay", "--floor", now_ms() + HOUR_MS, 2)
                before = self.admin.slots()
                host = self.host(f"web{number}", worker=0, window="10m", store_id=self.store_id)
                host.start(store=self.old)
                first = host.take_id()
                self.assertIn("hosts hold the other 1", self.migrate())
                self.assertEqual(self.states(self.old), ["held", "moved", "moved", "moved"])
                self.assertEqual(self.states(self.new)[0], "awaited")

                watch = self.start_migrate("--watch")
                host.stop()
                host.start(store=self.new)
                self.assertEqual(watch.wait(180), 0)
                host.until_said("adopted the grant")
                self.assertEqual(worker_of(host.take_id()), 0)
                host.kill()
                self.assertEqual(host.log.read_text().count("claimed the slot"), 1)
                self.assertEqual(self.states(self.old), ["moved"] * 4)
                after = self.admin.slots(store=self.new)
                self.assertEqual([row | {"left_ms": 0} for row in after[1:]],
                                 [row | {"left_ms": 0} for row in before[1:]])
                for url in self.old, self.new:
                    self.assertIn(host.name, self.admin.command("who", first, store=url))
                self.assertIn("no longer needed", self.migrate())

    def test_a_fleet_of_three_releases_moves_while_migrate_is_killed(self):
        programs = [released(commit) for commit in RELEASES]
        self.prepare(self.servers[2], self.servers[1])
        hosts = {self.host(f"web{i}", store=self.old, dc=0, worker="auto", window="3s"): program
                 for i, program in enumerate([*programs, SNOWFLAKED, SNOWFLAKED])}
        for host, program in hosts.items():
            host.start(program)
            host.take_id()
        with self.audited(hosts):
            for host, program in hosts.items():
                for _ in range(3):
                    migrate = self.start_migrate("--watch")
                    time.sleep(random.uniform(0, 0.2))
                    migrate.kill()
                watch = self.start_migrate("--watch")
                wait_for("the new store", lambda: "store id" in self.admin.command(
                    "slots", store=self.new, status=None))
                host.keys["store"] = self.new
                host.stop()
                host.supervise(program, until=lambda host=host: any(
                    (row["state"], row.get("host")) == ("held", host.name)
                    for row in self.admin.slots(store=self.new)))
                host.supervise(program, until=lambda host=host, ms=now_ms() + 3000: host.try_id(ms))
                watch.kill()
            self.migrate("--watch")
        self.assertEqual(self.states(self.old), ["moved"] * 4)

    def test_the_new_store_has_a_login_of_its_own(self):
        server = self.servers[1]
        self.prepare(self.servers[0], server)
        full, self.new = self.new, self.new.replace(f":{servers.quote(servers.PASSWORD)}@", "@")
        self.assertIn("password", self.migrate(status=1))
        (self.folder / "password").write_text(servers.PASSWORD)
        (self.folder / "new.conf").write_text(f"store_password_file = {self.folder}/password\n")
        self.migrate("--to-config", self.folder / "new.conf")
        self.assertEqual(self.states(full), ["unused"] * 4)

    def test_a_host_that_may_not_give_a_released_store_its_id_has_ids(self):
        server = self.servers[1]
        store = server.new_store()
        host = self.host("web", store=server.url(store))
        host.command("init", program=released("b0cbeef"))
        server.sql(f"REVOKE INSERT ON {store}.snowflake_store FROM snowflake")
        host.start()
        host.take_id()
        host.until_said("has no id, and cannot get one")

    def test_no_password_is_kept_or_shown(self):
        self.prepare(self.servers[0], self.servers[1])
        self.assertNotIn("hunter2", self.migrate() + self.admin.command("slots", "--all"))


class Files(Case):
    def setUp(self):
        super().setUp()
        self.files = self.enterContext(servers.Folders())
        self.prepare(self.files, self.files)

    def test_it_is_killed_before_each_call_to_a_store(self):
        """Each call starts a thread."""
        for count in itertools.count(1):
            self.prepare(self.files, self.files)
            self.admin.command("delay", "--floor", floor := now_ms() + HOUR_MS, "0-3")
            tracer = subprocess.run(
                ["strace", "-fqq", "-o/dev/null", "-e", "trace=clone,clone3", "-e",
                 f"inject=clone,clone3:signal=KILL:when={count}", SNOWFLAKED,
                 "--config", "/dev/null", "migrate", "--to", self.new],
                env=self.admin.env() | {"ASAN_OPTIONS": "detect_leaks=0"},
                stdout=subprocess.DEVNULL)
            if tracer.returncode != -signal.SIGKILL:
                break
            if "is missing" not in self.admin.command("slots", store=self.new, status=None):
                self.assertNotIn(("released", "released"),
                                 zip(self.states(self.old), self.states(self.new)))
            self.migrate()
            self.assertEqual({row["end_ms"] for row in self.admin.slots(store=self.new)}, {floor})
        self.assertEqual(tracer.returncode, 0)
        self.assertGreater(count, 20)

    def test_slots_go_to_one_empty_store_and_never_back(self):
        used, third = (self.files.url(self.files.new_store()) for _ in range(2))
        self.admin.command("init", store=used)
        for url, cause in (used, "another id"), (self.old + "/", "the configured store"):
            self.assertIn(cause, self.admin.command("migrate", "--to", url, status=1))
        self.assertEqual(self.states(self.old), ["unused"] * 4)
        self.migrate()
        self.assertIn("moving to another", self.admin.command("migrate", "--to", third, status=1))
        self.assertIn("move back", self.admin.command("migrate", "--to", self.old,
                                                      store=self.new, status=1))
        self.admin.command("migrate", "--to", third, store=self.new)
        self.assertIn("no longer needed", self.migrate())
        self.assertEqual(self.states(self.new) + self.states(third), ["moved"] * 4 + ["unused"] * 4)

    def test_a_copy_of_the_old_store_opens_nothing(self):
        """As on two machines made from one image."""
        copy = shutil.copytree(self.old.removeprefix("file:"), self.folder / "copy")
        host = self.host("web", store=self.old, worker=0, window="1h")
        host.start()
        host.take_id()
        self.migrate()
        self.assertIn("has been in use", self.migrate(store=f"file:{copy}", status=1))
        self.assertEqual(self.states(self.new)[0], "awaited")

    def test_no_command_of_any_release_opens_a_closed_slot(self):
        self.migrate()
        for args in ["reserve", "--undo"], ["delay", "--undo", "--force"], ["reserve"]:
            self.assertIn("has moved", self.admin.command(*args, 0, status=1))
        self.assertIn("has moved", self.admin.command("run", worker=0, status=1))
        for worker, commit in enumerate(RELEASES):
            program = released(commit)
            for args in ["delay", "--undo"], ["reserve", "--undo"], ["delay", "--undo"]:
                self.admin.command(*args, worker, program=program, status=None)
            self.assertEqual(self.admin.slots(program)[worker]["end_ms"], 2**53 - 1)

    def test_a_repair_on_either_side_opens_nothing(self):
        host = self.host("web", store=self.old, worker=0, window="1h")
        host.start()
        host.take_id()
        self.migrate()
        for url, worker in (self.old, 1), (self.new, 0), (self.new, 2):
            self.files.delete(url.removeprefix("file:"), f"slots/0/{worker}")
            self.assertIn("snowflaked repair", self.migrate(status=1))
            self.assertIn("closed until", self.admin.command("repair", worker, store=url))
        self.assertEqual(self.states(self.old), ["held", "moved", "moved", "moved"])
        self.migrate()
        self.assertEqual(self.states(self.new), ["awaited", "unused", "released", "unused"])
        self.assertIn("finish that migration", self.admin.command(
            "migrate", "--to", self.files.url(self.files.new_store()), store=self.new, status=1))
        # The old store is lost.
        self.admin.command("repair", "--force", 0, store=self.new)
        self.assertGreaterEqual(self.admin.slots(store=self.new)[0]["end_ms"],
                                self.admin.slots()[0]["end_ms"])


tap.main()
