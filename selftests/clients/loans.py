#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Each package as a borrower. device.py has the case that needs a clock of its own."""
import contextlib
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import tap
from drivers import (CLOSE_IS_FINAL, EPOCH_MS, FAKETIME, LANGUAGES, PATIENT, Case, Config, Driver,
                     Unavailable, in_each_language, now_ms, shared)
from endpoints import Lender, Replica, always, closed_port, httpd, refusal
from waiting import wait_for


def lasting(ms):
    return lambda loan: {"not_after_ms": max(loan["now_ms"], loan["not_before_ms"]) + ms}


def shape(wish):
    return wish["width"], wish["length_ms"], wish.get("start_ms")


def time_of(value):
    return (value >> 22) + EPOCH_MS


@in_each_language
class Policy:
    """Against a stand-in, which shows what was asked and what was lent."""

    def borrow(self, *change, **options):
        lender = self.enterContext(Lender(*change))
        self.ids.open(device=lender.device, **{**PATIENT, **options})
        self.addCleanup(lambda: self.ids.ask("close"))
        return lender

    def slowly(self, count=1):
        return [time.sleep(0.005) or self.ids.next()[0] for _ in range(count)]

    def assertLent(self, lender, ids, count=None):
        self.assertRises(ids, count or len(ids))
        self.assertEqual(lender.strays(ids)[:5], [])

    def test_one_standing_loan_serves_a_quiet_process(self):
        token = self.enterContext(tempfile.NamedTemporaryFile("w"))
        print("secret", file=token, flush=True)
        lender = self.borrow(token_file=token.name, max_age_ms=60000, layout="twitter")
        start, taken = now_ms(), []
        for _ in range(20):
            before = now_ms()
            taken += self.slowly()
            self.assertTrue(before <= time_of(taken[-1]) <= now_ms())
        self.assertLent(lender, taken)
        [(head, _)], [wish] = lender.requests, lender.wishes()
        self.assertRegex(head, r"(?is)\APOST /internal/loans .*\nauthorization: Bearer secret\n")
        self.assertEqual(shape(wish), (4, 60000, None))
        self.assertTrue(start <= wish["now_ms"] <= time_of(taken[0]))

    def test_a_large_call_asks_for_a_burst_first(self):
        for count, width in (17, 5), (1000, 250), (20000, 2048):
            lender = self.borrow()
            self.assertLent(lender, self.ids.take(count), count)
            self.assertEqual(shape(lender.wishes()[0]), (width, 300, None))

    def test_a_large_call_widens_a_standing_loan(self):
        lender = self.borrow()
        self.assertLent(lender, self.ids.next() + self.ids.take(4000), 4001)
        self.assertEqual(shape(wait_for("a burst", lambda: lender.wishes()[1:])[0])[1], 300)
        self.assertGreater(lender.wishes()[1]["width"], 900)

    def test_width_follows_a_loop(self):
        lender, taken = self.borrow(), []
        wait_for("a wide loan", lambda: taken.extend(self.ids.next(2000)) or any(
            wish["width"] >= 32 for wish in lender.wishes()), 60, 0)
        self.assertLent(lender, taken)
        self.assertEqual({each["length_ms"] for each in lender.wishes() if each["width"] > 4},
                         {300})

    def test_a_narrow_burst_is_not_asked_for_again_while_it_lasts(self):
        lender = self.borrow(lambda loan: {"width": 4, **lasting(60000)(loan)})
        self.assertLent(lender, self.ids.take(400), 400)
        self.assertEqual([wish["length_ms"] for wish in lender.wishes()].count(300), 1)

    def test_ids_increase_across_loans_and_close(self):
        lender = self.borrow(lambda loan: {"width": min(loan["width"], 64), **lasting(15)(loan)})
        taken = []
        for turn in range(40):
            taken += self.ids.next(turn % 7) + self.ids.take(turn % 5 * 150)
            if turn % 4 == 1 and self.language not in CLOSE_IS_FINAL:
                self.ids.ask("close")
        self.assertLent(lender, taken)
        self.assertGreater(len({value >> 12 & 1023 for value in taken}), 10)

    def test_threads_share_the_loans(self):
        lender = self.borrow()
        lists = self.ids.lists("threads", 8, 2)
        self.assertEqual([wish["length_ms"] for wish in lender.wishes()].count(60000), 1)
        lists += self.ids.lists("threads", 8, 3000)
        self.assertDistinct(lists, 16 + 24000)
        self.assertEqual(lender.strays([value for ids in lists for value in ids]), [])

    def serves_while_it_renews(self):
        """The answer to the renewal comes only after another call, or when the loan has ended."""
        lender, called = self.borrow(lasting(4000)), threading.Event()
        taken = self.slowly()
        end = lender.loans[0]["not_after_ms"]

        def late(*request):
            called.wait((end - now_ms()) / 1000)
            return lender.lend(*request)

        lender.reply = late
        while len(lender.requests) < 2:
            taken += self.slowly()
        taken += self.slowly()
        called.set()
        self.assertLent(lender, taken)
        if now_ms() >= end:
            return False
        self.assertEqual(shape(lender.wishes()[1]), (4, 60000, end))
        self.assertGreaterEqual(lender.wishes()[1]["now_ms"], end - 2001)
        return True

    def test_no_call_waits_for_a_renewal(self):
        # A machine that stalls can miss the time, but not again and again.
        self.assertTrue(any(self.serves_while_it_renews() for _ in range(5)))

    def test_an_idle_process_stops_renewing(self):
        lender = self.borrow(lasting(1500))
        taken = self.ids.next()
        asked = now_ms()
        time.sleep(1.6)
        self.assertEqual([wish for wish in lender.wishes() if wish["now_ms"] > asked + 500], [])
        self.assertLent(lender, taken + self.ids.next())
        self.assertEqual(shape(lender.wishes()[-1]), (4, 60000, None))

    def test_an_outage_shows_only_when_the_loan_ends(self):
        lender = self.borrow(lasting(2500))
        taken = self.slowly()
        lender.reply = always(refusal(None, 429, "Retry-After: 3"))
        with self.assertRaisesRegex(Unavailable, "rate_limited"):
            for _ in range(1000):
                taken += self.slowly()
        self.assertGreaterEqual(now_ms(), lender.loans[0]["not_after_ms"])
        self.assertLessEqual(len(lender.requests), 5)
        lender.reply = lender.lend
        self.assertLent(lender, taken + self.slowly())

    def test_those_who_wait_for_a_loan_share_its_time_out(self):
        lender = self.borrow(timeout_ms=500)
        lender.reply = always(None)
        # Node's blocking calls cannot overlap.
        threads = 1 if self.language == "Node" else 30
        self.assertRefuses("unreachable", lambda: self.ids.ask("threads", threads, 1))
        self.assertLess(len(lender.requests), 150)

    def test_a_loan_is_not_used_before_it_starts(self):
        lender = self.borrow(lambda loan: {"not_before_ms": loan["now_ms"] + 200})
        self.assertLent(lender, self.ids.next(3))
        self.borrow(lambda loan: {"not_before_ms": loan["now_ms"] + 7200000,
                                  "not_after_ms": loan["now_ms"] + 7260000})
        self.assertTrue(7000000 < self.assertRefuses("clock_behind", self.ids.next) <= 7200000)

    def test_a_loan_is_not_used_after_it_ends(self):
        self.borrow(lambda loan: {"not_before_ms": loan["now_ms"] - 9,
                                  "not_after_ms": loan["now_ms"]}, timeout_ms=200)
        self.assertRaisesRegex(Unavailable, "busy|unreachable", self.ids.next)

    def test_a_loan_that_does_not_fit_its_layout_gives_no_id(self):
        for wrong in ({"width": 0}, {"width": -4}, {"first_seq": 4093}, {"first_seq": -1},
                      {"worker": 32}, {"dc": 32}, {"dc": -1}, {"time_bits": 42}, {"time_bits": 0},
                      {"seq_bits": 2**32 + 12}, {"not_after_ms": 0}, {"not_after_ms": 2**64},
                      {"width": "4"}, {"first_seq": 1.5}, {"worker": None}, {"epoch_ms": [0]}):
            with self.subTest(wrong):
                self.borrow(lambda _: wrong)
                self.assertRefuses("unreachable", self.ids.next)

    def test_a_clock_past_the_time_field(self):
        self.borrow(lambda _: {"time_bits": 30})
        self.assertRefuses("out_of_range", self.ids.next)

    def test_the_layout_cannot_change(self):
        self.borrow(layout="41,10,12@2020-01-01")
        self.assertRaisesRegex(Config, "layout", self.ids.next)
        lender = self.borrow(lasting(50))
        self.assertEqual(self.ids.decode(self.ids.next()[0])["sequence"], 2000)
        lender.change = lambda _: {"epoch_ms": EPOCH_MS - 1000}
        time.sleep(0.1)
        self.assertRaisesRegex(Config, "layout", self.ids.next)

    def test_any_replica_may_lend(self):
        with Lender() as lender, closed_port() as down:
            for device in f"loan+{down},{lender.url}", f"LOAN+{lender.url} , loan+{down}":
                for _ in range(4):
                    self.assertLent(lender, self.ids.open(device=device, **PATIENT).next())
            self.assertBadConfig("address must be", device=f"{down},{lender.device}")


