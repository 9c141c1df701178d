#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""module.py [LANGUAGE]...: what one id from the module costs, in a guest with --icount.

For a loop we take the CPU time of the whole process, so sleeping and garbage collection count.
"""
import statistics
import subprocess
import sys
import time

import report
from drivers import IN_GUEST
from programs import PEERS, chosen, program, sample

# The calls in a round, and the most that a plain call and one that reads ahead may cost in a loop.
LANGUAGES = {"Python": (4000, 0.8, 0.55), "Go": (100000, 7, 0.85), "Node": (40000, 2.5, 0.45),
             "Java": (1000000, 14, 1.15)}
WARM_UPS, ROUNDS, PACED_CALLS = 6, 3, 500
CPUCLOCK_SCHED = 2


def in_a_loop(process, kind, calls):
    clock = ~process.pid << 3 | CPUCLOCK_SCHED
    start = time.clock_gettime_ns(clock)
    sample(process, kind, 10, calls // 10)
    return (time.clock_gettime_ns(clock) - start) / calls


def measure(process, kind, calls):
    # A JIT compiler must have seen a batch grow old, or that would undo its work.
    sample(process, kind, PACED_CALLS, 1, 1)
    sample(process, kind, calls // 100, 100)
    rounds = [in_a_loop(process, kind, calls) for _ in range(WARM_UPS + ROUNDS)]
    paced = sample(process, kind, PACED_CALLS * ROUNDS, 1, 1)
    return statistics.median(rounds[WARM_UPS:]), statistics.median(paced)


def main():
    assert IN_GUEST, "run this with make bench-clients"
    subprocess.run(["insmod", "/snowflake.ko", "dc=1", "worker=4"], check=True)
    for language in chosen(sys.argv):
        calls, *targets = LANGUAGES[language]
        with program(language) as process:
            plain = measure(process, "ours", min(calls, 40000))
        with program(language, SNOWFLAKE_MAX_AGE_MS="100") as process:
            peer, ahead = measure(process, "peer", calls), measure(process, "ours", calls)
        for i, pace in enumerate(("a loop", "the median call at one a millisecond")):
            report.heading(f"{language} on the module, {pace}")
            report.row(f"the peer, {PEERS[language]}", peer[i], "instructions")
            for name, costs, target in zip(("plain", "with max_age_ms 100"), (plain, ahead),
                                           targets):
                report.row(f"the package, {name}", costs[i], "instructions")
                report.row("against the peer", costs[i] / peer[i], "x", None if i else target)
    return bool(report.missed)


sys.exit(main())
