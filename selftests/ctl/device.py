#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""snowflakectl on the real module. It loads the module and sets the clock, so only in a guest."""
import array
import contextlib
import ctypes
import fcntl
import json
import os
import stat
import struct
import subprocess
import sys
import time
from pathlib import Path

import tap
from ctl import CTL, EPOCH, Case, make_id, objects, run

if not os.environ.get("SNOWFLAKE_GUEST"):
    sys.exit("Run this with selftests/vm/run.")

DEVICE, TEXT = "/dev/snowflake", "/dev/snowflake-text"
SYSFS = Path("/sys/class/snowflake/snowflake")
DAY = 86400000
NOBODY = dict(user=65534, group=65534)
SLOT = ("set", "--dc", 1, "--worker", 4)
LIBC = ctypes.CDLL(None, use_errno=True)


def now():
    return time.time_ns() // 1000000


def step(ms):
    time.clock_settime_ns(time.CLOCK_REALTIME, time.time_ns() + ms * 1000000)


def generation():
    """Every change of the grant moves it."""
    with open(DEVICE, "rb", buffering=0) as device:
        return struct.unpack("8xQ", fcntl.ioctl(device, 0x8078d700, bytes(120))[:16])[0]


def lease(ms):
    with open(DEVICE, "r+b", buffering=0) as device:
        grant = struct.pack("Qqq15xcIIII", generation(), 0, now() + ms, b"t", 2, 7, 0, 0)
        fcntl.ioctl(device, 0xc038d702, grant)


def set_clock_status(status):
    """Through struct timex of a 64-bit guest, with ADJ_MAXERROR and ADJ_STATUS."""
    timex = ctypes.create_string_buffer(struct.pack("Iqqqqi", 0x14, 0, 0, 1000, 0, status), 208)
    assert LIBC.adjtimex(timex) >= 0


class Guest(Case):
    def setUp(self):
        offset = time.time_ns() - time.monotonic_ns()
        self.addCleanup(lambda: time.clock_settime_ns(time.CLOCK_REALTIME,
                                                      time.monotonic_ns() + offset))

    def load(self, parameters="dc=1 worker=4"):
        subprocess.run(["insmod", "/snowflake.ko", *parameters.split()], check=True)
        self.addCleanup(subprocess.run, ["rmmod", "snowflake"], check=True)

    def next(self):
        return int(self.ok("next").out)

    def unchanged(self, *args, **options):
        before = generation()
        self.refused(*args, **options)
        self.assertEqual(generation(), before)

    def explained(self, state, problem, remedy):
        """By status, next and doctor alike."""
        done = run()
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.out,
                         rf"(?s)\Astate: +{state}\n.*problem: +{problem}.*remedy: .*{remedy}")
        self.assertEqual(self.json("status", status=1)["state"], state)
        self.refused(f"{problem}.*; .*{remedy}", "next")
        self.finds("fail", "grant", f"{state}: {problem}", remedy)

    def finds(self, level, check, finding, remedy=None, **options):
        done = run("doctor", "--json", **options)
        found = objects(done)
        self.assertEqual(done.returncode, any(item["level"] == "fail" for item in found))
        self.assertTrue(all(item["remedy"] or item["level"] == "ok" for item in found))
        self.assertRegex("\n".join("{level} {check} {finding} => {remedy}".format(**item)
                                   for item in found),
                         f"{level} {check} .*{finding}.* => .*{remedy}")


