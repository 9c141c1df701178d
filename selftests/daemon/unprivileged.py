#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The running daemon on a shm: source, as an ordinary user."""
import contextlib
import fcntl
import json
import os
import pwd
import shutil
import subprocess
from pathlib import Path

import tap
from common import SMALL, Case, id_ms
from waiting import wait_for

NOBODY = pwd.getpwnam("nobody")
AS_USER = {} if os.geteuid() else {"user": NOBODY.pw_uid, "group": NOBODY.pw_gid,
                                   "extra_groups": []}


class Unprivileged(Case):
    def setUp(self):
        super().setUp()
        # That user may not be able to reach the checkout.
        for program in "snowflaked", "snowflakectl":
            shutil.copy(tap.BUILD / "bin" / program, self.folder)
        if AS_USER:
            os.chown(self.folder, NOBODY.pw_uid, NOBODY.pw_gid)
        del self.env["SNOWFLAKE_RUNTIME_DIR"]
        self.source = self.folder / "ids"
        self.env |= {"SNOWFLAKE_DEVICE": f"shm:{self.source}", "SNOWFLAKE_LAYOUT": SMALL,
                     "SNOWFLAKE_DC": "1", "SNOWFLAKE_WORKER": "2", "SNOWFLAKE_WINDOW": "1h"}
        self.assertIn(SMALL, self.run_as_user("snowflaked", "-c", self.config, "init").stdout)

    def run_as_user(self, program, *args):
        return subprocess.run([self.folder / program, *args], env=self.env, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **AS_USER)

    def ctl(self, *args):
        return self.run_as_user("snowflakectl", *args).stdout

    def start(self, *args, stderr=None, **keys):
        with (self.folder / "log").open("a") as log:
            daemon = subprocess.Popen([self.folder / "snowflaked", "-c", self.config, "run", *args],
                                      env=self.environment(keys), stderr=stderr or log, **AS_USER)
        self.addCleanup(daemon.wait)
        self.addCleanup(daemon.kill)
        return daemon

    def until_said(self, text):
        wait_for(text, lambda: text in (self.folder / "log").read_text())

    def take_id(self):
        return int(wait_for("an id", lambda: (text := self.ctl("next").strip()).isdigit() and text))

    def not_before_and_after(self):
        status = json.loads(self.ctl("status", "--json"))
        return status["not_before_ms"], status["not_after_ms"]

    def crash(self, daemon):
        daemon.kill()
        daemon.wait()
        self.source.unlink()

    def test_a_pod_releases_its_slot_when_it_stops(self):
        daemon = self.start("--release")
        number = self.take_id()
        daemon.terminate()
        self.assertEqual(daemon.wait(), 0)
        row = self.slots()[1, 2]
        self.assertEqual((row["state"], row["end_ms"]), ("released", id_ms(number) + 1))
        self.assertNotIn("cannot", (self.folder / "log").read_text())

    def test_release_after_a_stop_and_with_no_file(self):
        self.command("release")
        self.assertFalse(self.source.exists())
        daemon = self.start()
        self.take_id()
        daemon.terminate()
        daemon.wait()
        self.assertEqual(self.run_as_user("snowflaked", "-c", self.config, "release").returncode, 0)
        self.assertEqual(self.slots()[1, 2]["state"], "released")

    def test_status_and_doctor_give_the_cause_while_the_daemon_lives(self):
        daemon = self.start()
        self.take_id()
        self.crash(daemon)
        daemon = self.start()
        cause = "after a crash this wait is normal"
        wait_for("the note", lambda: cause in self.ctl("status"))
        self.assertIn(cause, self.ctl("doctor"))
        self.assertEqual(Path(f"{self.source}.note").stat().st_mode & 0o777, 0o644)
        daemon.kill()
        daemon.wait()
        self.assertNotIn(cause, self.ctl("status"))

    def test_repair_knows_the_longest_window_after_the_host_has_gone(self):
        daemon = self.start()
        wait_for("the memo", lambda: "window_ms 3600000" in (self.store / "memo").read_text())
        self.crash(daemon)
        end = self.slots()[1, 2]["end_ms"]
        self.record_file(1, 2).unlink()
        self.command("repair", 2, window="10m")
        self.assertGreaterEqual(self.slots()[1, 2]["end_ms"], end)

    def test_repair_knows_the_local_grant(self):
        daemon = self.start()
        self.take_id()
        daemon.kill()
        daemon.wait()
        self.record_file(1, 2).unlink()
        (self.store / "memo").unlink()
        self.command("repair", 2, window="1s")
        self.assertGreaterEqual(self.slots()[1, 2]["end_ms"], self.not_before_and_after()[1])

    def test_a_repair_leaves_the_grant_in_force(self):
        self.start()
        self.take_id()
        start, end = self.not_before_and_after()
        self.record_file(1, 2).unlink()
        self.command("repair", 2)
        # Any request makes it renew now.
        self.command("confirm-clock", status=1)
        wait_for("a renewal", lambda: self.not_before_and_after()[1] > end)
        self.assertEqual(self.not_before_and_after()[0], start)
        self.assertTrue(self.ctl("next").strip().isdigit())
        self.assertEqual(self.slots()[1, 2]["start_ms"], start)

    def test_move(self):
        self.start()
        before = self.take_id()
        self.assertIn("on that worker already", self.command("move", status=1))
        self.assertIn("dc 1 worker 3 issues ids", self.command("move", worker=3))
        self.assertGreater(int(self.ctl("next")), before)
        row = self.slots()[1, 2]
        self.assertEqual((row["state"], row["end_ms"]), ("released", id_ms(before) + 1))

    def test_a_log_that_nobody_reads_stops_no_renewal(self):
        reader, writer = os.pipe2(os.O_NONBLOCK)
        self.addCleanup(os.close, reader)
        with contextlib.suppress(BlockingIOError):
            while True:
                os.write(writer, b"\n" * 512)
        fcntl.fcntl(writer, fcntl.F_SETFL, 0)
        self.start(stderr=writer, window="1s")
        os.close(writer)
        first = id_ms(self.take_id())
        wait_for("later windows", lambda: id_ms(self.take_id()) > first + 2000, pause=0.2)


tap.main()
