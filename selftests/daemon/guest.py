#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""snowflaked with the real module and a file store."""
import array
import errno
import os
import pwd
import re
import signal
import socket
import subprocess
import threading
from pathlib import Path

import tap
from common import EPOCH_MS, id_ms, now_ms
from running import SYSFS, GuestCase, read_id, step_clock, sysfs
from waiting import wait_for

DAY = 86400


class Started(GuestCase):
    def setUp(self):
        super().setUp()
        self.command("init")

    def recorded_end(self, worker=4):
        return self.slots()[1, worker]["end_ms"]


class Life(Started):
    def test_run_and_release(self):
        self.env["WATCHDOG_USEC"] = "400000"
        daemon = self.start(window="1h").until_ready()
        number = read_id()
        self.assertRegex(self.command("who", number), r"dc 1 worker 4 .* web-4\n")
        self.assertRegex(self.command("slots"), r"1 +4 +held +5\d min .* web-4\n")
        self.assertEqual(self.recorded_end(), int(sysfs("not_after_ms")))
        self.assertIn(f"dc 1 worker 4, store file:{self.store}: claimed", daemon.log())
        daemon.until("the watchdog", lambda: daemon.heard.count("WATCHDOG=1") > 3)
        self.assertIn("another snowflaked", self.command("release", status=1))
        self.assertIn("held by web-4", self.command("reserve", 4, status=1))

        daemon.process.send_signal(signal.SIGHUP)
        daemon.until_said("SIGHUP")
        self.assertEqual(daemon.stop(), 0)
        number = read_id()
        self.command("release")
        self.assertEqual(read_id(), "ENODATA")
        self.assertEqual(self.recorded_end(), id_ms(number) + 1)
        self.load()
        self.start().until_ready()
        self.assertGreater(read_id(), number)

    def test_privileges(self):
        daemon = self.start().until_ready()
        text = Path(f"/proc/{daemon.process.pid}/status").read_text()
        status = dict(re.findall(r"(\w+):[ \t]*(.*)", text))
        self.assertEqual(set(status["Uid"].split()), {str(pwd.getpwnam("nobody").pw_uid)})
        self.assertNotIn("0", status["Gid"].split() + status["Groups"].split())
        self.assertEqual([int(status[name], 16) for name in ("CapPrm", "CapEff", "NoNewPrivs")],
                         [0, 0, 1])
        self.assertEqual((self.folder / "run/control").stat().st_mode & 0o077, 0)
        self.assertIn("no user nosuch", self.command("slots", status=1, run_as="nosuch"))

    def test_metrics(self):
        before = now_ms() / 1000
        daemon = self.start(window="1s").until_ready()
        daemon.until("renewals", lambda: (self.folder / "run/snowflaked.prom").exists()
                     and daemon.metric("renew_total") >= 3)
        self.assertGreater(daemon.metric("last_success_timestamp_seconds"), before)
        self.assertIn('snowflake_worker_lease_renew_fail_total{dc="1",worker="4"} 0\n',
                      (self.folder / "run/snowflaked.prom").read_text())

    def test_a_silent_client_stops_nothing(self):
        daemon = self.start(window="1s").until_ready()
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as client:
            client.connect(str(self.folder / "run/control"))
            end = int(sysfs("not_after_ms"))
            daemon.until("a renewal", lambda: int(sysfs("not_after_ms")) > end + 1000)
            self.assertIn("no clone to confirm", self.command("confirm-clone", status=1))

    def test_ordinal(self):
        self.start(worker="ordinal", hostname="db2-07.rack9.example").until_ready()
        self.assertEqual(sysfs("worker"), "7")

    def test_refusals_at_the_start(self):
        for cause, keys in {
            "set dc and worker": {"worker": ""},
            "worker 8 does not fit the layout, which has 0 to 7": {"worker": 8},
            "dc 2 does not fit": {"dc": 2},
            "auto needs a store that all hosts share": {"worker": "auto"},
            "does not end in a worker's number": {"worker": "ordinal", "hostname": "web.dc1"},
            "10.0.0.5 does not end": {"worker": "ordinal", "hostname": "10.0.0.5"},
            "switch needs worker = auto": {"on_clock_behind": "switch"},
            "snowflaked init": {"store": f"file:{self.folder}/other"},
        }.items():
            with self.subTest(cause):
                self.assertIn(cause, self.command("run", status=1, **keys))
        self.assertEqual(read_id(), "ENODATA")

    def test_another_epoch_is_refused_with_both(self):
        self.load("epoch_ms=1420070400000")
        self.assertRegex(self.command("run", status=1), f"@1420070400000.*@{EPOCH_MS}")

    def test_manual_and_leased_grants_do_not_replace_each_other(self):
        self.load("dc=1", "worker=4")
        self.assertIn("manual grant", self.command("run", status=1))
        self.command("release")
        self.assertEqual(sysfs("state"), "ready")
        subprocess.run(["snowflakectl", "revoke"], check=True, capture_output=True)
        self.start().until_ready().stop()
        done = subprocess.run(["snowflakectl", "set", "--dc", "1", "--worker", "5"], text=True,
                              capture_output=True)
        self.assertIn("--force", done.stderr)
        self.assertEqual(sysfs("worker"), "4")


