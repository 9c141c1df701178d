#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""One guest of fleet.py: keeps snowflaked running, reads ids without end, and takes orders.

usage: fleet_host.py PORT READER OUTPUT

The ids come from the module, or from a shm: file if SNOWFLAKE_DEVICE names one.
fleet_reader writes them to OUTPUT.ids and OUTPUT.marks.
"""
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

SHM = os.environ.get("SNOWFLAKE_DEVICE", "").removeprefix("shm:")
MAX_AHEAD_MS = Path("/sys/module/snowflake/parameters/max_ahead_ms")


class Host:
    def __init__(self, reader, output):
        self.command = [reader, f"{output}.ids", f"{output}.marks"]
        self.log = open(f"{output}.log", "ab", 0)
        self.daemon = None
        self.supervised = False
        self.restart_at = 0
        self.issued_before = 0
        self.peak_kb = 0
        self.load()

    def load(self):
        if not SHM:
            subprocess.run(["insmod", "/snowflake.ko"], check=True)
        os.environ["SNOWFLAKE_PARAMETERS"] = "max_ahead_ms=0"
        self.reader = subprocess.Popen(self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                       text=True)
        self.do_status(64)

    def supervise(self):
        """As systemd would: the daemon exits when it finds the pool full."""
        if self.daemon and self.daemon.poll() is not None:
            assert self.daemon.returncode == 1, f"snowflaked ended with {self.daemon.returncode}"
            self.daemon, self.restart_at = None, time.monotonic() + 1
        if self.supervised and not self.daemon and time.monotonic() >= self.restart_at:
            self.daemon = subprocess.Popen(["snowflaked", "run"], stderr=self.log)

    def do_start(self):
        self.supervised, self.restart_at = True, 0

    def do_signal(self, number):
        if self.daemon:
            self.daemon.send_signal(number)

    def do_kill(self):
        if self.daemon:
            self.daemon.kill()
            self.daemon.wait()
        self.daemon, self.supervised = None, False

    def do_release(self):
        self.do_kill()
        subprocess.run(["snowflaked", "release"], stderr=self.log, check=False)

    def do_finish(self):
        self.do_kill()
        if self.reader:
            self.status = json.loads(self.reader.communicate()[0])
            assert self.reader.returncode == 0, "the reader failed"
        self.reader = None

    def do_crash(self):
        """All that a loss of power does to the lease, but no id that was read is lost."""
        self.do_finish()
        self.issued_before += self.status["issued"]
        subprocess.run(["rm", SHM] if SHM else ["rmmod", "snowflake"], check=True)
        self.load()

    def do_max_ahead(self, ms):
        """A shm: file takes its parameters from the next daemon."""
        os.environ["SNOWFLAKE_PARAMETERS"] = f"max_ahead_ms={ms}"
        if not SHM:
            MAX_AHEAD_MS.write_text(str(ms))
        elif self.supervised:
            self.do_kill()
            self.do_start()

    def do_clock(self, seconds):
        time.clock_settime(time.CLOCK_REALTIME, seconds)

    def do_read_at(self, seconds, step):
        """Takes ids at that time, and then steps the clock."""
        self.do_clock(seconds)
        self.do_status(64)
        self.do_clock(seconds + step)

    def do_status(self, ids_a_read):
        if self.reader:
            print(ids_a_read, file=self.reader.stdin, flush=True)
            self.status = json.loads(self.reader.stdout.readline())
        if self.daemon:
            for line in Path(f"/proc/{self.daemon.pid}/status").read_text().splitlines():
                if line.startswith("VmRSS:"):
                    self.peak_kb = max(self.peak_kb, int(line.split()[1]))
        return self.status | {"issued": self.issued_before + self.status["issued"],
                              "peak_kb": self.peak_kb}


def main(port, reader, output):
    if "SNOWFLAKE_GUEST" not in os.environ:
        sys.exit("This loads the module and sets the clock, so it runs only in a guest.")
    host = Host(reader, output)
    try:
        with socket.create_connection(("127.0.0.1", int(port))) as link:
            for line in link.makefile():
                order, *args = json.loads(line)
                if order == "off":
                    break
                if order not in ("status", "clock"):
                    host.log.write(f"# {time.time():.3f} {order} {args}\n".encode())
                answer = getattr(host, f"do_{order}")(*args)
                host.supervise()
                link.sendall(json.dumps(answer).encode() + b"\n")
    finally:
        host.do_finish()


main(*sys.argv[1:])