class Refusals(Guest):
    def test_no_module(self):
        for args in [], ["stats"], ["next"], ["revoke"], SLOT:
            self.refused("not loaded; run 'modprobe snowflake'.*SNOWFLAKE_DEVICE=local", *args)
        self.assertEqual(self.json("decode", 1)["layout"], "twitter")
        self.finds("fail", "module", "not loaded", "modprobe")

    def test_no_permission(self):
        self.load()
        for mode in 0o644, 0o666:
            os.chmod(DEVICE, mode)
            for args in SLOT, ["revoke"]:
                self.unchanged("no permission to change.*as root", *args, **NOBODY)
        self.ok("next", **NOBODY)
        self.ok("status", **NOBODY)
        os.chmod(DEVICE, 0o600)
        self.refused("no permission to read.*0644", "next", **NOBODY)
        self.finds("fail", "nodes", "no permission", "0644", **NOBODY)
        self.finds("warn", "nodes", "mode 600", "chmod 644")

    def test_metrics_follow_no_link_in_another_users_folder(self):
        victim = self.file("kept")
        folder = victim.parent / "collector"
        folder.mkdir()
        (folder / "snowflake.prom").symlink_to(victim)
        (folder / "sub").symlink_to(victim.parent)
        os.chown(folder, 65534, 65534)
        for target in folder / "snowflake.prom", folder / "sub" / victim.name:
            self.assertIn("another user controls", run("metrics", "--output", target).err)
        self.assertEqual(victim.read_text(), "kept")
        self.assertEqual(run("metrics", "--output", folder / "real.prom").returncode, 0)

    def test_busy(self):
        self.load()
        with open(DEVICE, "r+b", buffering=0):
            for args in SLOT, (*SLOT, "--force"), ["revoke"]:
                self.unchanged(rf"busy: .* \(pid {os.getpid()}\).*; stop", *args)
            self.finds("warn", "holders", f"pid {os.getpid()}.*writing", "stop it")
            self.next()

    def test_values_out_of_range(self):
        self.load()
        for dc, worker in (32, 0), (0, 32), (2**32 + 1, 0):
            self.unchanged("out of range.*0 to 31", "set", "--dc", dc, "--worker", worker, status=2)
        self.unchanged("--dc is missing", "set", "--worker", 1, status=2)
        self.unchanged("--worker is missing", "set", "--dc", 1, status=2)
        self.unchanged("too large", *SLOT, "--after-id", 2**63, status=2)
        self.unchanged("ends at 2080", *SLOT, "--after-id", 2**63 - 1, status=2)
        self.unchanged("ends at 2080", *SLOT, "--not-before", "2081-01-01", status=2)

    def test_a_lease_needs_force(self):
        self.load("")
        lease(3600000)
        self.assertRegex(self.ok().out, r"grant: +leased, 5\d min.* left")
        self.assertTrue(0 < self.json("status")["grant_left_ms"] <= 3600000)
        self.finds("warn", "holders", "no process here can renew", "start snowflaked")
        self.unchanged("dc 2, worker 7 is leased.*reserve --dc 1 --for manual 4.*--force", *SLOT)
        self.assertEqual(self.json(*SLOT, "--force")["grant"], "manual")

    def test_lost_nodes(self):
        self.load()
        number = os.stat(DEVICE).st_rdev
        self.refused("not the binary", "next", env={**os.environ, "SNOWFLAKE_DEVICE": TEXT})
        for path in DEVICE, TEXT:
            os.rename(path, path + ".kept")
            self.addCleanup(os.rename, path + ".kept", path)
        self.refused("is loaded, but /dev/snowflake does not exist", "status")
        self.finds("warn", "nodes", "snowflake-text: No such", f"c {os.major(number)} 1")
        os.mknod(DEVICE, stat.S_IFCHR | 0o644, number + 1)
        self.finds("fail", "nodes", "not the module's", f"mknod .* c {os.major(number)} 0")

    def test_full_disk(self):
        self.load()
        with open("/dev/full", "wb") as full:
            for args in [], ["next", "-n", 2**63], ["stats", "--watch"], ["doctor"]:
                self.refused("cannot write the output", *args, stdout=full)