class Faults(Started):
    def test_restarts_under_load_fail_no_read(self):
        ids, errors, stop = array.array("Q"), [], threading.Event()

        def read():
            with open("/dev/snowflake", "rb", buffering=0) as device:
                while not stop.is_set():
                    try:
                        ids.frombytes(device.read(64))
                    except OSError as error:
                        errors.append(error)

        daemon = self.start(window="10m").until_ready()
        reader = threading.Thread(target=read)
        reader.start()
        try:
            for end in ["stop", "kill"] * 2:
                getattr(daemon, end)()
                daemon = self.start(window="10m").until_ready().until_said("adopted")
        finally:
            stop.set()
            reader.join()
        self.assertEqual(errors, [])
        self.assertEqual({path.read_text() for path in SYSFS.glob("stats/refused_*")}, {"0\n"})
        self.assertGreater(len(ids), 100)
        self.assertEqual(len(set(ids)), len(ids))

    def test_kill_9_stops_ids_at_the_recorded_end(self):
        self.start(window="1s").until_ready().kill()
        wait_for("the end", lambda: read_id() == "EKEYEXPIRED")
        self.assertLess(int(sysfs("last_ms")), self.recorded_end())
        self.start().until_ready().until_said("adopted")

    def test_sigstop_stops_ids_until_sigcont(self):
        daemon = self.start(window="1s").until_ready()
        daemon.process.send_signal(signal.SIGSTOP)
        wait_for("the end", lambda: read_id() == "EKEYEXPIRED")
        self.assertLessEqual(int(sysfs("not_after_ms")), self.recorded_end())
        daemon.process.send_signal(signal.SIGCONT)
        daemon.until_state("ready")

    def test_a_crash_and_a_slow_clock_give_nothing_before_the_recorded_end(self):
        self.start(window="1h").until_ready().kill()
        end = self.recorded_end()
        self.load()
        step_clock(-60)
        daemon = self.start(window="1h").until_state("clock_behind")
        daemon.until("a status", lambda: any("no ids before" in note for note in daemon.heard))
        self.assertEqual(read_id(), "ETIME")
        self.assertNotIn("READY=1", daemon.notes())
        step_clock((end - now_ms()) / 1000 - 0.3)
        self.assertGreaterEqual(id_ms(self.take_id()), end)
        daemon.until_ready()

    def test_a_truncated_or_deleted_record(self):
        daemon = self.start(window="1s").until_ready()
        daemon.until("damage", lambda: os.truncate(self.record_file(1, 4), 20) or
                     "corrupt" in daemon.log())
        daemon.until_state("expired").kill()
        self.load()
        self.assertIn("corrupt", self.command("run", status=1))
        self.record_file(1, 4).unlink()
        self.assertIn("missing", self.command("run", status=1))
        self.assertEqual(read_id(), "ENODATA")
        self.command("repair", 4, window="1s")
        self.start().until_ready()

    def test_a_crash_truncates_the_record_and_the_clock_comes_back_slow(self):
        self.start().until_ready().kill()
        end = self.recorded_end()
        os.truncate(self.record_file(1, 4), 20)
        self.load()
        step_clock(-3600)
        self.command("repair", 4)
        self.assertIn("clock is", self.warnings)
        self.assertGreaterEqual(self.recorded_end(), end)

    def test_a_truncated_header(self):
        os.truncate(self.store / "header", 0)
        self.assertIn("corrupt", self.command("run", status=1))
        self.command("init", status=1)

    def test_a_store_restored_from_a_backup(self):
        backup = self.record_file(1, 4).read_bytes()
        self.start(window="1h").until_ready().stop()
        self.record_file(1, 4).write_bytes(backup)
        for _ in range(2):
            self.assertIn("the store went back", self.command("run", status=1))
            self.assertEqual(read_id(), "ETIME")
        self.command("release")
        self.start().until_ready()


