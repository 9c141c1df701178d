#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Each package, without privileges, on the module and with a clock that steps."""
import contextlib
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import tap
from drivers import (CLOSE_IS_FINAL, EPOCH_MS, IN_GUEST, LANGUAGES, PATIENT, STAGE, Case, Config,
                     in_each_language, now_ms, shared)
from endpoints import Lender, always, httpd, refusal
from waiting import wait_for

assert IN_GUEST, "run this with selftests/vm/run"
SLOT = "dc=1 worker=4"
FOLDER = Path("/tmp/snowflake-local-65534")
HOUR = 3600


def run(*command):
    return subprocess.check_output([str(word) for word in command], text=True)


def ids_issued():
    return int(Path("/sys/class/snowflake/snowflake/stats/ids_issued").read_text())


def step_clock(seconds):
    time.clock_settime(time.CLOCK_REALTIME, time.time() + seconds)


@contextlib.contextmanager
def clock_stepped(seconds):
    step_clock(seconds)
    try:
        yield
    finally:
        step_clock(-seconds)


def setUpModule():
    for language in LANGUAGES:
        shared(language)


class Loading:
    def load(self, parameters=SLOT):
        """The unload fails unless close() has let go of the device."""
        run("insmod", "/snowflake.ko", *parameters.split())
        self.addCleanup(run, "rmmod", "snowflake")
        for language in [self.language] if self.language else LANGUAGES:
            self.addCleanup(shared(language).open().ask, "close")


@in_each_language
class Module(Loading):
    def test_ids(self):
        """Wrong byte order, lost digits and reading ahead all show here."""
        self.load()
        start = now_ms()
        taken = self.ids.next(20) + self.ids.take(0) + self.ids.take(5000) + self.ids.next()
        self.assertRises(taken, 5021)
        self.assertEqual(ids_issued(), 5021)
        self.assertEqual({value >> 12 & 1023 for value in taken}, {36})
        self.assertTrue(start <= (taken[0] >> 22) + EPOCH_MS <= (taken[-1] >> 22) + EPOCH_MS
                        <= now_ms())
        self.assertDistinct(self.ids.lists("threads", 4, 25), 100)

        self.ids.ask("refuse", "cloned", 0)
        self.assertRefuses("cloned", self.ids.next)
        self.ids.ask("restore")

        proc = Path(f"/proc/{self.ids.process.pid}")
        [fd] = [link.name for link in proc.glob("fd/*") if os.readlink(link) == "/dev/snowflake"]
        flags = int(re.search(r"flags:\s+(\d+)", (proc / "fdinfo" / fd).read_text())[1], 8)
        self.assertFalse(flags & os.O_NONBLOCK)

    def test_max_age(self):
        self.load()
        self.ids.open(max_age_ms=60000)
        self.assertDistinct(self.ids.lists("threads", 4, 150), 600)
        self.assertTrue(600 < ids_issued() < 1300, ids_issued())

    def test_a_custom_layout(self):
        self.load("epoch_ms=1704067200000 dc_bits=0 worker_bits=4 seq_bits=3 worker=9")
        self.assertBadConfig("layout 41,0,4,3@1704067200000, not twitter", layout="twitter")
        for options in {}, {"layout": "41,4,3@2024-01-01"}:
            start = now_ms()
            taken = self.ids.open(**options).take(30)
            self.assertRises(taken, 30)
            decoded = self.ids.decode(taken[0])
            self.assertEqual(decoded["node"], 9)
            low, high = self.ids.bounds(start, now_ms())
            self.assertTrue(start <= decoded["unix_ms"] and low <= taken[0] < taken[-1] <= high)
            self.ids.ask("close")
        self.ids.open()

    def test_the_module_comes_late(self):
        self.assertRefuses("no_device", self.ids.open().next)
        run("insmod", "/snowflake.ko", *SLOT.split())
        self.addCleanup(run, "rmmod", "snowflake")
        self.addCleanup(self.ids.ask, "close")
        self.assertRises(self.ids.next(), 1)

    def test_what_is_not_allowed(self):
        self.load()
        self.assertBadConfig("local is for development", device="local")
        self.assertBadConfig("not the binary snowflake device", device="/dev/snowflake-text")
        os.chmod("/dev/snowflake", 0o600)
        self.assertBadConfig("(?i)cannot open the device.*denied")


