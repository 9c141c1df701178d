# SPDX-License-Identifier: MIT
"""The median call of each package, beside its peer and UUIDv7 in the same process."""
import contextlib
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import report
from endpoints import Replica
from programs import PEERS, program, sample

KINDS = "peer", "uuid7", "ours"
# Each is the rounds, and then each kind's samples in a round, their calls and their pause.
LOOP = 9, 400, 50, 0
SLOW_LOOP = 3, 20, 10, 0
EACH_MS = 10, 100, 1, 1
# The three kinds take turns, so each has a call every 100 ms.
TEN_A_SECOND = 150, 1, 1, 33


def medians(process, rounds, *shape):
    times = {kind: [] for kind in KINDS}
    for turn in range(rounds):
        for kind in KINDS[turn % 3:] + KINDS[:turn % 3] if shape[0] > 1 else KINDS:
            times[kind] += sample(process, kind, *shape)
    return {kind: median(times[kind]) for kind in KINDS}


def warmed(stack, language, loop, **env):
    process = stack.enter_context(program(language, **env))
    for _ in range(2):
        medians(process, 1, *EACH_MS[1:])
        medians(process, *loop)
    return process


def rate(process):
    """Ids a second, waits included, from a start with no burst in hand."""
    time.sleep(0.4)
    calls = 0
    start = time.monotonic()
    while (seconds := time.monotonic() - start) < 1.5:
        calls += 100 * len(sample(process, "ours", 1000, 100))
    return calls / seconds


def loans(languages):
    with contextlib.ExitStack() as stack:
        device = "loan+" + stack.enter_context(Replica(1)).url
        processes, rates, results = {}, {}, {}
        for language in languages:
            processes[language] = process = warmed(stack, language, LOOP, SNOWFLAKE_DEVICE=device)
            results[language] = {"in a loop": medians(process, *LOOP)}
            rates[language] = rate(process)
            time.sleep(0.4)
            results[language]["at 1,000 a second"] = medians(process, *EACH_MS)
        with ThreadPoolExecutor() as pool:
            slow = pool.map(lambda each: medians(each, *TEN_A_SECOND), processes.values())
        for language, times in zip(languages, slow):
            results[language]["at 10 a second"] = times
    for language in languages:
        report.heading(f"{language} with loans, the median call; the peer is {PEERS[language]}")
        for pace, times in results[language].items():
            report.row(pace, times["ours"], "ns")
            report.row(f"  against the peer's {times['peer']:.0f} ns",
                       times["ours"] / times["peer"], "x", at_most=1.2)
            report.row(f"  against UUIDv7's {times['uuid7']:.0f} ns",
                       times["ours"] / times["uuid7"], "x", at_most=1)
        report.row("one process in a loop", rates[language] / 1e6, "M ids/s",
                   at_least=1 if language in ("Go", "Java") else None)


def others(languages):
    """These have no targets. They are for choosing a source."""
    with Replica(1) as replica:
        sources = {"local": ("local", 0, LOOP), "http": (replica.url, 0, SLOW_LOOP),
                   "http, max_age_ms 100": (replica.url, 100, LOOP)}
        for language in languages:
            report.heading(f"{language} without loans, the median call against the peer")
            for name, (device, max_age_ms, loop) in sources.items():
                with contextlib.ExitStack() as stack:
                    process = warmed(stack, language, loop, SNOWFLAKE_DEVICE=device,
                                     SNOWFLAKE_MAX_AGE_MS=str(max_age_ms))
                    for pace, shape in ("in a loop", loop), ("each ms", (2, *EACH_MS[1:])):
                        times = medians(process, *shape)
                        report.row(f"{name}, {pace}: {times['ours']:.0f} ns",
                                   times["ours"] / times["peer"], "x")
