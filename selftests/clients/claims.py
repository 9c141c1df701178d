#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""local's folder, in a sandbox. ../library/upheaval.py does worse to it, at random."""
import contextlib
import functools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import fetched
import tap
from drivers import FAKETIME, LANGUAGES, PATIENT, Driver, in_each_language, now_ms, shared

sys.path.append(str(tap.ROOT / "selftests/library"))
import sandbox  # noqa: E402

CLAIMS = sandbox.LOCAL / "claims-1"
HOUR = 3600
# The packages have one slot between them, and use its whole sequence.
ONE_SLOT = {"device": "local", "layout": "41,1,1@2024-01-01", **PATIENT}
WARNING = ("snowflake: SNOWFLAKE_DEVICE=local is for development, but {}; its ids can equal those "
           "of other hosts, containers and users\n")


def this_hour():
    """Waits out the last seconds of an hour."""
    if (left := HOUR - time.time() % HOUR) < 30:
        time.sleep(left)
    return int(time.time()) // HOUR


def backdate(path, seconds):
    os.utime(path, (time.time() - seconds,) * 2)


class Sandboxed:
    def setUp(self):
        sandbox.Case.setUp(self)

    def local(self, ids=None, **options):
        return (ids or self.ids).open(device="local", **{**PATIENT, **options})


