#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Three guests compete for two slots of a real store under faults, and every id is audited.

Two guests have the module, and one has a shm: file.

FLEET_IDS     so many ids at least, in two rounds of faults or more (default: one round)
FLEET_STORES  the stores to try, with spaces between (default: etcd)
FLEET_SEED    chooses the order of the faults and their victims
"""
import array
import contextlib
import functools
import itertools
import json
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

import servers
import tap
from servers import LOOPBACK
from waiting import wait_for

WANTED_IDS = int(os.environ.get("FLEET_IDS", "0"))
STORES = os.environ.get("FLEET_STORES", "etcd").split()
SEED = int(os.environ.get("FLEET_SEED", "1"))
ROUNDS = 2 if WANTED_IDS else 1
READER = tap.BUILD / "selftests/stores/fleet_reader"
EPOCH_MS = 1288834974657
WINDOW_S = 2
SKEW_S = 2 * WINDOW_S
MAX_AHEAD_MS = 600_000
SLOTS = {32, 33}  # dc 1, workers 0 and 1


def slot_of(id_):
    return id_ >> 12 & 1023


def ms_of(id_):
    return (id_ >> 22) + EPOCH_MS


class Guest:
    def __init__(self, stack, folder, name, server, settings):
        self.name, self.output = name, folder / name
        self.qmp = folder / f"{name}.qmp"
        self.listener = stack.enter_context(socket.create_server((LOOPBACK, 0)))
        port = self.listener.getsockname()[1]
        settings = {**settings, "SNOWFLAKE_HOSTNAME": name}
        self.process = subprocess.Popen(
            [tap.ROOT / "selftests/vm/run", "--memory=512", "--timeout=86400", f"--share={folder}",
             f"--reach={port}", f"--reach={server.port}", f"--qmp={self.qmp}",
             *(f"--env={key}={value}" for key, value in settings.items()), "--",
             "selftests/stores/fleet_host.py", str(port), READER, self.output])
        stack.callback(self.process.wait)
        stack.callback(self.process.terminate)

    def attach(self, stack):
        def accept():
            assert self.process.poll() is None, f"{self.name} did not boot"
            with contextlib.suppress(TimeoutError):
                return self.listener.accept()[0]

        self.listener.settimeout(1)
        link = stack.enter_context(wait_for(f"{self.name} to boot", accept, 600))
        link.settimeout(180)
        self.link = stack.enter_context(link.makefile("rw"))

    def __call__(self, *order):
        print(json.dumps(order), file=self.link, flush=True)
        answer = self.link.readline()
        assert answer, f"{self.name} failed at {order}"
        return json.loads(answer)

    def power_off(self):
        print(json.dumps(["off"]), file=self.link, flush=True)
        assert self.process.wait(180) == 0, f"{self.name} ended badly"

    def set_clock(self, offset=0):
        self("clock", time.time() + offset)

    def monitor(self, command):
        with socket.socket(socket.AF_UNIX) as link, link.makefile("rw") as lines:
            link.settimeout(180)
            link.connect(str(self.qmp))
            for each in "qmp_capabilities", command:
                print(json.dumps({"execute": each}), file=lines, flush=True)
                reply = next(r for r in map(json.loads, lines) if "return" in r or "error" in r)
                assert "return" in reply, reply


class Fleet:
    """Each fault_* method injects one fault, and returns once the fleet has felt it."""

    def __init__(self, server, store, guests, snowflaked):
        self.server, self.store, self.guests, self.snowflaked = server, store, guests, snowflaked
        self.random = random.Random(SEED)
        self.frozen = None
        self.seen = {}
        self.newest, self.holder = {}, {}  # each slot's greatest id, and who issued it
        self.forced = 0
        self.quota = 0
        self.delays = []  # the slot, start and end of each

    def poll(self, busy=None):
        for guest in self.guests:
            if guest is not self.frozen:
                # Spreads the ids over the faults, and keeps a fast machine from filling its disk.
                ids_a_read = 8192 if guest is busy or self.issued() < self.quota else 64
                self.seen[guest] = guest("status", ids_a_read)
                last = self.seen[guest]["last"]
                if last > self.newest.get(slot_of(last), 0):
                    self.newest[slot_of(last)], self.holder[slot_of(last)] = last, guest

    def wait(self, what, condition):
        wait_for(what, lambda: self.poll() or condition(), 300, 0.2)

    def wait_for_ids(self, slot, later_by_ms=0):
        self.poll()
        goal = ms_of(self.newest.get(slot, 0)) + later_by_ms
        self.wait(f"ids from slot {slot}", lambda: ms_of(self.newest.get(slot, 0)) > goal)

    def handed_over(self, slot, victim):
        self.wait(f"another guest to take slot {slot} from {victim.name}",
                  lambda: self.holder[slot] is not victim)
        self.forced += 1

    def hand_to_a_slow_clock(self, slot, victim, end_ms):
        """
        Holds the spare guest's clock among the victim's last ids until it has the slot.
        A fixed offset would be outrun on a loaded machine, and hide a window that overlaps.
        """
        began = time.monotonic()

        def claimed():
            # It creeps, because a slot that ends over a window from now cannot be claimed.
            crept = (time.monotonic() - began) / 20
            for guest in set(self.guests) - set(self.holder.values()):
                guest("clock", end_ms / 1000 - WINDOW_S * 0.6 + crept)
            return self.holder[slot] is not victim or any(
                status["slot"] == slot and status["end_ms"] > end_ms
                for guest, status in self.seen.items() if guest is not victim)

        self.wait(f"a claim of slot {slot}", claimed)
        self.handed_over(slot, victim)

    def fault_restart(self, slot, victim):
        victim("kill")
        victim("start")

    def fault_kill(self, slot, victim):
        victim("kill")
        self.wait("its window to end", lambda: self.seen[victim]["state"] == "expired")
        self.hand_to_a_slow_clock(slot, victim, self.seen[victim]["end_ms"])

    def fault_stop_daemon(self, slot, victim):
        victim("signal", signal.SIGSTOP)
        self.handed_over(slot, victim)
        victim("signal", signal.SIGCONT)

    def fault_freeze_guest(self, slot, victim):
        """Its clock stands still too, so it wakes inside a window that is no longer current."""
        victim.monitor("stop")
        self.frozen = victim
        self.handed_over(slot, victim)
        victim.monitor("cont")
        self.frozen = None
        self.wait("its window to end", lambda: self.seen[victim]["state"] != "ready"
                  or victim in self.holder.values())

    def fault_crash_with_the_clock_set_back(self, slot, victim):
        victim("crash")
        victim.set_clock(-SKEW_S)
        victim("start")
        self.wait_for_ids(slot)

    def fault_release_with_a_fast_clock(self, slot, victim):
        """The successor's clock has yet to pass through what was issued."""
        victim.set_clock(SKEW_S)
        self.wait_for_ids(slot, (SKEW_S + 1) * 1000)
        victim("release")
        self.handed_over(slot, victim)

    def fault_release(self, slot, victim):
        self.wait_for_ids(slot, 1000)
        victim("release")
        self.poll()
        self.hand_to_a_slow_clock(slot, victim, ms_of(self.newest[slot]))

    def recorded(self, slot):
        rows = map(json.loads, self.snowflaked("slots", "--json").splitlines())
        return next(row for row in rows if row["worker"] == slot & 31)

    def lose_and_repair(self, slot):
        key = f"slots/1/{slot & 31}"
        if self.random.random() < 0.5:
            self.server.delete(self.store, key)
        else:
            self.server.write(self.store, key, self.server.read(self.store, key)[:40])
        self.snowflaked("repair", slot & 31)

    def fault_repair_under_a_running_host(self, slot, victim):
        self.lose_and_repair(slot)
        self.wait_for_ids(slot, (WINDOW_S + 1) * 1000)

    def fault_repair_after_a_kill(self, slot, victim):
        """The victim goes on to the end of a window that the store no longer knows."""
        victim("kill")
        self.lose_and_repair(slot)
        self.hand_to_a_slow_clock(slot, victim, self.recorded(slot)["end_ms"])

    def fault_delay(self, slot, victim):
        """A long delay is taken back as far as it will go, and then a short one is kept."""
        for guest in self.guests:
            guest("kill")
        victim("release")
        self.wait("a free slot", lambda: self.recorded(slot)["state"] != "held")
        self.snowflaked("delay", "--floor", "now+1h", slot & 31)
        self.snowflaked("delay", "--undo", "--floor", "now-1h", slot & 31)
        self.poll()
        begin_ms = self.recorded(slot)["end_ms"]
        assert ms_of(self.newest[slot]) < begin_ms < (time.time() + 60) * 1000, begin_ms
        floor_ms = int(time.time() + 2 * WINDOW_S) * 1000
        self.snowflaked("delay", "--floor", floor_ms, slot & 31)
        self.delays.append((slot, begin_ms, floor_ms))
        self.heal()
        self.wait_for_ids(slot)

    def allow_ahead(self, victim, ms):
        victim("max_ahead", ms)
        self.wait("the parameter", lambda: self.seen[victim]["max_ahead_ms"] == ms)

    def without_a_spare(self, slot):
        """Returns the slot's holder, from whom nobody can take it now."""
        for guest in set(self.guests) - set(self.holder.values()):
            guest("kill")
        self.wait_for_ids(slot, 1000 * WINDOW_S)
        return self.holder[slot]

    def wait_for_ids_ahead(self, victim):
        self.poll()
        last = self.seen[victim]["last"]
        self.wait("ids ahead", lambda: self.seen[victim]["ahead"]
                  and self.seen[victim]["last"] > last)

    def fault_steps_and_a_crash_while_ahead(self, slot, victim):
        victim = self.without_a_spare(slot)
        self.allow_ahead(victim, MAX_AHEAD_MS)
        for offset in -300, -400:
            victim.set_clock(offset)
            self.wait_for_ids_ahead(victim)
        self.allow_ahead(victim, 1000)
        assert self.seen[victim]["state"] == "clock_behind", self.seen[victim]
        self.allow_ahead(victim, MAX_AHEAD_MS)
        self.wait_for_ids_ahead(victim)
        victim("crash")
        self.start_others(victim)
        self.hand_to_a_slow_clock(slot, victim, self.recorded(slot)["end_ms"])

    def fault_ahead_to_the_end_of_a_window(self, slot, victim):
        victim = self.without_a_spare(slot)
        self.allow_ahead(victim, MAX_AHEAD_MS)
        victim("kill")
        self.poll()
        end_ms = self.seen[victim]["end_ms"]
        self.wait("ids near the end", lambda: ms_of(self.newest[slot]) > end_ms - 100
                  or victim("read_at", end_ms / 1000 - 0.05, -300))
        victim("clock", end_ms / 1000 - 300)
        wait_for("the end of the window", lambda: self.poll(busy=victim)
                 or self.seen[victim]["state"] == "clock_behind", 300, 0.2)
        assert ms_of(self.seen[victim]["last"]) == end_ms - 1, (self.seen[victim], end_ms)
        self.start_others(victim)
        self.hand_to_a_slow_clock(slot, victim, end_ms)

    def start_others(self, victim):
        for guest in set(self.guests) - {victim}:
            guest("start")

    def outage(self, begin, end):
        begin()
        self.wait("every guest to stop by itself", lambda: all(
            status["state"] in ("expired", "unconfigured") for status in self.seen.values()))
        end()

    def fault_store_crash(self, slot, victim):
        self.outage(self.server.stop, self.server.start)

    def fault_store_pause(self, slot, victim):
        self.outage(self.server.pause, self.server.resume)

    def heal(self):
        for guest in self.guests:
            guest.set_clock()
            guest("start")

    def issued(self):
        return sum(status["issued"] for status in self.seen.values())

    def run(self):
        faults = [name for name in dir(self) if name.startswith("fault_")]
        began, count, queue = time.monotonic(), 0, []
        while count < ROUNDS * len(faults) or self.issued() < WANTED_IDS:
            queue = queue or self.random.sample(faults, len(faults))
            name, count = queue.pop(0), count + 1
            self.quota += WANTED_IDS / (ROUNDS * len(faults) - 3)
            self.heal()
            slot = self.random.choice(sorted(SLOTS))
            self.wait_for_ids(slot)
            victim = self.holder[slot]
            print(f"# {time.monotonic() - began:4.0f} s {self.issued():10} ids;"
                  f" {name[6:]}: {victim.name}", flush=True)
            getattr(self, name)(slot, victim)
        self.heal()
        for slot in SLOTS:
            self.wait_for_ids(slot)
        for guest in self.guests:
            guest("finish")
        self.poll()
        for guest in self.guests:
            guest.power_off()
        return count


