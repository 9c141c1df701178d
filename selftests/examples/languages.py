#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Runs each reader in userspace/examples, without privileges, against the module."""
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

import tap

EXAMPLES = tap.ROOT / "userspace/examples"
BUILT = tap.BUILD / "examples"
EPOCH_MS = 1288834974657
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}
JAVA = ["java", "-Xint", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-cp", "."]
WORK = Path(tempfile.mkdtemp())


def setUpModule():
    # The checkout may be closed to other users.
    for file in [*EXAMPLES.glob("ids.*"), *BUILT.iterdir(),
                 tap.BUILD / "selftests/examples/Interrupted.class"]:
        shutil.copy(file, WORK)
    subprocess.run(["chmod", "-R", "a+rX", WORK], check=True)


def enter_state(state):
    subprocess.run([tap.BUILD / "selftests/examples/enter-state", state], check=True)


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


class Python(Reader, Case):
    command = [sys.executable, "-S", "ids.py"]

    def test_fork_repeats_nothing(self):
        self.check_run(run(sys.executable, "-S", "-c", """if True:
            import ids, os
            snowflake = ids.Snowflake()
            print(snowflake.next(), flush=True)
            if os.fork():
                os.wait()
            print(snowflake.next())"""), 3)


class Go(Reader, Case):
    command = ["./ids-go"]

    def test_the_descriptor_stays_out_of_the_poller(self):
        # It stops, with the device open, when the pipe is full.
        with subprocess.Popen([WORK / "ids-go", "1000000"], stdout=subprocess.PIPE) as child:
            try:
                child.stdout.readline()
                proc = Path(f"/proc/{child.pid}")
                [fd] = [link.name for link in proc.glob("fd/*")
                        if os.readlink(link) == "/dev/snowflake"]
                info = {file.name: file.read_text() for file in proc.glob("fdinfo/*")}
            finally:
                child.kill()
        self.assertNotIn(fd, re.findall(r"tfd: +(\d+)", "".join(info.values())))
        self.assertFalse(int(re.search(r"flags:\s+(\d+)", info[fd])[1], 8) & os.O_NONBLOCK)


class Node(Reader, Case):
    command = ["node", "ids.js"]
    # The two that Node has no name for.
    refusals = {"expired": "expired", "clock_behind": "clock_behind"}

    def test_neighbours_keep_their_last_digit(self):
        ids = self.check_run(run("node", "-e", """
            const snowflake = new (require("./ids.js").Snowflake)();
            const ids = Array.from({ length: 500 }, () => String(snowflake.next()));
            console.log(JSON.parse(JSON.stringify(ids)).join(" "));"""), 500)
        self.assertIn(1, [b - a for a, b in zip(ids, ids[1:])])


class Java(Reader, Case):
    command = [*JAVA, "Ids"]
    refusals = {"clock_behind": "clock_behind"}

    def test_an_interrupt_leaves_the_device_open(self):
        self.check_run(run(*JAVA, "Interrupted"), 2)


tap.main()
