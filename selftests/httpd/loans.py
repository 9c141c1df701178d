#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""POST /internal/loans: what is lent, to whom, and what is refused."""
import json
import random
import time
from concurrent.futures import ThreadPoolExecutor

import fetched
import tap
from lender import LendingCase, assert_apart, now_ms, seqs
from service import raw_post, read_answer, samples
from waiting import wait_for

TOKENS = [letter * 32 for letter in "abcd"]


def post(service, token=None, **wish):
    return service.ask("POST", "/internal/loans", json.dumps(wish),
                       {"Authorization": f"Bearer {token}"} if token else {})


def borrow(service, skew_ms=0, **wish):
    return wait_for("a request that was not held up", lambda: (
        answer := post(service, now_ms=now_ms() + skew_ms, **wish)).status != 409 and answer)


def width(loans):
    return sum(loan["width"] for loan in loans)


class Loans(LendingCase):
    def test_a_loan_and_its_renewal(self):
        service, began = self.lender(), now_ms()
        loan = borrow(service, length_ms=50000).json
        self.assertLessEqual({"dc": 1, "worker": 4, "epoch_ms": 1288834974657, "time_bits": 41,
                              "dc_bits": 5, "worker_bits": 5, "seq_bits": 12, "width": 2}.items(),
                             loan.items())
        self.assertTrue(began <= loan["not_before_ms"] <= loan["now_ms"])
        self.assertEqual(loan["not_after_ms"], loan["now_ms"] + 50000)
        renewal = borrow(service, start_ms=loan["not_after_ms"]).json
        self.assertEqual((seqs(renewal), renewal["not_before_ms"], renewal["not_after_ms"]),
                         (seqs(loan), loan["not_after_ms"], renewal["now_ms"] + 60000))
        # As if that answer had been lost.
        assert_apart([loan, renewal, borrow(service, start_ms=loan["not_after_ms"]).json])

    def test_it_runs_by_the_borrowers_clock(self):
        service, granted = self.lender(), now_ms()
        wait_for("a grant that is a second old", lambda: now_ms() > granted + 1000)
        behind, ahead = (borrow(service, ms, length_ms=300).json for ms in (-1000, 1900))
        self.assertLessEqual(behind["not_before_ms"], behind["now_ms"] - 1000)
        self.assertEqual(ahead["not_after_ms"] - ahead["not_before_ms"], 300)

    def test_it_does_not_reach_back_before_the_grant_was_made(self):
        service, began = self.lender(), now_ms()
        self.grant(worker=5)
        self.assertGreaterEqual(borrow(service, -1500).json["not_before_ms"], began)

    def test_the_files_readers_keep_the_lower_half(self):
        self.grant(parameters="lend=1 seq_spread=4096")
        service = self.lender("--rate-limit", "0")
        loans, _ = self.borrower(service).take_all(width=8)
        self.assertEqual({seq for loan in loans for seq in seqs(loan)}, set(range(2048, 4096)))
        ids = service.post(count=10000).json["ids"] + self.ctl("next", "-n", 50000).split()
        self.assertEqual(max(int(each) & 4095 for each in ids), 2047)

    def test_other_layouts(self):
        for seq_bits, wish, given in (1, 8, 1), (6, 4096, 24), (16, 17, 32), (20, 1, 256):
            self.new_file()
            service = self.lender(SNOWFLAKE_LAYOUT=f"39,1,3,{seq_bits}@2020-01-01")
            borrower = self.borrower(service)
            brief = borrower.ask(width=wish, length_ms=1)
            self.assertEqual(brief["width"], given)
            wait_for("its end", lambda end=brief["not_after_ms"]: now_ms() > end)
            loans, _ = borrower.take_all(width=4096)
            self.assertGreaterEqual(min(seqs(loan).start for loan in loans), 1 << seq_bits - 1)
            self.assertEqual(max(seqs(loan).stop for loan in loans), 1 << seq_bits)

    def test_a_restart_forgets_nothing(self):
        first = self.lender()
        loans = [borrow(first, width=8).json for _ in range(3)]
        first.stop()
        assert_apart(loans + self.borrower(self.lender()).take_all(width=8)[0])

    def test_two_services_on_one_file(self):
        def ask(service):
            borrower, dice = self.borrower(service), random.Random(service.port)
            return [borrower.ask(width=dice.choice([2, 50, 2048]), length_ms=dice.choice([1, 9]))
                    for _ in range(1000)]

        with ThreadPoolExecutor() as pool:
            answers = sum(pool.map(ask, [self.lender(), self.lender()]), [])
        loans = [each for each in answers if "code" not in each]
        self.assertGreater(len(loans), 100)
        assert_apart(loans)

    def test_a_revoke_counts_loans(self):
        service = self.lender()
        end = borrow(service).json["not_after_ms"]
        self.assertIn(time.strftime("%FT%T", time.gmtime(end // 1000)) + f".{end % 1000:03}Z",
                      self.ctl("revoke"))
        self.assertEqual(json.loads(self.ctl("status", "--json", status=1))["last_ms"], end - 1)
        self.assertEqual(borrow(service).error["state"], "unconfigured")

    def test_a_new_grant_needs_no_wait(self):
        service = self.lender()
        loans = []
        for worker in 4, 5, 4:
            self.grant(worker=worker)
            loans.append(borrow(service).json)
            self.assertEqual((loans[-1]["worker"], service.post().status), (worker, 200))
        assert_apart(loans)

    def test_status_and_metrics(self):
        service = self.lender()
        borrow(service, width=4)
        post(service, now_ms=0)
        self.assertEqual(service.get("/status").json["loans"], {
            "lendable_width": 2048, "long_width": 4, "short_width": 0, "made": 1,
            "refusals": {"clock_skew": 1, "share": 0, "exhausted": 0}})
        self.assertLessEqual({
            "snowflake_loans_total": 1, "snowflake_loan_lendable_width": 2048,
            'snowflake_loan_lent_width{term="long"}': 4,
            'snowflake_loan_refusals_total{cause="clock_skew"}': 1,
            'snowflake_ceiling_ids_per_second{dc="1",worker="4"}': 2048000,
        }.items(), samples(service.get("/metrics").text).items())

        def short_width():
            borrow(service, width=100, length_ms=1000)
            return service.get("/status").json["loans"]["short_width"]

        self.assertEqual(wait_for("a short loan", short_width) % 100, 0)


class Sharing(LendingCase):
    def test_a_wide_loan_is_short(self):
        for length, widest in (60000, 8), (1000, 512), (300, 1536):
            self.new_file()
            loan = borrow(self.lender(), width=4096, length_ms=length).json
            self.assertEqual((loan["width"], loan["not_after_ms"] - loan["now_ms"]),
                             (widest, length))

    def test_500_borrowers_renew_and_leave_room_for_a_burst(self):
        for tokens in TOKENS[:1], TOKENS:
            self.new_file()
            borrower = self.borrower(self.lender(tokens=tokens), TOKENS[0])
            every = loans = [borrower.ask(width=4, length_ms=55000) for _ in range(500)]
            for length in 57500, 60000:
                loans = [borrower.ask(width=4, length_ms=length, start_ms=loan["not_after_ms"])
                         for loan in loans]
                self.assertEqual([loan for loan in loans if "code" in loan], [])
                every = every + loans
            burst = borrower.ask(width=250, length_ms=300)
            self.assertGreaterEqual(burst["width"], 50)
            assert_apart(every + [burst])

    def test_asking_without_end_leaves_room_for_other_tokens(self):
        service = self.lender(tokens=TOKENS)
        for token, share in zip(TOKENS, (1536, 384, 96)):
            loans, refusal = self.borrower(service, token).take_all(width=4096)
            self.assertEqual((width(loans), refusal["code"]), (share, "RATE_LIMITED"))
            self.assertIn("share", refusal["message"])
        self.assertIn("width", self.borrower(service, TOKENS[3]).ask())
        # A token's share is known from the file.
        service.stop()
        again = self.borrower(self.lender(tokens=TOKENS), TOKENS[0])
        self.assertEqual(again.ask()["code"], "RATE_LIMITED")

    def test_no_way_of_asking_gets_more_than_a_share(self):
        service = self.lender("--rate-limit", "0", tokens=TOKENS)
        greedy, dice, ends = self.borrower(service, TOKENS[0]), random.Random(1), [0]
        for turn in range(1500):
            now, length = now_ms() + dice.choice([0, 1900]), dice.choice([300, 1001, 5000, 60000])
            start = dice.choice(ends[-3:] + [0])
            answer = greedy.ask(now_ms=now, width=4096, length_ms=length, start_ms=start)
            ends.append(answer.get("not_after_ms", ends[-1]))
            if turn % 100 == 0:
                loans = service.get("/status").json["loans"]
                self.assertLessEqual(loans["long_width"] + loans["short_width"], 1536)

    def test_a_greedy_token_cannot_end_anothers_loans(self):
        service = self.lender(tokens=TOKENS)
        modest, greedy = (self.borrower(service, token) for token in TOKENS[:2])
        loans = [modest.ask(length_ms=55000) for _ in range(500)]
        greedy.take_all(width=4096)
        for loan in loans:
            self.assertIn("width", modest.ask(start_ms=loan["not_after_ms"]))

    def test_a_full_replica_says_so_and_still_gives_ids(self):
        service = self.lender()
        self.borrower(service).take_all(width=8)
        answer = borrow(service)
        self.assertEqual((answer.verdict, answer.error["state"], answer.headers["Retry-After"]),
                         ((503, "LOANS_EXHAUSTED"), "exhausted", "1"))
        self.assertEqual(service.post().status, 200)
        service.wait_log("every sequence number is lent")

    def test_the_rate_limit_bounds_width(self):
        loans, refusal = self.borrower(self.lender("--rate-limit", "21000")).take_all(width=8)
        self.assertEqual((width(loans), refusal["code"]), (21, "RATE_LIMITED"))

    def test_the_rate_limit_bounds_requests(self):
        service = self.lender("--rate-limit", "1")
        self.assertEqual(post(service, now_ms=0).status, 409)
        answer = post(service, now_ms=0)
        self.assertEqual(answer.verdict, (429, "RATE_LIMITED"))
        self.assertIn("Retry-After", answer.headers)


class Refusals(LendingCase):
    def test_bad_requests_take_nothing(self):
        service, now = self.lender(), now_ms()
        junk = -1, 1.5, "2", None, True, [2], 1 << 62
        for key, code, values in [("width", "INVALID_WIDTH", (0, 4097, (1 << 32) + 2)),
                                  ("length_ms", "INVALID_LENGTH", (0, 60001)),
                                  ("start_ms", "INVALID_REQUEST", (now + 60000,)),
                                  ("now_ms", "INVALID_REQUEST", (now * 1000,)),
                                  ("count", "INVALID_REQUEST", (1,))]:
            for value in *values, *junk:
                answer = post(service, **{"now_ms": now, key: value})
                self.assertEqual(answer.verdict, (400, code), (key, value))
                self.assertIn(key, answer.error["message"])
        self.assertIn("now_ms is required", post(service).error["message"])
        for target, body in ("?width=2", f'{{"now_ms": {now}}}'), ("", "[]"), ("", "{"):
            self.assertEqual(service.ask("POST", "/internal/loans" + target, body).status, 400)
        self.assertEqual(service.get("/internal/loans").status, 405)
        self.assertEqual(service.get("/status").json["loans"]["made"], 0)

    def test_a_token_is_needed(self):
        self.assertEqual(borrow(self.lender(tokens=TOKENS)).verdict, (401, "UNAUTHORIZED"))

    def test_a_wrong_clock_is_shown_beside_the_services(self):
        service = self.lender()
        for wrong in now_ms() - 2001, now_ms() + 3600_000, 0:
            error = post(service, now_ms=wrong).error
            self.assertEqual((error["code"], error["client_ms"]), ("CLOCK_SKEW", wrong))
            for ms in wrong, error["service_ms"]:
                self.assertIn(time.strftime("%FT%T", time.gmtime(ms // 1000)), error["message"])

    def test_a_source_that_does_not_lend(self):
        service = self.serve(env=self.env)
        self.assertEqual(borrow(service).error["state"], "no_device")
        self.grant(parameters="")
        answer = borrow(service)
        self.assertEqual(answer.verdict, (404, "NOT_LENDING"))
        self.assertIn("lend=1", answer.error["message"])
        self.assertIsNone(service.get("/status").json["loans"])
        self.assertNotIn("snowflake_loan", service.get("/metrics").text)

    def test_a_503_closes_the_connection(self):
        with self.serve(env=self.env).connect() as connection:
            connection.sendall(raw_post())
            answer = read_answer(connection)
            self.assertEqual((answer.status, answer.headers["Connection"]), (503, "close"))
            self.assertEqual(connection.recv(1), b"")


class Formats(LendingCase):
    def test_a_file_keeps_its_format(self):
        for made, other, magic in ("lend=0", "lend=1", b"1\n"), ("lend=1", "lend=0", b"2\n"):
            self.new_file()
            self.grant(parameters=made)
            self.assertIn(f"{other} needs a new shm: file",
                          self.grant(parameters=other + " max_wait_ms=99", worker=5, status=1))
            status = json.loads(self.ctl("status", "--json"))
            self.assertEqual((status["worker"], status["max_wait_ms"]), (4, 10))
            self.grant(parameters="")
            self.assertEqual(self.file.read_bytes()[:16], b"snowflake-shm " + magic)

    def test_a_mistake_makes_no_file_that_cannot_lend(self):
        for wrong in "lend=yes", "lend=2", "lend", "lends=1":
            self.assertIn("SNOWFLAKE_PARAMETERS", self.grant(parameters=wrong, status=1))
        self.assertIn("sequence", self.grant(SNOWFLAKE_LAYOUT="41,5,5,0@2020-01-01", status=1))
        self.grant()

    def test_a_cut_ledger_is_refused(self):
        self.grant()
        self.file.write_bytes(self.file.read_bytes()[:-8])
        self.assertIn("truncated", self.ctl("next", status=1))

    def test_loans_outlast_a_reset(self):
        loan = borrow(self.lender()).json
        # A copy is as a file of another boot.
        data = self.file.read_bytes()
        self.new_file()
        self.file.write_bytes(data)
        self.grant()
        assert_apart([loan, borrow(self.lender()).json])

    def test_loans_outlast_their_file(self):
        service = self.lender()
        end = borrow(service).json["not_after_ms"]
        for successor in "lend=1", "lend=1", "":
            self.file.unlink()
            status = json.loads(self.grant("--json", parameters=successor))
            self.assertEqual((status["state"], status["last_ms"]), ("clock_behind", end - 1))
            self.assertNotEqual(borrow(service).status, 200)
        self.assertEqual(list(self.file.parent.iterdir()), [self.file])

    def test_another_slot_need_not_wait_for_them(self):
        service = self.lender()
        borrow(service)
        self.file.unlink()
        self.grant(worker=5)
        self.assertEqual((borrow(service).json["worker"], service.post().status), (5, 200))

    def test_a_strangers_file_keeps_the_second_name(self):
        self.file.with_suffix(".lent").write_text("notes")
        self.assertEqual(borrow(self.lender()).status, 200)
        self.assertEqual(self.file.with_suffix(".lent").read_text(), "notes")

    def test_the_released_programs_refuse_it(self):
        self.grant()
        released = fetched.released("b0cbeef") / "build/bin/snowflakectl"
        self.assertIn("newer format", self.ctl("next", program=released, status=1))


tap.main()