class Fleets(unittest.TestCase):
    def snowflaked(self, settings, *args):
        return subprocess.check_output(
            [tap.BUILD / "bin/snowflaked", "--config", "/dev/null", *map(str, args)], text=True,
            env={**settings, "SNOWFLAKE_DEVICE": "/dev/null/none"})

    def count_handovers(self, guests, delays):
        """From the ids alone, which also show a shared millisecond, or one inside a delay."""
        marks = sorted({(slot_of(id_), ms_of(id_), guest.name) for guest in guests for id_ in
                        array.array("Q", guest.output.with_suffix(".marks").read_bytes())})
        self.assertEqual({mark[2] for mark in marks}, {guest.name for guest in guests})
        for slot, start_ms, end_ms in delays:
            self.assertEqual([m for m in marks if m[0] == slot and start_ms <= m[1] < end_ms][:5],
                             [])
        self.assertEqual({mark[0] for mark in marks}, SLOTS)
        changes = [(a, b) for a, b in itertools.pairwise(marks) if a[0] == b[0] and a[2] != b[2]]
        self.assertEqual([(a, b) for a, b in changes if a[1] == b[1]][:5], [])
        return len(changes)

    def audit(self, guests):
        audit = subprocess.run([tap.BUILD / "bin/snowflakectl", "audit", "--encoding=raw", "--json",
                                *(guest.output.with_suffix(".ids") for guest in guests)],
                               stdout=subprocess.PIPE, check=False)
        return json.loads(audit.stdout)

    def keep_logs(self, folder, kind):
        (tap.BUILD / "logs").mkdir(exist_ok=True)
        for log in folder.glob("*.log"):
            shutil.copy(log, tap.BUILD / "logs" / f"fleet-{kind}-{log.name}")

    def try_store(self, kind):
        # Unlike unittest's clean-ups, this runs after an interrupt too.
        with contextlib.ExitStack() as stack:
            self.run_fleet(stack, kind)

    def run_fleet(self, stack, kind):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="snowflake-fleet-")))
        stack.callback(self.keep_logs, folder, kind)
        server = stack.enter_context(servers.SHARED[kind]())
        if isinstance(server, servers.PostgreSQL):
            # Under emulation, a SCRAM login takes longer than a window.
            server.set_password("md5")
        store = server.new_store()
        settings = {"SNOWFLAKE_STORE": server.url(store), "SNOWFLAKE_DC": "1",
                    "SNOWFLAKE_WORKER": "auto", "SNOWFLAKE_WINDOW": f"{WINDOW_S}s",
                    "SNOWFLAKE_STORE_TIMEOUT": "30s"}
        self.snowflaked(settings, "init", "--layout", f"41,5,5,12@{EPOCH_MS}")
        self.snowflaked(settings, "reserve", "2-31")
        on_module = settings | {"SNOWFLAKE_RUN_AS": "nobody"}
        guests = [Guest(stack, folder, name, server, variables) for name, variables in [
            ("module0", on_module), ("module1", on_module),
            ("shm", on_module | {"SNOWFLAKE_DEVICE": "shm:/tmp/ids"})]]
        for guest in guests:
            guest.attach(stack)

        fleet = Fleet(server, store, guests, functools.partial(self.snowflaked, settings))
        faults = fleet.run()
        report = self.audit(guests)
        peak_kb = max(status["peak_kb"] for status in fleet.seen.values())
        print(f"# {kind}: {report['ids']} ids, {report['duplicated_ids']} duplicates,"
              f" {faults} faults, at most {peak_kb} kB in a daemon")
        self.assertEqual((report["duplicated_ids"], report["refused"]), (0, 0))
        self.assertEqual(report["ids"], fleet.issued(), "not every id was collected")
        self.assertGreaterEqual(report["ids"], WANTED_IDS)
        handovers = self.count_handovers(guests, fleet.delays)
        print(f"# {kind}: slots changed hands {handovers} times")
        self.assertGreaterEqual(handovers, fleet.forced)
        self.assertGreaterEqual(fleet.forced, 8 * ROUNDS)
        if not re.search(rb"lib[at]san", (tap.BUILD / "bin/snowflaked").read_bytes()):
            self.assertLess(peak_kb * 1024, 20e6)
        for guest in guests:
            self.assertNotIn(b"hunter2", guest.output.with_suffix(".log").read_bytes())


for store in STORES:
    setattr(Fleets, f"test_{store}", lambda self, kind=store: self.try_store(kind))
signal.signal(signal.SIGTERM, signal.default_int_handler)
tap.main()
