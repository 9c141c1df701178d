#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""A replica under snowflaked: its loans, the slot's next holder, and the lease's metrics."""
import json
import os
import subprocess
import sys
from datetime import datetime

import tap
from lender import LendingCase, now_ms
from service import samples
from waiting import wait_for

sys.path.append(str(tap.ROOT / "selftests/stores"))
import servers  # noqa: E402

LAYOUT = "41,0,2,12@1288834974657"


class Replica:
    """The keyword arguments are keys of the daemon's configuration."""

    def __init__(self, case, name, **keys):
        case.new_file()
        self.case = case
        self.env = case.env | {f"SNOWFLAKE_{key.upper()}": str(value) for key, value in {
            "store": f"file:{case.folder}/store", "layout": LAYOUT, "hostname": name, "worker": 1,
            "run_as": os.geteuid(), "store_timeout": "30s", "parameters": "lend=1", **keys}.items()}
        self.words = [tap.BUILD / "bin/snowflaked", "--config", "/dev/null"]

    def command(self, *words):
        done = subprocess.run([*self.words, *map(str, words)], env=self.env, text=True,
                              capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def start(self):
        self.daemon = subprocess.Popen([*self.words, "run"], env=self.env,
                                       stderr=subprocess.DEVNULL)
        self.case.addCleanup(self.kill)
        self.service = self.case.serve(env=self.env)
        self.borrower = self.case.borrower(self.service)
        return self

    def kill(self):
        self.daemon.kill()
        self.daemon.wait()

    def loan(self, **wish):
        return wait_for("a loan", lambda: "width" in (got := self.borrower.ask(**wish)) and got)

    def end_of(self, worker):
        rows = map(json.loads, self.command("slots", "--json", "--all").splitlines())
        return next(row["end_ms"] for row in rows if row["worker"] == worker)


class Leases(LendingCase):
    def first(self, **keys):
        replica = Replica(self, "old", **keys)
        replica.command("init", "--layout", LAYOUT)
        return replica.start()

    def test_a_loan_ends_with_the_grant(self):
        replica = self.first(window="50s")
        replica.loan()
        replica.kill()
        loan = replica.loan()
        self.assertLessEqual(loan["not_after_ms"], min(replica.end_of(1), now_ms() + 50000))
        late = replica.borrower.ask(start_ms=loan["not_after_ms"])
        self.assertEqual(late["state"], "expired")
        self.assertIn("the grant ends before", late["message"])

    def test_the_next_holder_starts_after_the_loans(self):
        old = self.first(window="10m")
        end = old.loan()["not_after_ms"]
        old.kill()
        old.command("release")
        self.assertEqual(old.end_of(1), end)
        self.assertEqual(old.borrower.ask()["state"], "unconfigured")
        service = Replica(self, "new", window="10m").start().service
        wait_for("the claim", lambda: old.end_of(1) > end)
        resumes = wait_for("the grant", lambda: service.get("/status").json["device"]["resumes"])
        self.assertEqual(round(datetime.fromisoformat(resumes).timestamp() * 1000), end)

    def test_a_rolling_update_needs_no_wait(self):
        etcd = self.enterContext(servers.Etcd())
        keys = {"store": etcd.url(etcd.new_store()), "worker": "auto"}
        replica, loans = self.first(**keys), []
        for name in "new", "old", "newer":
            loans.append(replica.loan())
            replica.kill()
            replica.command("release")
            replica = Replica(self, name, **keys).start()
        loans.append(replica.loan())
        # Each slot is lent up to a minute ahead, so a host that got one again would have waited.
        self.assertEqual({loan["worker"] for loan in loans}, {0, 1, 2, 3})

    def test_renewals_starve_nobody_although_all_loans_end_together(self):
        """Each fourth request is repeated, as for an answer that is slow."""
        replica, starts = self.first(window="50s"), [0] * 700
        replica.loan(width=1)
        for _ in range(3):
            # A daemon renews when it starts.
            end = replica.end_of(1)
            replica.kill()
            replica.start()
            wait_for("a renewal", lambda end=end: replica.end_of(1) > end)
            replica.loan(start_ms=max(starts), width=1)
            for number, start in enumerate(starts):
                for _ in range(1 + (number % 4 == 0)):
                    loan = replica.borrower.ask(width=4, start_ms=start)
                    self.assertIn("width", loan)
                starts[number] = loan["not_after_ms"]

    def test_a_move_counts_loans(self):
        replica = self.first(window="10m")
        end = replica.loan()["not_after_ms"]
        replica.env["SNOWFLAKE_WORKER"] = "2"
        replica.command("move")
        self.assertEqual(replica.loan()["worker"], 2)
        wait_for("the old slot's release", lambda: replica.end_of(1) == end)

    def test_who_names_the_lender(self):
        old = self.first()
        loan = old.loan()
        old.kill()
        old.command("release")
        for ms in loan["not_before_ms"], loan["not_after_ms"] - 1:
            number = (ms - loan["epoch_ms"]) << 14 | 1 << 12 | loan["first_seq"]
            self.assertEqual(json.loads(old.command("who", "--json", number))["host"], "old")

    def test_metrics_include_the_daemons(self):
        for keys in {}, {"runtime_dir": self.folder / "run"}, {"metrics_file": self.folder / "m"}:
            service = self.first(store=f"file:{self.folder}/store{''.join(keys)}", **keys).service
            wait_for("a renewal in the metrics", lambda service=service: any(
                name.startswith("snowflake_worker_lease_") for name in samples(
                    service.get("/metrics").text)))
            lines = service.get("/metrics").text.splitlines()
            self.assertEqual(len(lines), len(set(lines)))

    def test_metrics_of_a_source_with_no_daemon(self):
        self.assertNotIn("snowflake_worker_lease", self.lender().get("/metrics").text)


tap.main()
