#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""snowflaked and snowflakectl on shm:, as docs/sources.md has them."""
import json
import os
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

import tap
from waiting import wait_for

BIN = tap.BUILD / "bin"


class Daemon(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="shm-")))
        self.env = {"SNOWFLAKE_DEVICE": f"shm:{self.folder}/ids", "SNOWFLAKE_DC": "1",
                    "SNOWFLAKE_WORKER": "4", "SNOWFLAKE_STORE": f"file:{self.folder}/store",
                    "SNOWFLAKE_RUNTIME_DIR": f"{self.folder}/run",
                    "SNOWFLAKE_RUN_AS": f"{os.getuid()}:{os.getgid()}",
                    "SNOWFLAKE_STORE_TIMEOUT": "30s",
                    # So that the readers wait for ids, and use little CPU and disk.
                    "SNOWFLAKE_LAYOUT": "41,5,5,6@2020-01-01"}
        self.env |= {key: value for key, value in os.environ.items() if "SAN_OPTIONS" in key}

    def start(self, *command, stdout=None, **env):
        process = subprocess.Popen([BIN / command[0], *command[1:]], env=self.env | env,
                                   stdout=stdout)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def ctl(self, *args):
        done = subprocess.run([BIN / "snowflakectl", *args], env=self.env, capture_output=True)
        return json.loads(done.stdout or "{}")

    def start_daemon(self, max_ahead_ms):
        daemon = self.start("snowflaked", "--config", "/dev/null", "run",
                            SNOWFLAKE_PARAMETERS=f"max_ahead_ms={max_ahead_ms}")

        def serves():
            self.assertIsNone(daemon.poll())
            status = self.ctl("status", "--json")
            return status.get("state") == "ready" and status["max_ahead_ms"] == max_ahead_ms

        wait_for("the daemon", serves)
        return daemon

    def await_ids(self):
        before = self.ctl("stats", "--json")["ids_issued"]
        wait_for("ids", lambda: self.ctl("stats", "--json")["ids_issued"] > before + 5000)

    def test_a_restart_under_load_fails_no_read_and_changes_a_parameter(self):
        init = self.start("snowflaked", "--config", "/dev/null", "init",
                          "--layout", self.env["SNOWFLAKE_LAYOUT"])
        self.assertEqual(init.wait(), 0)
        daemon = self.start_daemon(1000)
        files = [self.folder / f"ids-{i}" for i in range(3)]
        readers = [self.start("snowflakectl", "next", "-n", "1000000000",
                              stdout=self.enterContext(file.open("w"))) for file in files]
        for restart, how in enumerate([signal.SIGTERM, signal.SIGKILL] * 2):
            self.await_ids()
            daemon.send_signal(how)
            daemon.wait()
            self.await_ids()
            daemon = self.start_daemon(1001 + restart)
        self.await_ids()

        ids = []
        for reader, file in zip(readers, files):
            self.assertIsNone(reader.poll())
            reader.kill()
            reader.wait()
            ids += file.read_text().split("\n")[:-1]
        self.assertGreater(len(ids), 10000)
        self.assertEqual(len(ids), len(set(ids)))
        stats = self.ctl("stats", "--json")
        self.assertEqual([key for key in stats if "refused" in key and stats[key]], [])


tap.main()