class Refusals(Loading, Case):
    """Each state is entered once, for all packages."""

    def check(self, state, parameters=SLOT, enter=lambda: None, retry_ms=(0, 0)):
        self.load(parameters)
        drivers = {language: shared(language) for language in LANGUAGES}
        if parameters == SLOT:
            for ids in drivers.values():
                ids.next()
        enter()
        with httpd() as url:
            for language, ids in drivers.items():
                for options in None, {"max_age_ms": 100}, {"device": url, **PATIENT}:
                    with self.subTest(language=language, options=options):
                        if options:
                            ids.ask("close")
                            ids.open(**options)
                        for call in ids.next, lambda: ids.take(3):
                            ms = self.assertRefuses(state, call)
                            self.assertTrue(retry_ms[0] <= ms <= retry_ms[1], ms)

    def test_unconfigured(self):
        self.check("unconfigured", "")

    def test_out_of_range(self):
        self.check("out_of_range", SLOT + " time_bits=30")

    def test_expired(self):
        self.check("expired", enter=lambda: run(STAGE / "grant", 0, now_ms()))

    def test_before_the_grant(self):
        self.check("clock_behind", enter=lambda: run(STAGE / "grant", now_ms() + 3600000, 2**62),
                   retry_ms=(3000000, 3601000))

    def test_clock_behind(self):
        self.check("clock_behind", enter=lambda: self.enterContext(clock_stepped(-HOUR)),
                   retry_ms=(3000000, 3601000))

    def test_cloned(self):
        at = run("grep", "-m1", " add_vmfork_randomness$", "/proc/kallsyms").split()[0]
        self.check("cloned", enter=lambda: run("insmod", STAGE / "announce_clone.ko", f"at=0x{at}"))

    def test_ids_go_on_after_a_refusal(self):
        self.load()
        before = {language: shared(language).next() for language in LANGUAGES}
        with clock_stepped(-HOUR):
            for language in LANGUAGES:
                self.assertRefuses("clock_behind", shared(language).next)
        for language in LANGUAGES:
            self.assertRises(before[language] + shared(language).next(), 2)


@in_each_language
class Loans:
    def setUp(self):
        self.lender = self.enterContext(Lender())
        self.before = self.ids.open(device=self.lender.device, **PATIENT).next()
        self.addCleanup(self.ids.open)

    def test_a_step_back(self):
        with clock_stepped(-HOUR):
            self.assertGreater(self.assertRefuses("clock_behind", self.ids.next), 3000000)
            if self.language not in CLOSE_IS_FINAL:
                self.ids.ask("close")
                self.assertRefuses("clock_behind", self.ids.next)
        self.assertRises(self.before + self.ids.next(), 2)

    def test_a_step_forward_that_is_corrected_leaves_no_trace(self):
        self.lender.reply = always(refusal(None, 429))
        with clock_stepped(HOUR):
            self.assertRefuses("rate_limited", self.ids.next)
            self.assertRefuses("rate_limited", lambda: self.ids.take(1000))
        self.lender.reply = self.lender.lend
        taken = self.before + self.ids.next() + self.ids.take(400)
        wait_for("a burst", lambda: any(loan["width"] > 4 for loan in self.lender.loans), 60)
        self.assertRises(taken, 402)
        self.assertEqual(self.lender.strays(taken), [])


@in_each_language
class Local:
    def setUp(self):
        self.addCleanup(run, "rm", "-rf", FOLDER)

    def new(self, **options):
        return self.ids.open(device="local", **{**PATIENT, **options})

    def test_a_clock_step(self):
        before = self.new().next()
        with clock_stepped(-HOUR):
            self.assertGreater(self.assertRefuses("clock_behind", self.ids.next), 3000000)
        self.assertRises(before + self.ids.next(), 2)

    def test_a_second_that_comes_again_has_no_slot_twice(self):
        self.new(layout="41,1,12@2024-01-01").next()
        second = self.ids.decode(self.ids.next()[0])["unix_ms"] // 1000
        self.new(layout="41,1,12@2024-01-01")
        self.enterContext(clock_stepped(second - time.time()))
        self.assertGreater(self.ids.decode(self.ids.next()[0])["unix_ms"] // 1000, second)

    def test_old_claims_are_swept_and_their_hour_is_closed(self):
        self.enterContext(clock_stepped(HOUR - time.time() % HOUR))
        hour = int(time.time()) // HOUR
        self.new().next()
        (FOLDER / "libsnowflake-other").touch()
        with clock_stepped(2 * HOUR):
            # As a process leaves it that is still at work, with a clock that its test has set.
            (FOLDER / "claims-1/1").mkdir()
            self.ids.next()
        self.assertEqual(set(os.listdir(FOLDER / "claims-1")),
                         {"1", f"{hour}.swept", f"{hour + 2}"})
        self.assertTrue((FOLDER / "libsnowflake-other").exists())
        self.assertGreater(self.assertRefuses("clock_behind", self.new().next), 3000000)
        with clock_stepped(HOUR):
            self.assertRises(self.ids.next(), 1)

    def test_no_free_slot(self):
        self.enterContext(clock_stepped(HOUR - time.time() % HOUR))
        self.new().next()
        start = int(time.time())
        for second in range(start, start + 300):
            (FOLDER / f"claims-1/{start // HOUR}/{second}-0").touch()
        self.assertRefuses("busy", self.new(layout="41,1,12@2024-01-01", timeout_ms=2000).next)

    def test_the_folder_must_be_the_users_own(self):
        self.new().next()
        self.assertEqual((FOLDER.stat().st_mode & 0o777, FOLDER.stat().st_uid), (0o700, 65534))
        elsewhere = FOLDER.with_name("elsewhere")
        self.addCleanup(shutil.rmtree, elsewhere)
        for mode, owner, link in (0o770, 65534, False), (0o700, 1, False), (0o700, 65534, True):
            FOLDER.chmod(mode)
            os.chown(FOLDER, owner, -1)
            if link:
                FOLDER.symlink_to(FOLDER.rename(elsewhere))
                os.lchown(FOLDER, owner, -1)
            with self.assertRaisesRegex(Config, "must be a folder of your own"):
                self.new().next()


tap.main()
