#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""What snowflaked costs at rest, with its defaults. Runs in a guest with --icount."""
import re
import subprocess
import sys
import time
from pathlib import Path

from running import sysfs
from waiting import wait_for

SECONDS = 600
SNOWFLAKED = ["snowflaked", "--config", "/dev/null"]

subprocess.run(["/.vm/bin/insmod", "/snowflake.ko"], check=True)
subprocess.run([*SNOWFLAKED, "init"], check=True, stdout=subprocess.DEVNULL)
daemon = subprocess.Popen(["env", "SNOWFLAKE_DC=1", "SNOWFLAKE_WORKER=4", *SNOWFLAKED, "run"],
                          stderr=subprocess.DEVNULL)
wait_for("a grant", lambda: sysfs("state") == "ready")

# What clock_getcpuclockid() returns. It counts threads that have ended, which /proc does not.
cpu_clock = ~daemon.pid << 3 | 2
before = time.clock_gettime(cpu_clock)
time.sleep(SECONDS)
percent = 100 * (time.clock_gettime(cpu_clock) - before) / SECONDS
status = Path(f"/proc/{daemon.pid}/status").read_text()
megabytes = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6
renewing = sysfs("state") == "ready"
daemon.terminate()

print(f"snowflaked at rest for {SECONDS} s, file store, 10 s window")
print(f"  CPU, at one instruction a nanosecond  {percent:6.3f} %   target: under 0.04")
print(f"  peak resident memory                  {megabytes:6.1f} MB  target: under 14")
sys.exit(0 if renewing and percent < 0.04 and megabytes < 14 else "snowflaked missed a target")
