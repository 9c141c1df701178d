#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Each package with several replicas."""
import itertools
import time

import tap
from drivers import PATIENT, Config, in_each_language
from endpoints import (FAULTS, Replica, Stub, always, answer, closed_port, counting, haproxy,
                       refusal)
from waiting import wait_for

# The next attempt starts after 300 ms. A call that waits out the first one fails.
BRISK = {"timeout_ms": 30000}


@in_each_language
class Attempts:
    def stubs(self, *replies, **options):
        stubs = [self.enterContext(Stub(reply)) for reply in replies]
        self.ids.open(device=",".join(stub.url for stub in stubs), **{**PATIENT, **options})
        return stubs

    def test_lists_as_people_type_them(self):
        with Stub(counting()) as stub, closed_port() as down:
            for device in (f"{down},{stub.url}", f"{stub.url}/ , {down}", f"{stub.url}/a,b",
                           f"{down}, {down.upper()},{stub.url.upper()}"):
                self.assertRises(self.ids.open(device=device, **PATIENT).next(2), 2)
            self.assertIn("POST /a,b/internal/ids ", "".join(head for head, _ in stub.requests))
            for device in (f"{stub.url},", f"{stub.url},127.0.0.1:1", f"{stub.url},,{down}",
                           f"{stub.url} {down}", f"{stub.url},http://",
                           f"{stub.url},{down.replace('//', '//me:hunter2@')}"):
                self.assertNotIn("hunter2", self.assertBadConfig("address must be", device=device))

    def test_it_starts_anywhere_and_stays_there(self):
        stubs = self.stubs(counting(), counting())
        self.ids.next(20)
        self.assertEqual(sorted(len(stub.requests) for stub in stubs), [0, 20])
        for _ in range(60):
            if all(stub.requests for stub in stubs):
                return
            self.ids.open(device=f"{stubs[0].url},{stubs[1].url}", **PATIENT).next()
        self.fail("every generator chose the same address")

    def test_it_leaves_a_replica_that_fails(self):
        for bad in (refusal("expired"), refusal("clock_skew", 409), answer("", 429),
                    answer("", 401), answer("<html>", 502), answer("<html>"), b"HTTP\r\n\r\n"):
            with self.subTest(bad):
                stubs = self.stubs(counting(), counting())
                self.ids.next()
                used = max(stubs, key=lambda stub: len(stub.requests))
                used.reply = always(bad)
                self.assertRises(self.ids.next(5), 5)
                self.assertEqual(len(used.requests), 2)

    def test_one_address_is_tried_on_new_connections(self):
        [stub] = self.stubs(always(refusal("expired", 503, "Retry-After: 4")))
        self.assertEqual(self.assertRefuses("expired", self.ids.next), 4000)
        self.assertEqual((len(stub.requests), len(stub.links)), (10, 10))

    def test_each_of_many_addresses_is_tried(self):
        stubs = self.stubs(*[always(refusal("expired"))] * 12)
        self.assertRefuses("expired", self.ids.next)
        self.assertEqual([len(stub.requests) for stub in stubs], [1] * 12)

    def test_what_would_not_change_is_not_asked_again(self):
        stubs = self.stubs(*[always(answer("", 429))] * 2)
        self.assertRefuses("rate_limited", self.ids.next)
        stubs += self.stubs(*[always(answer("", 401))] * 2)
        self.assertRaisesRegex(Config, "401", self.ids.next)
        self.assertEqual([len(stub.requests) for stub in stubs], [1] * 4)

    def test_a_cause_outranks_unreachable(self):
        for _ in range(4):
            self.stubs(always(refusal("cloned")), always(answer("<html>", 502)))
            self.assertRefuses("cloned", self.ids.next)

    def test_a_slow_answer_still_counts(self):
        numbers = itertools.count()
        self.stubs(lambda *_: None if next(numbers) else time.sleep(0.8) or answer(
            '{"ids": ["7"]}'), **BRISK)
        self.assertEqual(self.ids.next(), [7])

    def test_idle_connections_that_die_silently(self):
        reply = counting()
        [stub] = self.stubs(lambda *request: time.sleep(0.02) or reply(*request), **BRISK)
        for _ in range(2):
            self.ids.ask("threads", 8, 1)
            stub.forget_links()
            self.assertEqual(len(set(self.ids.next(10))), 10)

    def test_only_the_connection_that_answered_is_kept(self):
        numbers, reply = itertools.count(), counting()
        [stub] = self.stubs(lambda *request: reply(*request) if next(numbers) > 3 else None,
                            timeout_ms=20000)
        self.ids.next()
        wait_for("the others to be closed", lambda: stub.open_links() == 1, 15)

    def test_a_calls_ids_are_sorted_though_clocks_differ(self):
        starts = itertools.count(10**9, -10**6)
        self.stubs(lambda *request: counting(next(starts))(*request))
        self.assertRises(self.ids.take(20001), 20001)


@in_each_language
class Faults:
    """One of two real replicas fails: the one that the generator was using."""

    def survive(self, balanced, prefix):
        for fault, cause in FAULTS.items():
            with self.subTest(fault), Replica(1) as one, Replica(2) as two:
                with haproxy([one, two]) as front:
                    device = prefix + (front if balanced else f"{one.url},{two.url}")
                    before = self.ids.open(device=device, **BRISK).next()
                    worker = before[0] >> 12 & 31
                    cause([one, two][worker - 1])
                    # A loan in hand outlives its lender, so ask until a burst has come.
                    after = []
                    wait_for("the other replica", lambda: after.extend(self.ids.take(400)) or any(
                        value >> 12 & 31 != worker for value in after), 60, 0)
                    fresh = [self.ids.open(device=device, **BRISK).next() for _ in range(2)]
                    self.ids.ask("close")
                self.assertDistinct([before, sorted(after), *fresh], len(after) + 3)

    def test_by_list(self):
        self.survive(False, "")

    def test_by_list_with_loans(self):
        self.survive(False, "loan+")

    def test_behind_haproxy(self):
        self.survive(True, "")

    def test_behind_haproxy_with_loans(self):
        self.survive(True, "loan+")


tap.main()