class Clocks(Started):
    def test_a_forward_jump_waits_for_the_admin(self):
        daemon = self.start(window="1h").until_ready()
        end = self.recorded_end()
        step_clock(50.5 * DAY)
        daemon.until_said("the clock jumped 50 d").kill()
        self.start(window="1h").until_said("confirm-clock")
        self.assertEqual(read_id(), "EKEYEXPIRED")
        self.assertLess(self.recorded_end(), end + DAY * 1000)
        self.assertIn("issues ids", self.command("confirm-clock"))
        self.assertGreater(id_ms(read_id()), end + 49 * DAY * 1000)

    def test_a_smaller_jump_is_followed(self):
        daemon = self.start(window="1h").until_ready()
        step_clock(DAY / 2)
        daemon.until_state("ready")

    def test_the_surplus_of_a_fast_clock_is_given_back(self):
        step_clock(730 * DAY)
        daemon = self.start(window="1h").until_ready()
        step_clock(-730 * DAY)
        daemon.until_said("giving back")
        daemon.until("a nearer end", lambda: self.recorded_end() <= now_ms() + 3600000)
        self.assertIsInstance(read_id(), int)
        step_clock(2 * DAY)
        daemon.until_said("confirm-clock")

    def test_a_clock_behind_the_record_is_corrected_unattended(self):
        self.start().until_ready().kill()
        self.load()
        step_clock(-3600)
        daemon = self.start().until_state("clock_behind")
        step_clock(3 * DAY)
        daemon.until_ready()

    def test_renewals_follow_ids_that_are_ahead(self):
        self.load("max_ahead_ms=3600000")
        self.start(window="1m").until_ready().stop()
        newest = id_ms(self.take_id())
        step_clock(-1800)
        daemon = self.start(window="10m").until_ready().until_said("adopted")
        daemon.until("a renewal", lambda: int(sysfs("not_after_ms")) >= newest + 600000)
        self.assertGreaterEqual(id_ms(read_id()), newest)

    def test_move_off_a_slot_with_ids_from_the_future(self):
        step_clock(50 * DAY)
        self.start(window="1h").until_ready()
        future = read_id()
        step_clock(-50 * DAY)
        self.assertEqual(read_id(), "ETIME")
        self.assertIn("configure another worker", self.command("move", status=1))
        self.assertIn("dc 1 worker 5 issues ids", self.command("move", worker=5))
        self.assertLess(self.take_id(), future)
        self.assertEqual(self.recorded_end(), id_ms(future) + 1)
        self.assertIn("worker 4 is taken by web-4 until", self.command("move", status=1))


class FullDisk(GuestCase):
    def test_ids_stop_at_the_recorded_end_and_resume(self):
        self.store.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256k,mode=755", "disk", self.store],
                       check=True)
        self.addCleanup(subprocess.run, ["umount", self.store], check=True)
        self.command("init")
        daemon = self.start(window="1s").until_ready()

        def fill():
            with self.assertRaises(OSError) as caught, \
                    (self.store / "filler").open("ab", buffering=0) as filler:
                while True:
                    filler.write(bytes(4096))
            self.assertEqual(caught.exception.errno, errno.ENOSPC)
            return "No space left on device" in daemon.log()

        daemon.until("a full disk", fill).until_state("expired")
        daemon.until("the count", lambda: daemon.metric("renew_fail_total") > 0)
        self.assertEqual(self.slots()[1, 4]["end_ms"], int(sysfs("not_after_ms")))
        (self.store / "filler").unlink()
        daemon.until_said("renewed again")
        self.take_id()


class Migration(GuestCase):
    def test_a_library_that_stopped_with_its_clock_ahead(self):
        theirs = (now_ms() + 3600000 - EPOCH_MS) << 22 | (1 << 22) - 1
        self.command("init", "--after-id", theirs)
        self.start().until_state("clock_behind")
        self.assertEqual(read_id(), "ETIME")
        step_clock((id_ms(theirs) - now_ms()) / 1000 - 0.3)
        self.assertGreater(self.take_id(), theirs)

    def test_a_library_that_still_runs_and_the_way_back(self):
        self.command("init")
        self.command("reserve", "--for", "billing", 4)
        self.assertIn("reserved for billing", self.command("run", status=1))
        theirs = (now_ms() + 500 - EPOCH_MS) << 22 | 12 << 18 | 5
        self.command("reserve", "--undo", "--after-id", theirs, 4)
        daemon = self.start().until_ready()
        ours = read_id()
        self.assertGreater(id_ms(ours), id_ms(theirs))
        self.assertIn("billing", self.command("who", theirs))

        daemon.stop()
        self.command("release")
        self.command("reserve", "--for", "billing", 4)
        self.assertEqual(self.slots()[1, 4]["start_ms"], id_ms(ours) + 1)


tap.main()
