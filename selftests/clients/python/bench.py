# SPDX-License-Identifier: MIT
"""Python's side of ../bench/programs.py."""
import sys
import uuid
from itertools import repeat
from time import perf_counter_ns, sleep

import snowflake_device
from snowflake import SnowflakeGenerator

peer_ids = SnowflakeGenerator(36, epoch=1288834974657)


def peer(calls):
    for _ in calls:
        next(peer_ids)


def uuid7(calls):
    for _ in calls:
        uuid.uuid7()


def ours(calls):
    for _ in calls:
        snowflake_device.next_id()


def timed(loop, count):
    calls = repeat(None, count)
    start = perf_counter_ns()
    loop(calls)
    return perf_counter_ns() - start


def sample(loop, count, pause_ms):
    if pause_ms:
        sleep(pause_ms / 1000)
        timed(loop, 0)
    return timed(loop, count) - timed(loop, 0)


for line in sys.stdin:
    kind, *numbers = line.split()
    loop = {"peer": peer, "uuid7": uuid7, "ours": ours}[kind]
    samples, count, pause_ms = map(int, numbers)
    print(*[sample(loop, count, pause_ms) for _ in range(samples)], flush=True)
