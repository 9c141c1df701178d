#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Programs of release b0cbeef and of today share one shm: file, at its ceiling."""
import json
import re
import subprocess
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fetched
import tap
from sandbox import Reader

# With 256 ids a millisecond, the readers run out even on a busy machine.
LAYOUT = "41,5,8@2020-01-01"
CALLS, IDS = 10, 5000


class Shared(unittest.TestCase):
    def setUp(self):
        self.builds = fetched.released("b0cbeef") / "build", tap.BUILD
        self.path = Path(self.enterContext(tempfile.TemporaryDirectory())) / "ids"
        self.env = {"SNOWFLAKE_DEVICE": f"shm:{self.path}", "SNOWFLAKE_LAYOUT": LAYOUT}

    def ctl(self, build, *words, **env):
        return subprocess.check_output([build / "bin/snowflakectl", *words], text=True,
                                       env=self.env | env)

    def under_load(self, maker):
        """Each release has a plain reader and a cached one, and they take turns as the admin."""
        self.ctl(maker, "set", "--worker", "1", SNOWFLAKE_PARAMETERS="max_wait_ms=777 seq_spread=5")
        readers = [self.enterContext(Reader(*cached, build=build, **self.env))
                   for build in self.builds for cached in ((), ("cached",))]
        with ThreadPoolExecutor(len(readers)) as pool:
            takes = [pool.submit(lambda r: [i for _ in range(CALLS) for i in r.next(IDS)], reader)
                     for reader in readers]
            changes = 0
            while changes < 6 or not all(take.done() for take in takes):
                self.ctl(self.builds[changes % 2], "set", "--worker", str(1 + changes % 3))
                changes += 1
        lists = [take.result() for take in takes]
        for ids in lists:
            self.assertTrue(ids == sorted(ids), "a reader's ids went down")
        self.assertEqual(len(set().union(*lists)), len(readers) * CALLS * IDS)
        self.assertEqual(self.path.read_bytes()[:16], b"snowflake-shm 1\n")

        old, new = (json.loads(self.ctl(build, "status", "--json")) for build in self.builds)
        for key in "worker", "layout", "last_ms", "not_after_ms", "max_wait_ms", "max_ahead_ms":
            self.assertEqual(old[key], new[key], key)
        self.assertEqual(old["max_wait_ms"], 777)
        old, new = (dict(re.findall(r"^snowflake_(\w+_total)\S* (\S+)", self.ctl(build, "metrics"),
                                    re.M)) for build in self.builds)
        self.assertLessEqual(old.items(), new.items())
        self.assertGreaterEqual(int(old["ids_issued_total"]), len(readers) * CALLS * IDS)
        self.assertGreater(int(old["sequence_overflow_total"]), 0)

    def test_on_a_file_that_the_release_made(self):
        self.under_load(self.builds[0])

    def test_on_a_file_that_is_made_today(self):
        self.under_load(self.builds[1])


tap.main()
