#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""What only the Python package meets: forks, greenlets, signal handlers and fake clocks."""
import subprocess
import tempfile
import textwrap

import fetched
import tap
from drivers import ENV, EPOCH_MS, FAKETIME, HANG_S, STAGE, Case
from endpoints import Lender

# write() is one system call, so that processes can share the output.
PRELUDE = """
import os, sys, time, snowflake_device
from snowflake_device import Unavailable, bounds, decode, next_id, take, testing
def write(*ids): os.write(1, b"".join(b"%d " % each for each in ids))
"""


def run(code, python="/usr/bin/python3", before=(), **env):
    env = {**ENV, "SNOWFLAKE_DEVICE": "local", "SNOWFLAKE_TIMEOUT_MS": "120000", **env}
    return subprocess.check_output(
        [*before, python, "-B", "-W", "ignore", "-c", PRELUDE + textwrap.dedent(code)],
        cwd=STAGE, env=env, text=True, timeout=HANG_S).split()


class EachSource(Case):
    def check(self, code, count, narrow=False, **options):
        """Runs it on each source that keeps ids in the process. No id may come twice.

        A @narrow source gives so few ids in a millisecond that calls sleep.
        """
        change = {}
        if narrow:
            options["SNOWFLAKE_LAYOUT"] = f"41,5,5,1@{EPOCH_MS}"
            change = {"seq_bits": 1, "first_seq": 1, "width": 1}
        with Lender(lambda _: change) as lender:
            for env in ({}, {"SNOWFLAKE_MAX_AGE_MS": "60000"}, {"SNOWFLAKE_DEVICE": lender.device}):
                with self.subTest(env):
                    ids = run(code, **env, **options)
                    self.assertEqual((len(ids), len(set(ids))), (count, count))


class Forks(EachSource):
    def test_children_share_nothing_with_their_parent(self):
        # libc's fork() runs none of Python's hooks, as in a server that forks from C.
        for fork in "os.fork", "ctypes.PyDLL(None).fork":
            self.check(f"""
                import ctypes, threading
                take(500), next_id()
                while threading.active_count() > 1: time.sleep(0.01)
                {fork}(), {fork}()
                for _ in range(1000): write(next_id())""", 4000)

    def test_another_thread_is_in_a_call(self):
        self.check("""
            import threading
            threading.Thread(target=take, args=[10**6], daemon=True).start()
            time.sleep(0.1)
            os.wait() if os.fork() else write(next_id())""", 1, narrow=True)

    def test_another_thread_is_importing_what_its_first_call_needs(self):
        with tempfile.NamedTemporaryFile("w") as token:
            print("secret", file=token, flush=True)
            self.check("""
                import signal, threading
                importing, parent = threading.Event(), os.getpid()
                def linger(event, args):
                    if event == "exec" and os.getpid() == parent:
                        importing.set(), time.sleep(0.01)
                sys.addaudithook(linger)
                (first := threading.Thread(target=lambda: write(next_id()))).start()
                while first.is_alive():
                    if importing.wait(0.01):
                        if not (child := os.fork()):
                            signal.alarm(60), next_id(), os._exit(0)
                        importing.clear()
                        assert os.waitpid(child, 0)[1] == 0""", 1, SNOWFLAKE_TOKEN_FILE=token.name)

    def test_a_greenlet_sleeps_in_a_call(self):
        self.check("""
            from gevent import monkey; monkey.patch_all()
            import gevent
            calls = [gevent.spawn(take, 100) for _ in range(2)]
            gevent.sleep(0.02)
            assert not calls[1].dead
            child = os.fork()
            for call in calls: write(*call.get())
            if child: os.waitpid(child, 0)""", 400, narrow=True)

    def test_pid_1_has_a_child_with_pid_1(self):
        unshare = ["unshare", "--map-current-user", "--keep-caps", "--pid", "--fork"]
        if subprocess.run([*unshare, "true"]).returncode:
            self.skipTest("optional: it needs user namespaces")
        # The parent can start no thread after unshare(), and so asks for loans in its calls.
        for fork in "os.fork", "libc.fork":
            self.check(f"""
                import ctypes, threading
                libc = ctypes.PyDLL(None)
                take(500), next_id()
                while threading.active_count() > 1: time.sleep(0.01)
                assert libc.unshare(0x20000000) == 0
                child = {fork}()
                assert os.getpid() == 1
                for _ in range(1000): write(next_id())
                if child: os.wait()""", 2000, before=unshare)


