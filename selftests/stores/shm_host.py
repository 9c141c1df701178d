# SPDX-License-Identifier: MIT
"""A host that needs no guest: snowflaked on a shm: file of its own."""
import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any

import tap
from waiting import wait_for

SNOWFLAKED = tap.BUILD / "bin/snowflaked"
EPOCH_MS = 1288834974657
# Four workers and no dc. An id without its sequence is 4 * millisecond + worker.
LAYOUT = f"41,0,2,12@{EPOCH_MS}"


def ms_of(id_: int) -> int:
    return (id_ >> 14) + EPOCH_MS


def worker_of(id_: int) -> int:
    return id_ >> 12 & 3


def now_ms() -> int:
    return time.time_ns() // 1_000_000


class ShmHost:
    """Keyword arguments are keys of the configuration."""

    def __init__(self, folder: Path, name: str, **keys: object) -> None:
        self.name, self.file, self.log = name, folder / f"{name}.shm", folder / f"{name}.log"
        self.daemon: subprocess.Popen[bytes] | None = None
        self.keys = {"device": f"shm:{self.file}", "layout": LAYOUT, "hostname": name,
                     "runtime_dir": folder / f"{name}.run", "run_as": os.geteuid(),
                     "store_timeout": "30s", **keys}

    def env(self, **keys: object) -> dict[str, str]:
        return {**{name: value for name, value in os.environ.items() if "SAN_OPTIONS" in name},
                **{f"SNOWFLAKE_{key.upper()}": str(value)
                   for key, value in (self.keys | keys).items()}}

    def command(self, *args: object, program: Path = SNOWFLAKED, status: int | None = 0,
                **keys: object) -> str:
        """Returns the output and the errors. A @status of None accepts any."""
        done = subprocess.run([program, "--config", "/dev/null", *map(str, args)], text=True,
                              env=self.env(**keys), stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, timeout=180)
        assert status in (None, done.returncode), f"{args}: {done.returncode}: {done.stdout}"
        return done.stdout

    def slots(self, program: Path = SNOWFLAKED) -> list[dict[str, Any]]:
        lines = self.command("slots", "--json", "--all", program=program).splitlines()
        return sorted(map(json.loads, lines), key=lambda row: row["worker"])

    def start(self, program: Path = SNOWFLAKED, **keys: object) -> None:
        self.kill()
        with self.log.open("ab") as log:
            self.daemon = subprocess.Popen([program, "--config", "/dev/null", "run"],
                                           env=self.env(**keys), stderr=log)

    def kill(self) -> None:
        if self.daemon:
            self.daemon.kill()
            self.daemon.wait()
        self.daemon = None

    def take_id(self, after_ms: int = 0) -> int:
        """Waits for an id with a time later than @after_ms."""
        def attempt() -> int:
            assert self.daemon and self.daemon.poll() is None, self.log.read_text()
            done = subprocess.run([tap.BUILD / "bin/snowflakectl", "next"], env=self.env(),
                                  capture_output=True)
            number = int(done.stdout or 0)
            return number if number and ms_of(number) > after_ms else 0

        return int(wait_for(f"an id on {self.name}", attempt, pause=0.1))