class States(Guest):
    def test_ready(self):
        self.load()
        self.assertRegex(self.ok().out, r"(?s)state: +ready\nslot: +dc 1, worker 4 \(node 36\)\n"
                         "grant: +manual, no end\n.*twitter.*2010-11-04T01:42:54.657Z.*2080-07-10")
        expected = dict(state="ready", dc=1, worker=4, epoch_ms=EPOCH, end_ms=EPOCH + 2**41,
                        seq_bits=12, grant_left_ms=None, problem=None)
        self.assertLessEqual(expected.items(), self.json().items())

    def test_unconfigured(self):
        self.load("")
        self.explained("unconfigured", "no worker id is set", "snowflakectl set --dc")

    def test_expired(self):
        self.load("")
        lease(60000)
        step(DAY)
        self.explained("expired", "the grant expired 23 h 59 min ago", "snowflaked")

    def test_out_of_range(self):
        self.load()
        step(EPOCH - DAY - now())
        self.explained("out_of_range", "the clock reads 2010-11-03.*before the epoch", "correct")
        step(2**41 - 30 * DAY)
        self.finds("warn", "grant", "time field ends in 30 d", "time_bits")
        step(60 * DAY)
        self.explained("out_of_range", "the clock reads 2080.*past the end", "time_bits")

    def test_a_small_rollback(self):
        self.load()
        made = self.json("decode", self.next())["time"]
        step(-59000)
        self.explained("clock_behind", rf"the clock is [\d.]+ s behind .*resume at {made}", "slew")
        self.finds("warn", "clock", "rollbacks.*: 1", "what steps")

    def test_riding_out_a_step(self):
        self.load("dc=1 worker=4 max_ahead_ms=3600000")
        self.assertEqual(self.json()["ahead_ms"], 0)
        self.next()
        step(-3000000)
        self.ok("next", "-n", 3)
        self.assertTrue(0 < self.json()["ahead_ms"] <= 3000000)
        self.assertRegex(self.ok().out, r"(?s)ready.*warning: .*ids are \d+ min.* ahead")
        self.assertEqual(self.json("stats")["ids_ahead"], 3)
        self.finds("warn", "grant", "ahead of it", "catches up")
        self.finds("warn", "clock", "ahead of the clock: 3", "what steps")
        self.assertRegex(self.ok("metrics").out,
                         r"(?s)ids_ahead_total\S+ 3\n.*_second\S+ 4096000\n"
                         r".*ahead_seconds\S+ [1-3]")

    def test_an_epoch_in_seconds(self):
        self.load("dc=1 worker=4 epoch_ms=1577836800")
        self.assertRegex(self.ok().out, "warning: .*looks like seconds.* 1577836800000\n")
        self.finds("warn", "grant", "looks like seconds", "only if no id has been stored")

    def test_the_clock_was_50_days_fast(self):
        self.load()
        early = self.next()
        step(50 * DAY)
        self.next()
        step(-50 * DAY)
        problem = "the clock is 49 d 23 h behind the newest id"
        self.explained("clock_behind", problem, "unused slot.*--rewind")
        self.assertRegex(self.json("set", "--dc", 1, "--worker", 5)["problem"], problem)

        spoiled = self.json(*SLOT, "--rewind", status=1)
        self.assertRegex(spoiled["problem"], "did not help: dc 1, worker 4")
        self.assertIn("another slot", spoiled["remedy"])

        self.assertEqual(self.json("set", "--dc", 1, "--worker", 5, "--rewind")["state"], "ready")
        self.assertTrue(early < self.next() < make_id(now() + 1))


class Grants(Guest):
    def test_set_and_revoke(self):
        self.load("")
        self.assertEqual(self.json("revoke"), {"revoked": False})
        self.ok("set", "--dc", 31, "--worker", "010")
        made = self.json("decode", self.next())
        self.assertEqual((made["dc"], made["worker"]), (31, 10))
        self.assertEqual(self.json("revoke")["end_ms"], made["unix_ms"] + 1)
        self.assertEqual((SYSFS / "state").read_text(), "unconfigured\n")
        lease(DAY)
        self.assertRegex(run("revoke").err, "was leased")

    def test_after_a_library_whose_clock_was_ahead(self):
        self.load("")
        ahead = now() + 3600000
        highest = make_id(ahead, 1, 4, 4095)
        self.assertEqual(self.json(*SLOT, "--after-id", highest)["not_before_ms"], ahead + 1)
        self.explained("clock_behind", "the clock is .* behind the start of the grant", "wait")
        self.assertIn("kept its earlier start", self.json(*SLOT)["remedy"])

        # A read that waits gets the very first millisecond of the grant.
        Path("/sys/module/snowflake/parameters/max_wait_ms").write_text("60000")
        step(ahead - 500 - now())
        self.assertGreater(self.next(), highest)

    def test_not_before(self):
        self.load()
        self.assertEqual(self.json(*SLOT, "--not-before", "2070-01-01")["resume_ms"], 3155760000000)
        self.assertEqual(self.json(*SLOT, "--not-before", "now")["state"], "ready")

    def test_another_layout(self):
        self.load("dc_bits=0 worker_bits=10 time_bits=40 epoch_ms=1577836800000")
        self.unchanged("0 to 0", "set", "--dc", 1, "--worker", 1, status=2)
        self.ok("set", "--worker", 1023)
        before, number = now(), self.next()
        # Without the node, the layout comes from sysfs.
        for path in DEVICE, "/nonexistent":
            made = self.json("decode", number, env={**os.environ, "SNOWFLAKE_DEVICE": path})
            self.assertEqual((made["layout"], made["worker"]), ("40,0,10,12@1577836800000", 1023))
            self.assertTrue(before <= made["unix_ms"] <= now())
        other = {**os.environ, "SNOWFLAKE_LAYOUT": "tsid"}
        self.assertEqual(self.json("decode", number, env=other)["layout"], "tsid")
        self.refused("has the layout 40,0,10,12.*SNOWFLAKE_LAYOUT is tsid", "next", env=other)
        low, high = map(int, self.ok("bounds", before, "now").out.split())
        self.assertTrue(low <= number <= high)


