#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""bench.py STAGE [LANGUAGE]...: what one id costs in each package, in a guest with --icount.

A language's program reads lines of "tight|paced baseline|plain|ahead COUNT". For a tight loop we
take the CPU time of its whole process, so sleeping and garbage collection count. For one id a
millisecond it times the calls itself, and answers with the nanoseconds.
"""
import os
import statistics
import subprocess
import sys
import time

# The program, its baseline, the calls in a round, and the targets in a tight loop.
LANGUAGES = {
    "Python": (["/usr/bin/python3", "-B", "bench.py"], "uuid.uuid4()", 4000,
               {"plain": 0.23, "ahead": 0.16}),
    "Go": (["./bench"], "a mutex and time.Since", 100000, {"ahead": 0.8}),
    "Node": (["node", "bench.js"], "@sapphire/snowflake", 40000, {"ahead": 0.8}),
    "Java": (["java", "-cp", ".:snowflake-device.jar", "Bench"], "a synchronized generator",
             1000000, {"ahead": 1}),
}
TITLES = {"ahead": "the package, with max_age_ms 100", "plain": "the package, plain"}
WARM_UPS, ROUNDS, PACED_CALLS = 6, 3, 500
CPUCLOCK_SCHED = 2


def cost(program, pace, name, count):
    clock = ~program.pid << 3 | CPUCLOCK_SCHED
    start = time.clock_gettime_ns(clock)
    print(pace, name, count, file=program.stdin, flush=True)
    timed = float(program.stdout.readline())
    return (timed if pace == "paced" else time.clock_gettime_ns(clock) - start) / count


def measure(program, name, count):
    if name == "plain":
        count = min(count, 40000)
    # A JIT compiler must have seen a batch grow old, or that would undo its work.
    cost(program, "paced", name, PACED_CALLS)
    rounds = [cost(program, "tight", name, count) for _ in range(WARM_UPS + ROUNDS)]
    paced = [cost(program, "paced", name, PACED_CALLS) for _ in range(ROUNDS)]
    return statistics.median(rounds[WARM_UPS:]), statistics.median(paced)


def report(title, baseline, costs, targets):
    print(f"\n{title}\n  {baseline:52} {costs['baseline']:10.2f} instructions")
    met = True
    for name, row in TITLES.items():
        ratio, verdict = costs[name] / costs["baseline"], ""
        if name in targets:
            met &= ratio <= targets[name]
            verdict = f"at most {targets[name]}: {'ok' if ratio <= targets[name] else 'MISSED'}"
        print(f"  {row:52} {costs[name]:10.2f} instructions")
        print(f"  {'against the baseline':52} {ratio:10.2f} {'x':13} {verdict}".rstrip())
    return met


def main(stage, *chosen):
    assert "SNOWFLAKE_GUEST" in os.environ, "run this with make bench-clients"
    subprocess.run(["insmod", "/snowflake.ko", "dc=1", "worker=4"], check=True)
    met = True
    for language in chosen or LANGUAGES:
        command, baseline, count, targets = LANGUAGES[language]
        with subprocess.Popen(command, cwd=stage, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              text=True) as program:
            costs = {name: measure(program, name, count) for name in ("baseline", *TITLES)}
        tight, paced = ({name: pair[i] for name, pair in costs.items()} for i in (0, 1))
        met &= report(f"{language}, a tight loop in the default layout", baseline, tight, targets)
        report(f"{language}, one id a millisecond", baseline, paced, {})
    return not met


sys.exit(main(*sys.argv[1:]))
