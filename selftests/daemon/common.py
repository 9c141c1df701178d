# SPDX-License-Identifier: MIT
"""What the tests of snowflaked share: a file store in a temporary folder, and the commands."""
import json
import os
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

import tap

# The same program without the servers' libraries, which take a second to load under emulation.
FILE_ONLY = tap.BUILD / "selftests/daemon/snowflaked-file-only"
SNOWFLAKED = FILE_ONLY if "SNOWFLAKE_GUEST" in os.environ else tap.BUILD / "bin/snowflaked"
EPOCH_MS = 1288834974657
# Four dcs of four workers, which is quick to create.
SMALL = f"41,2,2,18@{EPOCH_MS}"
FLOOR_MS = 1700000000000


def make_id(ms, dc, worker, sequence=0):
    return (ms - EPOCH_MS) << 22 | dc << 17 | worker << 12 | sequence


def small_id(ms, dc, worker):
    return (ms - EPOCH_MS) << 22 | dc << 20 | worker << 18


def id_ms(number):
    return (number >> 22) + EPOCH_MS


def now_ms():
    return time.time_ns() // 1_000_000


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="snowflaked-"))
        self.addCleanup(shutil.rmtree, self.folder, ignore_errors=True)
        self.folder.chmod(0o755)
        self.store = self.folder / "store"
        self.config = self.folder / "conf"
        self.config.write_text("")
        self.env = {"SNOWFLAKE_STORE": f"file:{self.store}", "SNOWFLAKE_RUN_AS": "nobody",
                    "SNOWFLAKE_RUNTIME_DIR": str(self.folder / "run"),
                    "SNOWFLAKE_STORE_TIMEOUT": "30s"}

    def environment(self, keys):
        return self.env | {f"SNOWFLAKE_{key.upper()}": str(value) for key, value in keys.items()}

    def command(self, *args, status=0, **keys):
        """Keyword arguments are config keys. Returns the output, or the errors if it must fail."""
        done = subprocess.run([SNOWFLAKED, "--config", self.config, *map(str, args)], timeout=120,
                              env=self.environment(keys), capture_output=True, errors="replace")
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        self.warnings = done.stderr
        return done.stderr if status else done.stdout

    def slots(self, *args, **keys):
        rows = map(json.loads, self.command("slots", "--json", *args, **keys).splitlines())
        return {(row["dc"], row["worker"]): row for row in rows}

    def record_file(self, dc, worker):
        return self.store / "slots" / str(dc) / str(worker)


class HostCase(Case):
    def setUp(self):
        super().setUp()
        self.env["SNOWFLAKE_DEVICE"] = str(self.folder / "no-device")

    def init(self):
        self.command("init", "--layout", SMALL, "--floor", FLOOR_MS)
