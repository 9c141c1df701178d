#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Each package's fake, with the test's clock frozen."""
import tap
from drivers import EPOCH_MS, PATIENT, in_each_language, now_ms
from endpoints import Stub, counting

MARCH = 1772323200000


@in_each_language
class Fake:
    def fake(self, unix_ms, **options):
        self.ids.open(**options).ask("fake", unix_ms)
        self.addCleanup(self.ids.ask, "unfake")

    def test_ids_are_found_by_the_frozen_time(self):
        self.fake(MARCH)
        taken = self.ids.next(5000) + self.ids.take(0) + self.ids.take(5000)
        self.assertRises(taken, 10000)
        low, high = self.ids.bounds(MARCH, MARCH)
        self.assertTrue(low <= taken[0] < taken[-1] <= high)
        self.assertEqual(self.ids.decode(taken[-1])["unix_ms"], MARCH)

    def test_no_id_repeats_when_a_time_comes_again(self):
        lists = []
        for unix_ms in MARCH + 9, MARCH - 86400000, MARCH + 9, MARCH + 9:
            self.ids.open().ask("fake", unix_ms)
            lists += self.ids.lists("threads", 4, 200)
            self.assertEqual(lists[-1][0] >> 22, unix_ms - EPOCH_MS)
            self.ids.ask("unfake")
        self.assertDistinct(lists, 3200)

    def test_a_time_outside_the_layout(self):
        self.fake(0)
        self.assertEqual(self.ids.next()[0] >> 22, 0)
        self.ids.ask("fake", 9999999999999)
        self.assertEqual(self.ids.next()[0] >> 22, 2**41 - 1)

    def test_any_layout(self):
        for layout in "sonyflake", "seata", "mastodon", "41,3,7,12@2020-01-01":
            self.ids.open(layout=layout).ask("fake", MARCH + 20)
            taken = self.ids.take(100)
            self.assertEqual({self.ids.decode(x)["unix_ms"] for x in taken}, {MARCH + 20}, layout)
            self.assertRises(taken, 100)
            self.ids.ask("unfake")

    def test_a_full_millisecond_passes_on_to_the_next(self):
        self.fake(MARCH + 1000, layout="41,1,2@2020-01-01")
        taken = self.ids.next(50) + self.ids.take(50)
        self.assertRises(taken, 100)
        self.assertTrue(1012 <= self.ids.decode(taken[-1])["unix_ms"] - MARCH <= 1025)

    def test_no_source_is_opened(self):
        with Stub(counting()) as stub:
            for device in stub.url, "loan+" + stub.url:
                self.ids.open(device=device).ask("fake", MARCH)
                self.assertEqual(self.ids.decode(self.ids.next()[0])["unix_ms"], MARCH)
                self.ids.ask("unfake")
            self.assertEqual(stub.links, [])

    def test_refuse_outranks_it(self):
        self.fake(MARCH)
        self.ids.ask("refuse", "expired", 0)
        self.addCleanup(self.ids.ask, "restore")
        self.assertRefuses("expired", self.ids.next)

    def test_it_leaves_no_trace_in_a_generator_that_is_in_use(self):
        for max_age_ms in 0, 60000:
            for unix_ms in MARCH, 3000000000000:
                before = self.ids.open(device="local", max_age_ms=max_age_ms, **PATIENT).next(10)
                self.ids.ask("fake", unix_ms)
                self.assertEqual(self.ids.next()[0] >> 22, unix_ms - EPOCH_MS)
                self.ids.ask("unfake")
                after = self.ids.next()
                self.assertRises(before + after, 11)
                self.assertLessEqual(after[0] >> 22, now_ms() - EPOCH_MS)


tap.main()
