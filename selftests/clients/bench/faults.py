# SPDX-License-Identifier: MIT
"""What a caller feels when the service is far away, down or half broken."""
import contextlib
import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import report
from drivers import Driver, Unavailable
from endpoints import FAULTS, Replica, haproxy
from network import Network

# Under the wait for a second attempt, and over the target: a second round trip is a miss.
ROUND_TRIP = 0.025
QUIET_TAKERS = 3
new_slots = itertools.count(64)


def drivers_of(languages):
    return [*languages, *["NodeAsync"] * ("Node" in languages)]


def replace(replica):
    """At the same address, with a new file and slot, as a new pod would be."""
    replica.process.kill()
    replica.process.wait()
    replica.env["SNOWFLAKE_DEVICE"] += "+"
    dc, worker = divmod(next(new_slots), 32)
    replica.ctl("set", "--dc", dc, "--worker", worker)
    replica.start(replica.port)


def timed(ids, *command):
    """The call's milliseconds, and whether it failed."""
    start, failed = time.monotonic(), False
    try:
        ids.ask(*command)
    except Unavailable:
        failed = True
    return (time.monotonic() - start) * 1000, failed


def steady(ids, until):
    """Takes 1,000 ids a second."""
    calls = []
    while (now := time.monotonic()) < until:
        calls.append(timed(ids, "next", 10))
        time.sleep(max(now + 0.01 - time.monotonic(), 0))
    return calls


def summarize(what, calls, at_most):
    report.row(f"{what}: errors in {len(calls)} calls", sum(failed for _, failed in calls), "",
               at_most=0)
    report.row("  the longest call", max(calls)[0], "ms", at_most=at_most)


def minute(languages):
    """An outage and a quiet minute, side by side because each lasts as long as a loan."""
    names = drivers_of(languages)
    with contextlib.ExitStack() as stack:
        enter = stack.enter_context
        far = enter(Network(enter(Replica(0)).url, ROUND_TRIP))
        quiet = {(name, device): [enter(Driver(name, SNOWFLAKE_DEVICE=device))
                                  for _ in range(QUIET_TAKERS)]
                 for name in names for device in (far.url, "loan+" + far.url)}
        for ids in itertools.chain(*quiet.values()):
            ids.take(1000)
        replicas = [enter(Replica(worker)) for worker in (1, 2)]
        device = "loan+" + ",".join(each.url for each in replicas)
        busy = [enter(Driver(name, SNOWFLAKE_DEVICE=device)) for name in names]
        # First let them all start, so that their loans begin together.
        for count, ids in itertools.product((0, 1), busy):
            ids.take(count)
        with ThreadPoolExecutor(len(busy)) as pool:
            calls = pool.map(steady, busy, itertools.repeat(time.monotonic() + 63))
            # The worst time: just before the first renewal.
            for seconds, step in (28, FAULTS["killed"]), (20, replace):
                time.sleep(seconds)
                for replica in replicas:
                    step(replica)
        report.heading("With loans, at 1,000 ids a second, while every replica is down for 20 s")
        for name, each in zip(names, calls):
            summarize(name, each, None)
        report.heading("With loans, take(1000) after a quiet minute, less one plain request")
        for name in names:
            plain, borrowed = ([timed(ids, "take", 1000) for ids in quiet[name, device]]
                               for device in (far.url, "loan+" + far.url))
            assert not any(failed for _, failed in plain + borrowed), name
            report.row(f"{name}, where the request takes {median(plain)[0]:.0f} ms",
                       median(borrowed)[0] - median(plain)[0], "ms", at_most=10)


def through_faults(drivers, device, replicas, networks, calls):
    """Each fault strikes each replica in turn, so at least once the one that a client prefers."""
    def ask():
        # Until the last burst has ended. With no new one, 4,000 ids would take a second.
        time.sleep(0.35)
        for name, ids in drivers.items():
            calls[name] += timed(ids, "take", 4000), timed(ids, "next", 1)

    for fault, replica in itertools.product(FAULTS.values(), replicas):
        fault(replica)
        ask()
        # Then as a process that has just started, and holds no loan.
        for name, ids in drivers.items():
            ids.open(device=device)
            calls[name].append(timed(ids, "next", 1))
        replace(replica)
    for _ in range(2):
        for network in networks:
            network.forget()
        ask()


def failover(languages):
    with contextlib.ExitStack() as stack:
        enter = stack.enter_context
        replicas = [enter(Replica(worker)) for worker in (1, 2)]
        ways = {"by list": [each.url for each in replicas],
                "behind HAProxy": [enter(haproxy(replicas))]}
        drivers = {name: enter(Driver(name)) for name in drivers_of(languages)}
        for way, scheme in itertools.product(ways, ("loan+", "")):
            networks = [enter(Network(url)) for url in ways[way]]
            device = scheme + ",".join(each.url for each in networks)
            for ids in drivers.values():
                ids.open(device=device).next()
            calls = {name: [] for name in drivers}
            through_faults(drivers, device, replicas, networks, calls)
            report.heading(f"Two replicas {way}, with{'' if scheme else 'out'} loans: one is "
                           "killed, stopped or refusing, or idle connections die")
            for name in drivers:
                summarize(name, calls[name], 500)
