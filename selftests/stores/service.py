#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The running daemon's defaults, its folders, and its metrics file."""
import os
import pwd
import shutil
import subprocess
import unittest
from pathlib import Path

import servers
import tap
from machine import Machine
from shm_host import LAYOUT, FleetCase, now_ms, worker_of
from waiting import wait_for


class Case(FleetCase):
    def host(self, name, **keys):
        return super().host(name, **{"store": f"file:{self.folder}/store", **keys})


class Defaults(Case):
    def test_a_shared_store_needs_no_worker_and_a_crash_costs_no_window(self):
        server = self.enterContext(servers.Etcd())
        host = self.host("web", store=server.url("store"))
        host.command("init", "--layout", LAYOUT)
        host.start()
        before = host.take_id()
        host.kill()
        host.file.unlink()
        host.start()
        self.assertNotEqual(worker_of(host.take_id()), worker_of(before))
        self.assertNotIn("worker is fixed", host.log.read_text())

        free = [row["worker"] for row in host.slots() if row["state"] == "unused"]
        for worker, window, warned in (free[0], "", True), (free[1], "1m", False):
            fixed = self.host(f"fixed{worker}", store=server.url("store"), worker=worker)
            fixed.start(window=window)
            fixed.take_id()
            fixed.until_said(f"worker {worker}")
            self.assertEqual("no ids for up to a window, 10 min" in fixed.log.read_text(), warned)

        elsewhere = self.host("dcs", store=server.url("store"), layout="twitter")
        self.assertIn("set dc in", elsewhere.command("run", status=1))

    def test_a_password_file_as_editors_save_it(self):
        server = self.enterContext(servers.Etcd())
        server.enable_users()
        path = self.folder / "password"
        host = self.host("web", store=f"etcd://snowflake@{server.address}/store",
                         store_password_file=path)
        for text in "{}", "{}\n", "\ufeff{}\r\n\r\n":
            path.write_bytes(text.format(servers.PASSWORD).encode())
            host.command("init", "--layout", LAYOUT)
        path.write_text(servers.PASSWORD, "utf-16")
        self.assertIn("UTF-16", host.command("slots", status=1))

    def test_a_file_store_needs_a_worker(self):
        self.assertIn("set dc and worker", self.host("web").command("run", status=1))

    def test_the_metrics_show_the_window_and_its_end(self):
        host = self.host("web", worker=1, window="1d", runtime_dir="")
        host.command("init", "--layout", LAYOUT)
        host.start()
        host.take_id()
        metrics, end_ms = Path(f"{host.file}.run/snowflaked.prom"), host.slots()[1]["end_ms"]
        self.assertGreater(end_ms, now_ms())
        line = 'snowflake_worker_lease_{}_seconds{{dc="0",worker="1"}} {:.3f}\n'.format
        wait_for("the end", lambda: metrics.exists() and line(
            "end_timestamp", host.slots()[1]["end_ms"] / 1000) in metrics.read_text())
        self.assertIn(line("window", 86400), metrics.read_text())


@unittest.skipIf(os.geteuid(), "optional: it takes root to act as two users")
class Links(Case):
    """Another user owns the folder "theirs", and links a name in it to an empty one of root's."""

    def setUp(self):
        super().setUp()
        self.target, self.link = self.folder / "target", self.folder / "theirs/link"
        self.target.mkdir()
        self.link.parent.mkdir()
        self.link.symlink_to(self.target)
        for path in self.link, self.link.parent:
            os.chown(path, pwd.getpwnam("daemon").pw_uid, -1, follow_symlinks=False)

    def assert_untouched(self):
        self.assertEqual((self.target.stat().st_uid, list(self.target.iterdir())), (0, []))

    def test_the_store(self):
        for user in "root", "nobody":
            for path in self.link, self.link / "below":
                said = self.host("web").command("init", status=1, store=f"file:{path}", run_as=user)
                self.assertIn("symbolic link", said)
                self.assert_untouched()

    def test_runtime_dir_and_metrics_file(self):
        for worker, keys in enumerate([{"runtime_dir": self.link},
                                       {"metrics_file": self.link / "snowflaked.prom"},
                                       {"metrics_file": self.link}]):
            host = self.host(f"web{worker}", worker=worker, **keys)
            host.command("init", "--layout", LAYOUT)
            host.start()
            host.take_id()
            wait_for("the warning", lambda: any("cannot write" in line and "symbolic link" in line
                                                for line in host.log.read_text().splitlines()))
            self.assert_untouched()

    def test_roots_own_links_are_followed(self):
        (self.folder / "store").symlink_to(self.target)
        self.host("web").command("init", "--layout", LAYOUT, run_as="nobody")
        self.assertEqual((self.target / "header").owner(), "nobody")


class FrozenDisk(Case):
    def test_ids_go_on_while_the_metrics_file_cannot_be_written(self):
        disk = self.folder / "disk"
        subprocess.run([shutil.which("mke2fs", path="/usr/sbin:/sbin"), "-qt", "ext4", disk, "16M"],
                       check=True, stdout=subprocess.DEVNULL)
        daemon = tap.BUILD / "selftests/daemon/snowflaked-file-only"
        guest = Machine(self, ["selftests/stores/frozen-disk", daemon], "--disk", disk)
        for step in "stuck", "renewed", "restarted", "thawed":
            guest.hear(step)
        self.assertEqual(guest.process.wait(), 0)


tap.main()
