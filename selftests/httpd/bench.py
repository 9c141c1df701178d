#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""bench.py rates | soak: snowflake-httpd under wrk, in a guest with the real module.

"rates" is for a guest with --icount, where a nanosecond is one instruction.
"""
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

URL = "http://127.0.0.1:7669"
TOKEN = "0123456789abcdef" * 4
SCRIPT = Path(__file__).with_name("load.lua")
missed = False


def row(what, value, unit, least=None, most=None):
    global missed
    line = f"  {what:52} {value:10.2f} {unit:13}"
    if least is not None or most is not None:
        met = value >= least if most is None else value <= most
        line += f" at least {least}" if most is None else f" at most {most}"
        line += ": ok" if met else ": MISSED"
        missed |= not met
    print(line.rstrip(), flush=True)


def start_server():
    subprocess.run(["insmod", "/snowflake.ko", "dc=1", "worker=4"], check=True)
    Path("/tmp/tokens").write_text(TOKEN)
    # The limit is checked for each request, but never reached.
    server = subprocess.Popen(["snowflake-httpd", "--token-file", "/tmp/tokens", "--rate-limit",
                               "1000000000", "--timeout", "120"], stderr=subprocess.PIPE, text=True)
    assert "listening" in server.stderr.readline()
    return server


def start_wrk(connections, seconds, *load):
    return subprocess.Popen(["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "120s",
                             "-s", SCRIPT, URL, TOKEN, *load], stdout=subprocess.PIPE, text=True)


def finish(wrk):
    """Returns the requests, the requests a second, and the errors."""
    report = wrk.communicate()[0]
    assert wrk.returncode == 0, report
    failures = "".join(re.findall(r"(?:Socket errors|responses):(.*)", report))
    return (int(re.search(r"(\d+) requests in", report)[1]),
            float(re.search(r"Requests/sec: *(\S+)", report)[1]),
            sum(map(int, re.findall(r"\d+", failures))))


def rates(server):
    def cpu_ns():
        return int(Path(f"/proc/{server.pid}/schedstat").read_text().split()[0])

    print("\nsnowflake-httpd, sharing one CPU with wrk (16 connections, with a token)")
    rate, errors = {}, 0
    for what, load in ("/healthz", "healthz"), ("one id", "1"), ("1,000 ids", "1000"):
        before = cpu_ns()
        requests, rate[what], failed = finish(start_wrk(16, 1, load))
        errors += failed
        row(what, rate[what], "requests/s")
        row("  the server's share of a request", (cpu_ns() - before) / requests, "instructions")
    row("one id, against /healthz", rate["one id"] / rate["/healthz"], "x", least=0.8)
    row("ids a second in 1,000s, against single ones", 1000 * rate["1,000 ids"] / rate["one id"],
        "x", least=50)
    row("errors", errors, "", most=0)


def soak(server):
    def memory_mb(field):
        status = Path(f"/proc/{server.pid}/status").read_text()
        return int(re.search(rf"{field}:\s*(\d+)", status)[1]) * 1024 / 1e6

    print("\nsnowflake-httpd, 256 connections for a minute (1 to 10,000 ids a request)")
    audit = r"tr -s ',' '\n' | tr -cd '0-9\n' | snowflakectl audit --json - >/tmp/audit"
    wrk = start_wrk(256, 60, "mixed", f"{audit}; touch /tmp/audited")
    peaks = []
    for _ in range(2):
        time.sleep(29.5)
        peaks.append(memory_mb("VmHWM"))
    requests, _, errors = finish(wrk)
    while not Path("/tmp/audited").exists():
        time.sleep(0.2)
    found = json.loads(Path("/tmp/audit").read_text())

    row("requests", requests, "", least=1000)
    row("ids audited", found["ids"], "", least=requests)
    row("errors", errors, "", most=0)
    row("duplicates", found["duplicated_ids"], "", most=0)
    row("peak memory", memory_mb("VmHWM"), "MB", most=32)
    row("its growth in the second half", peaks[1] - peaks[0], "MB", most=1)


if "SNOWFLAKE_GUEST" not in os.environ:
    sys.exit("This loads the module: run it with 'make bench-httpd'.")
{"rates": rates, "soak": soak}[sys.argv[1]](start_server())
sys.exit(missed)
