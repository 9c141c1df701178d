# SPDX-License-Identifier: MIT
"""Python's side of ../bench.py."""
import sys
import time
import uuid

import snowflake_device

CALLS = {"baseline": uuid.uuid4, "plain": snowflake_device.next_id,
         "ahead": snowflake_device.Generator(max_age_ms=100).next_id}


def tight(call, count):
    for _ in range(count):
        call()
    return 0


def paced(call, count):
    total = 0
    for _ in range(count):
        time.sleep(0.001)
        start, middle, _, end = (time.monotonic_ns(), time.monotonic_ns(), call(),
                                 time.monotonic_ns())
        total += end - middle - (middle - start)
    return total


for line in sys.stdin:
    pace, name, count = line.split()
    print({"tight": tight, "paced": paced}[pace](CALLS[name], int(count)), flush=True)