@in_each_language
class Service:
    def test_the_variable_names_a_lender_of_any_layout(self):
        with Replica(4, SNOWFLAKE_LAYOUT="42,2,5,14@2024-01-01") as replica:
            with Driver(self.language, SNOWFLAKE_DEVICE="loan+" + replica.url,
                        SNOWFLAKE_TIMEOUT_MS="120000") as ids:
                self.assertEqual(ids.decode(0)["unix_ms"], 1704067200000)
                start = now_ms()
                taken = ids.next(100) + ids.take(0) + ids.take(20000) + ids.next()
                last = ids.decode(taken[-1])
        self.assertRises(taken, 20101)
        self.assertEqual({value >> 13 & 255 for value in taken}, {(1 << 5 | 4) << 1 | 1})
        self.assertTrue(start <= last["unix_ms"] <= now_ms())

    def test_a_service_that_does_not_lend(self):
        with httpd(SNOWFLAKE_DEVICE="local") as url:
            self.assertBadConfig("does not lend", device="loan+" + url, **PATIENT)

    def test_a_service_with_no_grant(self):
        with Replica(4) as replica:
            replica.ctl("revoke")
            self.ids.open(device="loan+" + replica.url, **PATIENT)
            self.assertRaisesRegex(Unavailable, "unconfigured|expired", self.ids.next)

    def test_a_wrong_clock_is_shown_beside_the_services(self):
        with Replica(4, FAKETIME="@2061-01-01 12:00:00", **FAKETIME) as replica:
            with self.assertRaisesRegex(Unavailable, r"clock_skew.* 20\d\d-.* 2061-"):
                self.ids.open(device="loan+" + replica.url, **PATIENT).next()


class AllAtOnce(Case):
    def test_borrowers_and_readers_of_one_replica_that_restarts(self):
        """Its sequence is short, so that they all want the same numbers."""
        def borrow(language):
            ids, lists = shared(language), []
            while not stop.is_set() or len(lists) < 3:
                ids.open(device="loan+" + replica.url, **PATIENT)
                with contextlib.suppress(Unavailable):
                    lists.append(ids.take(300) + ids.next(100))
                time.sleep(0.1)
            return lists

        replica = self.enterContext(Replica(4, SNOWFLAKE_LAYOUT="41,5,5,10@2024-01-01"))
        stop, lists = threading.Event(), []
        with ThreadPoolExecutor(len(LANGUAGES)) as pool:
            borrowers = pool.map(borrow, LANGUAGES)
            try:
                for _ in range(4):
                    lists.append([*map(int, replica.ctl("next", "-n", 50000).split())])
                    replica.process.kill()
                    replica.process.wait()
                    replica.start(replica.port)
                    time.sleep(0.2)
            finally:
                stop.set()
            lists += [ids for each in borrowers for ids in each]
        self.assertDistinct(lists, sum(map(len, lists)))


tap.main()