class Reading(Guest):
    def test_exactly_n(self):
        self.load()
        for count in 0, 1, 4097, 10000:
            ids = list(map(int, self.ok("next", "-n", count).out.splitlines()))
            self.assertEqual((len(ids), ids), (count, sorted(set(ids))))
        self.assertEqual(self.json("stats")["ids_issued"], 14098)
        self.assertRegex(self.ok("stats").out, "ids_issued +14098\n")

    def test_encodings(self):
        self.load()
        for name in "dec", "hex", "base32", "base36", "base58", "zbase32":
            text = self.json("next", "--encoding", name)["id"]
            self.assertEqual(self.json("decode", "--encoding", name, text)["node"], 36)
        data = self.ok("next", "--encoding", "raw", "-n", 5000).stdout
        self.assertEqual({number >> 12 & 1023 for number in array.array("Q", data)}, {36})
        self.assertEqual(self.json("audit", "--encoding", "raw", "-", data=data)["ids"], 5000)

    def test_a_refusal_halfway(self):
        self.load()
        with subprocess.Popen([CTL, "next", "-n", "99999999"], stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE, text=True) as child:
            child.stdout.readline()
            self.ok("revoke")
            count = 1 + len(child.stdout.readlines())
            self.assertIn(f"stopped after {count} of 99999999 ids: no worker", child.stderr.read())
        self.assertEqual(child.returncode, 1)

    def test_watch(self):
        self.load()
        with self.watching("--json") as totals, self.watching() as table:
            self.assertEqual(json.loads(totals.readline())["ids_issued"], 0)
            self.assertEqual(table.readline().split()[:3], ["UTC", "state", "ids/s"])
            self.ok("next", "-n", 1000)
            self.assertTrue(any(json.loads(totals.readline())["ids_issued"] == 1000
                                for _ in range(60)))
            self.assertTrue(any(int(table.readline().split()[2]) for _ in range(19)))

    @contextlib.contextmanager
    def watching(self, *args):
        with subprocess.Popen([CTL, "stats", "--watch", *args], stdout=subprocess.PIPE,
                              text=True) as child:
            try:
                yield child.stdout
            finally:
                child.kill()


class Doctor(Guest):
    def test_clock(self):
        self.load()
        self.addCleanup(set_clock_status, 0x40)
        self.finds("warn", "clock", "not synchronised", "time service")
        set_clock_status(0)
        self.assertEqual({item["level"] for item in objects(self.ok("doctor", "--json"))
                          if item["check"] != "clones"}, {"ok"})
        set_clock_status(0x10)
        self.finds("warn", "clock", "leap second", "1100")
        self.assertEqual(self.json("stats")["ids_issued"], 0)

    def test_a_vm_with_no_vmgenid_device(self):
        self.load()
        self.finds("warn", "clones", "would go unnoticed.*vmgenid", "never clone")

    def test_holders(self):
        self.load()
        with open(TEXT, "rb", buffering=0):
            self.finds("ok", "holders", f"pid {os.getpid()}.*reading")
            self.finds("warn", "holders", "could not be looked into", "as root", **NOBODY)
            # PR_CAPBSET_DROP of CAP_SYS_PTRACE, as in a container.
            self.finds("warn", "holders", "could not be looked into", "CAP_SYS_PTRACE",
                       preexec_fn=lambda: LIBC.prctl(24, 19, 0, 0, 0))


class TwoGenerators(Guest):
    def test_a_file_and_the_module_never_share_a_slot(self):
        self.load()
        os.makedirs("/run/snowflake", exist_ok=True)
        self.addCleanup(os.unlink, "/run/snowflake/ids")
        on_file = {"env": os.environ | {"SNOWFLAKE_DEVICE": "shm:/run/snowflake/ids"}}
        self.refused("/dev/snowflake has this slot too.*snowflakectl revoke", *SLOT, "--force",
                     **on_file)
        self.refused("no worker id is set", "next", **on_file)
        self.refused("as dc 1, worker 4", "set", "--worker", 36, env=os.environ | {
            "SNOWFLAKE_DEVICE": f"shm:{self.file('')}", "SNOWFLAKE_LAYOUT": f"41,10,12@{EPOCH}"})

        self.ok("revoke")
        for _ in range(2):
            self.ok(*SLOT, **on_file)
        self.assertEqual(run("doctor", **on_file).returncode, 0)
        self.refused("shm:/run/snowflake/ids has this slot too", *SLOT)
        subprocess.run("rmmod snowflake && insmod /snowflake.ko dc=1 worker=4", shell=True,
                       check=True)
        for done in run("doctor"), run("doctor", **on_file):
            self.assertEqual(done.returncode, 1)
            self.assertRegex(done.out, "fail +grant .* has this slot too")


tap.main()
