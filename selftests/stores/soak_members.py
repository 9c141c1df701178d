# SPDX-License-Identifier: MIT
"""The hosts and borrowers of soak.py. supervise() restarts them, as a service manager would."""
import contextlib
import ctypes
import json
import mmap
import os
import socket
import subprocess
import time
import urllib.request

import tap
from shm_host import ShmHost

WINDOW_S = 2
READER = tap.BUILD / "selftests/stores/soak_reader"
STAGE = tap.BUILD / "selftests/clients/stage"
# Ids a read, and microseconds between reads.
READERS = [["16384", "0"], ["1", "3000"], ["100", "3000", "cached"]]
# In the order of their numbers as sources, from 1.
LANGUAGES = {
    "Python": ["/usr/bin/python3", "-BS", "borrower.py"],
    "Go": ["./borrower"],
    "Node": ["node", "borrower.js"],
    "Java": ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xmx64m",
             "-cp", ".:snowflake-device.jar", "Borrower"],
}


def end(process):
    if process:
        process.kill()
        process.wait()


class Host(ShmHost):
    """A daemon and its readers."""

    readers_wanted = READERS

    def __init__(self, folder, name, pipe, **keys):
        super().__init__(folder, name, window=f"{WINDOW_S}s", **keys)
        self.pipe, self.readers, self.restart_at = pipe, {}, 0
        self.service = None

    def supervise(self):
        if self.daemon and self.daemon.poll() is not None:
            # It exits with 1 when the pool is full.
            assert self.daemon.returncode in (0, 1), f"snowflaked: {self.daemon.returncode}"
            self.daemon, self.restart_at = None, time.monotonic() + 0.5
        if not self.daemon and time.monotonic() >= self.restart_at:
            self.start()
        for number, args in enumerate(self.readers_wanted):
            if number not in self.readers:
                self.readers[number] = subprocess.Popen([READER, *args], env=self.env(),
                                                        stdout=self.pipe)
            assert self.readers[number].poll() is None, f"a reader on {self.name} failed"

    def kill_readers(self):
        while self.readers:
            end(self.readers.popitem()[1])
        end(self.service)
        self.service = None

    def close(self):
        self.kill()
        self.kill_readers()


class Replica(Host):
    """A host that lends too."""

    readers_wanted = [["16384", "20000"], READERS[1]]

    def __init__(self, stack, *args, **keys):
        super().__init__(*args, parameters="lend=1", **keys)
        # Keeps the port while the service is down, and refuses connections.
        keeper = stack.enter_context(socket.socket())
        keeper.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        keeper.bind(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{keeper.getsockname()[1]}"

    def supervise(self):
        super().supervise()
        if not self.service:
            with self.log.open("ab") as log:
                self.service = subprocess.Popen([tap.BUILD / "bin/snowflake-httpd", "--listen",
                                                 self.address], env=self.env(), stderr=log)
        assert self.service.poll() is None, f"the service on {self.name} failed"

    def clocks_refused(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with contextlib.suppress(OSError), opener.open(f"http://{self.address}/status") as answer:
            return (json.load(answer)["loans"] or {}).get("refusals", {}).get("clock_skew", 0)
        return 0

    def forget_loans(self):
        """The planted fault: it zeroes the columns' ends, which follow format 1."""
        with contextlib.suppress(FileNotFoundError), self.file.open("r+b") as file:
            if file.seek(0, os.SEEK_END) > 458880:
                os.pwrite(file.fileno(), bytes(8 * 2048), 458880)


class Borrower:
    def __init__(self, folder, name, pipe, replicas, language, most, pause_ms):
        self.name, self.pipe, self.process = name, pipe, None
        source = list(LANGUAGES).index(language) + 1
        self.command = [*LANGUAGES[language], str(source), str(most), str(pause_ms)]
        clock = folder / f"{name}.clock"
        clock.write_bytes(bytes(8))
        with clock.open("r+b") as file:
            self.offset_ns = ctypes.c_int64.from_buffer(mmap.mmap(file.fileno(), 8))
        self.env = {
            "PATH": os.environ["PATH"], "LD_PRELOAD": STAGE / "soak_clock.so", "SOAK_CLOCK": clock,
            "SNOWFLAKE_DEVICE": "loan+" + ",".join(f"http://{each.address}" for each in replicas),
        }

    def supervise(self):
        if not self.process:
            # Opened anew, or Node would make the pipe non-blocking for all its writers.
            with open(f"/proc/self/fd/{self.pipe.fileno()}", "wb") as pipe:
                self.process = subprocess.Popen(self.command, cwd=STAGE, env=self.env, stdout=pipe)
        assert self.process.poll() is None, f"{self.name} failed"

    def set_clock(self, seconds):
        self.offset_ns.value = int(seconds * 1e9)

    def close(self):
        end(self.process)
        self.process = None
