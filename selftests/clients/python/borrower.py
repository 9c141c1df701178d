# SPDX-License-Identifier: MIT
"""Python's borrower in the soak test. ../../stores/soak.h says what it does. It also forks."""
import os
import random
import struct
import sys
import time

import snowflake_device

SOURCE, MOST, PAUSE_MS = map(int, sys.argv[1:])


def report(ids):
    starts = [0, *(at for at in range(1, len(ids)) if ids[at] != ids[at - 1] + 1)]
    for start, end in zip(starts, [*starts[1:], len(ids)]):
        os.write(1, struct.pack("QII", ids[start], end - start, SOURCE))


def work(calls):
    for _ in range(calls):
        try:
            report([snowflake_device.next_id()] if random.randrange(2)
                   else snowflake_device.take(random.randint(1, MOST)))
        except snowflake_device.Unavailable:
            time.sleep(0.05)
        time.sleep(PAUSE_MS / 1000)


while True:
    work(5)
    child = os.fork()
    work(10)
    if not child:
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