@in_each_language
class Folder(Sandboxed):
    def test_a_claim_is_as_the_contract_says(self):
        decoded = self.ids.decode(self.local().next()[0])
        second = decoded["unix_ms"] // 1000
        self.assertRegex((CLAIMS / f"{second // HOUR}/{second}-{decoded['node']}").read_text(),
                         r"\A[0-9a-f]{16}\Z")

    def test_a_holder_stops_before_its_successor_starts(self):
        successor = self.enterContext(Driver(self.language))
        successor.open(**ONE_SLOT).decode(0)
        for step in shutil.rmtree, lambda folder: folder.rename(self.top / "moved"):
            # From the start of a second, so that the lost claim has most of it to run.
            time.sleep(-time.time() % 1)
            first = self.ids.open(**ONE_SLOT).next()
            step(sandbox.LOCAL)
            second = successor.open(**ONE_SLOT).next()
            for ids in self.ids, successor:
                ids.send("take", 100)
            first += self.ids.numbers()[0]
            self.assertDistinct([first, second + successor.numbers()[0]], 202)
            shutil.rmtree(sandbox.LOCAL)

    def test_so_does_one_that_takes_too_few_ids_to_wait(self):
        """Its calls may go by a package's quick path."""
        successor = self.enterContext(Driver(self.language))
        successor.open(**ONE_SLOT).decode(0)
        time.sleep(-time.time() % 1)
        self.ids.open(**ONE_SLOT).next()
        shutil.rmtree(sandbox.LOCAL)
        taken = successor.next() + self.ids.next()
        self.assertEqual(len({(value >> 2) // 1000 for value in taken}), 2, "both had one second")

    def test_only_a_later_sweep_closes_an_hour(self):
        hour = this_hour()
        self.local().next()
        (mark := CLAIMS / f"{hour}.swept").touch()
        backdate(mark, 24 * HOUR)
        self.assertRises(self.local().next(), 1)
        backdate(mark, -2 * HOUR)
        self.assertTrue(0 < self.assertRefuses("clock_behind", self.local().next) <= HOUR * 1000)

    def test_a_sweep_spares_what_is_recent_or_from_a_faked_clock(self):
        hour = this_hour()
        sandbox.LOCAL.mkdir(0o700)
        for offset, age in (-3, 3 * HOUR), (-1, 60), (24, 3 * HOUR), (-9000, 3 * HOUR):
            (folder := CLAIMS / str(hour + offset)).mkdir(parents=True)
            (folder / "1-1").touch()
            backdate(folder, age)
        self.local().next()
        self.assertEqual(set(os.listdir(CLAIMS)), {f"{hour - 3}.swept", *(
            str(hour + offset) for offset in (0, -1, 24, -9000))})

    def test_the_warning(self):
        def stderr(**env):
            with tempfile.TemporaryFile("w+") as file:
                with Driver(self.language, stderr=file, **env) as ids:
                    self.assertEqual(len({self.local(ids).next()[0] for _ in range(2)}), 2)
                file.seek(0)
                return file.read()

        sandbox.run("mount", "-t", "tmpfs", "tmpfs", "/run")
        self.addCleanup(sandbox.run, "umount", "/run")
        self.assertEqual(stderr(KUBERNETES_SERVICE_HOST=""), "")
        self.assertEqual(stderr(KUBERNETES_SERVICE_HOST="127.0.0.1"),
                         WARNING.format("this is a Kubernetes pod"))
        for sign in "/run/snowflaked", "/run/snowflake/ids":
            os.makedirs(sign)
            self.assertEqual(stderr(KUBERNETES_SERVICE_HOST="127.0.0.1"),
                             WARNING.format("this host runs snowflaked"))
            os.rmdir(sign)


class Faketime(Sandboxed):
    def faked(self, when):
        return Driver(self.language, FAKETIME=when, **FAKETIME)

    def test_neither_a_test_nor_others_are_refused_after_a_sweep(self):
        for when in "+1d", "@2025-06-01 12:00:00":
            hour, taken = this_hour(), []
            for _ in range(2):
                with self.faked(when) as ids:
                    taken += self.local(ids).take(10)
                for folder in CLAIMS.iterdir():
                    backdate(folder, 2 * HOUR)
                shutil.rmtree(CLAIMS / str(hour), ignore_errors=True)
                self.assertRises(self.local().next(), 1)
                self.assertEqual(list(CLAIMS.glob("*.swept")), [])
            self.assertEqual(len(set(taken)), 20)
            self.assertGreater(abs(self.ids.decode(taken[0])["unix_ms"] - now_ms()), 80000000)
            shutil.rmtree(sandbox.LOCAL)

    def test_a_clock_that_stands_still_hangs_no_call(self):
        with self.faked("2025-06-01 12:00:00") as ids:
            self.assertRises(self.local(ids, timeout_ms=2000).take(4096), 4096)
            self.assertRefuses("busy", ids.next)


# Go reads the clock without libc.
in_each_language(Faketime, [language for language in LANGUAGES if language != "Go"])


@functools.cache
def released_stage(commit):
    """That release's drivers, on its packages."""
    tree, stage = fetched.released(commit), tap.BUILD / f"selftests/clients/stage-{commit}"
    if not (stage / "done").exists():
        shutil.rmtree(stage, ignore_errors=True)
        (stage / "node_modules").mkdir(parents=True)
        subprocess.run(["sh", "-ec", """
            packages=$0/userspace/clients drivers=$0/selftests/clients
            cp -R "$packages/python/snowflake_device" "$drivers"/*/driver.[pj][ys] .
            cp -R "$packages/node" node_modules/snowflake-device
            find "$packages/java/src/main" "$drivers/java/Driver.java" -name '*.java' -print0 |
                xargs -0 javac -J-XX:TieredStopAtLevel=1 -d .
            stage=$PWD; cd "$drivers/go/driver"
            GOCACHE=${SNOWFLAKE_CACHE:-$stage}/go GOPROXY=off go build -buildvcs=false -o "$stage"
            touch "$stage/done"
            """, tree], cwd=stage, check=True)
    return stage


class Released(sandbox.Case):
    def test_released_packages_and_new_ones_share_the_slots(self):
        def run(ids):
            return [ids.open(device="local", layout="41,4,1@2024-01-01", **PATIENT).take(200)
                    for _ in range(4)]

        folder = released_stage("b0cbeef")
        with contextlib.ExitStack() as stack, ThreadPoolExecutor(2 * len(LANGUAGES)) as pool:
            drivers = [shared(language) for language in LANGUAGES] + [
                stack.enter_context(Driver(language, folder=folder)) for language in LANGUAGES]
            for ids in drivers:
                ids.open().decode(0)
            self.assertDistinct([ids for lists in pool.map(run, drivers) for ids in lists],
                                len(drivers) * 800)


sandbox.main()
