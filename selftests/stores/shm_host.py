# SPDX-License-Identifier: MIT
"""A host that needs no guest: snowflaked on a shm: file of its own."""
import contextlib
import itertools
import json
import os
import subprocess
import tempfile
import threading
import time
import unittest
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import fetched
import tap
from waiting import wait_for

SNOWFLAKED = tap.BUILD / "bin/snowflaked"
EPOCH_MS = 1288834974657
# Four workers and no dc. An id without its sequence is 4 * millisecond + worker.
LAYOUT = f"41,0,2,12@{EPOCH_MS}"


def released(commit: str) -> Path:
    """The snowflaked of a release. The first knew no shm:, so it is linked with today's library."""
    if commit != "ab70e1e":
        return Path(fetched.released(commit)) / "build/bin/snowflaked"
    program = Path(tap.BUILD) / "selftests/stores/snowflaked-released"
    if not program.exists():
        raise unittest.SkipTest("optional: the released commit is not in this checkout")
    return program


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

    def slots(self, program: Path = SNOWFLAKED, **keys: Any) -> list[dict[str, Any]]:
        lines = self.command("slots", "--json", "--all", program=program, **keys).splitlines()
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

    def stop(self) -> None:
        """Unlike a kill, this never falls between a write and its grant."""
        if self.daemon:
            self.daemon.terminate()
            self.daemon.wait()
        self.daemon = None

    def supervise(self, program: Path, until: Callable[[], object]) -> None:
        """Starts the daemon whenever it is not running, as systemd would."""
        def check() -> object:
            if not self.daemon or self.daemon.poll() is not None:
                self.start(program)
            return until()

        wait_for(f"{self.name} to settle", check, pause=0.2)

    def until_said(self, text: str) -> None:
        wait_for(text, lambda: text in self.log.read_text())

    def ctl(self, *args: str) -> bytes:
        return subprocess.run([tap.BUILD / "bin/snowflakectl", *args], env=self.env(),
                              capture_output=True).stdout

    def status(self) -> Any:
        return json.loads(self.ctl("status", "--json"))

    def try_id(self, after_ms: int = 0) -> int:
        """An id with a time later than @after_ms, or 0."""
        number = int(self.ctl("next") or 0)
        return number if number and ms_of(number) > after_ms else 0

    def take_id(self, after_ms: int = 0) -> int:
        def attempt() -> int:
            assert self.daemon and self.daemon.poll() is None, self.log.read_text()
            return self.try_id(after_ms)

        return int(wait_for(f"an id on {self.name}", attempt, pause=0.1))


class FleetCase(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.folder.chmod(0o755)

    def host(self, name: str, **keys: object) -> ShmHost:
        host = ShmHost(self.folder, name, **keys)
        self.addCleanup(host.kill)
        return host

    @contextlib.contextmanager
    def audited(self, hosts: Collection[ShmHost]) -> Iterator[None]:
        """Reads ids on every host meanwhile. No two hosts' runs on one slot may overlap in time."""
        done = threading.Event()
        runs: list[tuple[int, int, int, str]] = []

        def read(host: ShmHost) -> None:
            last = 0
            while not done.wait(0.05):
                number = host.try_id()
                if number:
                    same = last and worker_of(last) == worker_of(number)
                    start_ms = ms_of(last if same else number)
                    runs.append((worker_of(number), start_ms, ms_of(number), host.name))
                last = number

        readers = [threading.Thread(target=read, args=[host]) for host in hosts]
        for reader in readers:
            reader.start()
        try:
            yield
        finally:
            done.set()
            for reader in readers:
                reader.join()
        self.assertEqual({run[3] for run in runs}, {host.name for host in hosts})
        self.assertEqual([(a, b) for a, b in itertools.combinations(runs, 2) if a[0] == b[0]
                          and a[3] != b[3] and max(a[1], b[1]) <= min(a[2], b[2])][:3], [])
