#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Each package's generator, on local. device.py has the cases that need a clock of their own."""
import os
import subprocess
import tempfile
import threading
import time

import tap
from drivers import (CLOSE_IS_FINAL, CTL, ENV, EPOCH_MS, LANGUAGES, PATIENT, Case, Config, Driver,
                     in_each_language, now_ms, shared)


@in_each_language
class Local:
    def test_the_variable_names_the_source(self):
        with Driver(self.language, SNOWFLAKE_DEVICE="local") as ids:
            start = now_ms()
            taken = ids.next(3) + ids.take(10000) + ids.take(0) + ids.next(3)
        self.assertRises(taken, 10006)
        self.assertTrue(start <= (taken[0] >> 22) + EPOCH_MS)
        self.assertTrue((taken[-1] >> 22) + EPOCH_MS <= now_ms())

    def test_a_custom_layout(self):
        self.ids.open(device="local", layout="43,9,3@2024-01-01")
        start = now_ms()
        taken = self.ids.take(100)
        self.assertRises(taken, 100)
        self.assertTrue(start <= (taken[0] >> 12) + 1704067200000 < now_ms())
        self.assertGreaterEqual(len({value >> 12 for value in taken}), 13)

    def test_layouts_that_it_cannot_serve(self):
        for layout in "discord", "sonyflake", "seata", "48,15@0", "time:41,seq:12,host:10@0":
            self.assertBadConfig("local needs a layout", device="local", layout=layout)
        for layout in "30,10,12@2020-01-01", "41,10,12@2999-01-01":
            self.assertRefuses("out_of_range", self.ids.open(device="local", layout=layout).next)

    def test_threads(self):
        for max_age_ms in 0, 1, 1000:
            self.ids.open(device="local", max_age_ms=max_age_ms)
            self.assertDistinct(self.ids.lists("threads", 8, 2000), 16000)

    def test_next_and_take_share_the_batch(self):
        self.ids.open(device="local", max_age_ms=60000)
        taken = [x for n in range(60) for x in self.ids.next(n % 4) + self.ids.take(n)]
        self.assertRises(taken, 90 + 1770)

    def test_no_id_is_older_than_max_age(self):
        self.ids.open(device="local", max_age_ms=20)
        for pause in 0, 0.01, 0.025, 0.025:
            self.ids.next(300)
            time.sleep(pause)
            start = now_ms()
            self.assertGreaterEqual((self.ids.next()[0] >> 22) + EPOCH_MS, start - 21)

    def test_a_test_can_make_it_refuse(self):
        for max_age_ms in 0, 60000:
            before = self.ids.open(device="local", max_age_ms=max_age_ms).next(10)
            self.ids.ask("refuse", "expired", 2500)
            self.assertEqual(self.assertRefuses("expired", self.ids.next), 2500)
            self.assertRefuses("expired", lambda: self.ids.take(2))
            self.ids.ask("restore")
            self.assertRises(before + self.ids.next(), 11)

    def test_a_missing_device_is_found_on_first_use(self):
        self.ids.open(device="/nonexistent")
        self.assertEqual(self.assertRefuses("no_device", self.ids.next), 0)

    def test_other_files_give_no_ids(self):
        with tempfile.TemporaryDirectory() as folder:
            os.mkfifo(f"{folder}/fifo")
            for path in "/dev/zero", "/dev/urandom", __file__, folder, f"{folder}/fifo":
                self.assertBadConfig("is not the binary snowflake device|needs /sys", device=path)

    def test_bad_settings(self):
        self.assertBadConfig("only libsnowflake reads shm:", device="shm:/run/ids")
        for value in -1, 60001:
            self.assertBadConfig("from 0 to 60000", device="local", max_age_ms=value)
        self.assertBadConfig("from 1 to", device="local", timeout_ms=0)


@in_each_language
class Closing:
    def test_ids_increase_across_close(self):
        for max_age_ms in 0, 60000:
            self.ids.open(device="local", max_age_ms=max_age_ms, **PATIENT)
            if self.language in CLOSE_IS_FINAL:
                self.ids.next(20)
                self.ids.ask("close")
                self.assertRaisesRegex(Config, "is closed", self.ids.next)
                continue
            taken = []
            for _ in range(50):
                taken += self.ids.next(2)
                self.ids.ask("close")
            self.assertRises(taken, 100)


class AllAtOnce(Case):
    def race(self, layout, count, rounds):
        """Every package and libsnowflake, with a new generator and so a new claim each round."""
        lists = []

        def package(ids):
            for turn in range(rounds):
                ids.open(**PATIENT, device="local", layout=layout, max_age_ms=turn % 2 * 100)
                lists.append(ids.take(count // 2) + ids.next(count // 2))

        threads = [threading.Thread(target=package, args=[shared(name)]) for name in LANGUAGES]
        for thread in threads:
            thread.start()
        in_c = []
        while not in_c or any(thread.is_alive() for thread in threads):
            in_c += map(int, subprocess.check_output(
                [CTL, "next", "-n", str(count)],
                env={**ENV, "SNOWFLAKE_DEVICE": "local", "SNOWFLAKE_LAYOUT": layout}).split())
            time.sleep(0.02)
        self.assertDistinct([*lists, sorted(in_c)], len(threads) * rounds * count + len(in_c))
        return {x for ids in lists for x in ids}, in_c

    def test_many_claims_in_one_second(self):
        packages, in_c = self.race("41,10,12@2024-01-01", 200, 100)
        self.assertEqual({x >> 12 & 1023 for x in in_c}, {1023})
        self.assertNotIn(1023, {x >> 12 & 1023 for x in packages})

    def test_fewer_slots_than_processes(self):
        packages, _ = self.race("41,2,4@2024-01-01", 1000, 2)
        self.assertLessEqual({x >> 4 & 3 for x in packages}, {0, 1, 2})


tap.main()