class Threads(EachSource):
    def test_single_ids_beside_a_call_for_many(self):
        self.check("""
            from concurrent.futures import ThreadPoolExecutor
            def mix(turn):
                return [x for _ in range(40) for x in (take(5) if turn % 2 else
                                                       [time.sleep(0.001) or next_id()])]
            with ThreadPoolExecutor(4) as pool:
                for ids in pool.map(mix, range(4)): write(*ids)""", 480, narrow=True)


class Signals(EachSource):
    def test_a_handler_gets_an_id_or_an_error(self):
        self.check("""
            import signal
            ids, calls = [], []
            def handle(*_):
                calls.append(None)
                try: ids.append(next_id())
                except Unavailable as error: assert error.state == "busy"
                signal.setitimer(signal.ITIMER_REAL, 0.0003)
            signal.signal(signal.SIGALRM, handle)
            handle()
            while len(calls) < 500:
                ids.extend([next_id() for _ in range(100)] + take(3))
            signal.signal(signal.SIGALRM, signal.SIG_IGN)
            assert len(set(ids)) == len(ids)
            write(*ids[-100:])""", 100)

    def test_an_interrupt_anywhere_in_a_call_does_no_harm(self):
        """It comes at each line in turn."""
        self.check("""
            def interrupt_at(count):
                def trace(frame, event, _):
                    nonlocal count
                    if frame.f_code.co_filename.endswith(("_spender.py", "_lane.py", "_ahead.py")):
                        if (count := count - 1) == 0: raise KeyboardInterrupt
                        return trace
                return trace
            ids, sys.unraisablehook = take(1), id  # Some come as a generator is freed.
            for count in range(1, 301):
                time.sleep(count % 2 / 1000)
                try:
                    sys.settrace(interrupt_at(count // 2))
                    for call in lambda: [next_id()], lambda: take(2), lambda: [next_id()]:
                        ids += call()
                except KeyboardInterrupt: pass
                sys.settrace(None)
                ids.append(next_id())
            assert ids == sorted(set(ids))
            write(*ids[-100:])""", 100)


class Clocks(EachSource):
    TRAVELS = {"time_machine": "lambda to: time_machine.travel(to, tick=False)",
               "freezegun": "freezegun.freeze_time"}

    def travel(self, library, early):
        """Code that defines travel(), after the package has been used or before it is imported."""
        return f"""
            from datetime import datetime, timezone
            {"" if early else "next_id()"}
            import {library}
            travel, real = {self.TRAVELS[library]}, time.time()
            dates = [datetime(year, 3, 1, tzinfo=timezone.utc) for year in (2060, 2020, 2060)]
            if {early}:
                with travel(dates[0]):
                    for name in [*sys.modules]:
                        if name.startswith("snowflake_device"): del sys.modules[name]
                    from snowflake_device import bounds, decode, next_id, take, testing"""

    def setUp(self):
        self.python = fetched.conda("python=3.13", "time-machine", "freezegun") / "bin/python"

    def test_real_sources_keep_the_real_clock(self):
        for library in self.TRAVELS:
            for early in False, True:
                self.check(self.travel(library, early) + """
            ids = []
            for date in dates:
                with travel(date): ids += [next_id(), *take(5000), next_id()]
                ids.append(next_id())
            assert ids == sorted(set(ids))
            assert real - 61 < decode(ids[0]).unix_ms / 1000 <= decode(ids[-1]).unix_ms / 1000
            assert decode(ids[-1]).unix_ms <= time.time() * 1000
            write(*ids[-9:])""", 9, python=self.python)

    def test_the_fake_follows_the_tests_clock(self):
        for library in self.TRAVELS:
            ids = run(self.travel(library, True) + """
            from concurrent.futures import ThreadPoolExecutor
            for date in dates:
                with testing.fake(), travel(date), ThreadPoolExecutor() as pool:
                    ids = [next_id(), *take(5000), pool.submit(next_id).result()]
                    for low, high in bounds(date.date(), date.date()), bounds(date, date):
                        assert low <= min(ids) < max(ids) <= high
                    write(*ids)""", self.python, SNOWFLAKE_DEVICE="/nonexistent")
            self.assertEqual(len(set(ids)), 15006)


class Faketime(Case):
    def test_a_wait_ends_though_both_clocks_stand_still(self):
        self.assertEqual(run("""
            try: take(5000)
            except Unavailable as error: print(error.state)""", **FAKETIME | {
            "FAKETIME": "2025-06-01 12:00:00", "FAKETIME_DONT_FAKE_MONOTONIC": "0",
            "SNOWFLAKE_TIMEOUT_MS": "50"}), ["busy"])


tap.main()
