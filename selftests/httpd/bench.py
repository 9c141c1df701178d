#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""bench.py rates | soak | loans: snowflake-httpd under load.

The first two run wrk, in a guest with the real module. "rates" is for a guest with --icount, where
a nanosecond is one instruction. "loans" runs on the host.
"""
import contextlib
import json
import os
import re
import struct
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

import tap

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


def cpu_ns(server):
    return sum(int(task.read_text().split()[0])
               for task in Path(f"/proc/{server.pid}/task").glob("*/schedstat"))


def rates(server):
    print("\nsnowflake-httpd, sharing one CPU with wrk (16 connections, with a token)")
    rate, errors = {}, 0
    for what, load in ("/healthz", "healthz"), ("one id", "1"), ("1,000 ids", "1000"):
        before = cpu_ns(server)
        requests, rate[what], failed = finish(start_wrk(16, 1, load))
        errors += failed
        row(what, rate[what], "requests/s")
        row("  the server's share of a request", (cpu_ns(server) - before) / requests,
            "instructions")
    row("one id, against /healthz", rate["one id"] / rate["/healthz"], "x", least=0.8)
    row("ids a second in 1,000s, against single ones", 1000 * rate["1,000 ids"] / rate["one id"],
        "x", least=150)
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


def loans(stack, borrowers=500, seconds=90):
    def start(*command, **popen):
        process = stack.enter_context(subprocess.Popen(command, **{"env": env, **popen}))
        stack.callback(process.kill)
        return process

    print(f"\nsnowflake-httpd, lending to {borrowers} Go processes for {seconds} s")
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    env = {"SNOWFLAKE_DEVICE": f"shm:{folder}/ids", "SNOWFLAKE_PARAMETERS": "lend=1"}
    start(tap.BUILD / "bin/snowflakectl", "set", "--dc", "1", "--worker", "4",
          stdout=subprocess.DEVNULL).wait()
    server = start(tap.BUILD / "bin/snowflake-httpd", "--listen", "127.0.0.1:0",
                   stderr=subprocess.PIPE, text=True)
    url = re.search(r"http://\S+(?=/)", server.stderr.readline())[0]
    runs = stack.enter_context((folder / "runs").open("ab"))
    began = time.monotonic()
    for number in range(borrowers):
        start(tap.BUILD / "selftests/clients/stage/borrower", str(number), "1", "200",
              env={"SNOWFLAKE_DEVICE": f"loan+{url}"}, stdout=runs)
    time.sleep(seconds - 10)
    late = (folder / "runs").stat().st_size // 16
    time.sleep(10)
    share = cpu_ns(server) / 1e7 / (time.monotonic() - began)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    lent = json.load(direct.open(f"{url}/status"))["loans"]
    ids, _, owners = zip(*struct.iter_unpack("QII", (folder / "runs").read_bytes()))

    row("processes that had ids in the last 10 s", len(set(owners[late:])), "", least=borrowers)
    row("the service's use of a CPU, their start included", share, "%", most=5)
    row("loans", lent["made"], "")
    row("width in use at the end", 100 * lent["long_width"] / lent["lendable_width"], "%")
    row("refusals", sum(lent["refusals"].values()), "", most=0)
    row("duplicates", len(ids) - len(set(ids)), "", most=0)


if sys.argv[1] == "loans":
    with contextlib.ExitStack() as cleanups:
        loans(cleanups)
elif "SNOWFLAKE_GUEST" not in os.environ:
    sys.exit("This loads the module: run it with 'make bench-httpd'.")
else:
    {"rates": rates, "soak": soak}[sys.argv[1]](start_server())
sys.exit(missed)
