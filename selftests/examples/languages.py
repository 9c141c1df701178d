#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Runs the readers of userspace/examples on the module, as nobody."""
import os
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

import tap

EXAMPLES = tap.ROOT / "userspace/examples"
BUILT = tap.BUILD / "examples"
GRANT = tap.BUILD / "selftests/clients/stage/grant"
EPOCH_MS = 1288834974657
SLOT = ["dc=1", "worker=4"]
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}
WORK = Path(tempfile.mkdtemp())


def setUpModule():
    assert "SNOWFLAKE_GUEST" in os.environ, "run this with selftests/vm/run"
    # The checkout may be closed to other users.
    for file in [*EXAMPLES.glob("ids.*"), *BUILT.iterdir()]:
        shutil.copy(file, WORK)
    subprocess.run(["chmod", "-R", "a+rX", WORK], check=True)


def enter_state(state):
    if Path("/sys/module/snowflake").exists():
        subprocess.run(["rmmod", "snowflake"], check=True)
    parameters = {"unconfigured": [], "out_of_range": [*SLOT, "time_bits=30"]}.get(state, SLOT)
    subprocess.run(["insmod", "/snowflake.ko", *parameters], check=True)
    now_ms = time.time_ns() // 1000000
    if window := {"expired": (0, now_ms), "clock_behind": (now_ms + 3600000, 2**62)}.get(state):
        subprocess.run([GRANT, *map(str, window)], check=True)


def ids_issued():
    return int(Path("/sys/class/snowflake/snowflake/stats/ids_issued").read_text())


def run(*command, **options):
    return subprocess.run(command, cwd=WORK, capture_output=True, text=True, **NOBODY, **options)


class Case(unittest.TestCase):
    def setUp(self):
        enter_state("ready")
        self.start_ms = time.time_ns() // 1000000

    def check_ids(self, words, count):
        """Wrong byte order, lost digits and reading ahead all show here."""
        ids = [int(word) for word in words]
        self.assertEqual(len(set(ids)), count, words)
        self.assertEqual(ids_issued(), count)
        for value in ids:
            self.assertEqual(value >> 12 & 1023, 1 << 5 | 4)
            self.assertTrue(self.start_ms <= (value >> 22) + EPOCH_MS <= time.time() * 1000)
        return ids

    def check_run(self, done, count):
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return self.check_ids(done.stdout.split(), count)


class Reader:
    refusals = {state: state for state in
                ["unconfigured", "out_of_range", "expired", "clock_behind"]}
    ordered = True

    def test_ids(self):
        ids = self.check_run(run(*self.command, "100"), 100)
        if self.ordered:
            self.assertEqual(ids, sorted(ids))

    def test_refusals(self):
        for state, words in self.refusals.items():
            with self.subTest(state=state):
                enter_state(state)
                done = run(*self.command, "3")
                self.assertEqual((done.returncode, done.stdout), (1, ""))
                self.assertRegex(done.stderr, rf"\Ano id: {words}.*\n\Z")


class C(Reader, Case):
    command = ["./ids-c"]
    refusals = {"unconfigured": "no worker id", "clock_behind": "the clock is behind"}


class Shell(Reader, Case):
    command = ["sh", "ids.sh"]
    ordered = False


class Rust(Reader, Case):
    command = ["./ids-rust"]


tap.main()
