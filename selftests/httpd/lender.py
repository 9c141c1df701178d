# SPDX-License-Identifier: MIT
"""A service that lends, for tests."""
import http.client
import json
import subprocess
import tempfile
import time
from pathlib import Path

import tap
from service import ENV, PATIENCE, Case


def now_ms():
    return time.time_ns() // 1_000_000


def seqs(loan):
    return range(loan["first_seq"], loan["first_seq"] + loan["width"])


def assert_apart(loans):
    ends = {}
    for loan in sorted(loans, key=lambda each: each["not_before_ms"]):
        for seq in seqs(loan):
            key = loan["dc"], loan["worker"], seq
            assert ends.get(key, 0) <= loan["not_before_ms"], f"{loan} overlaps another"
            ends[key] = loan["not_after_ms"]


class Borrower:
    """Asks on one connection. Its answers are not held to the OpenAPI file, which is slow."""

    def __init__(self, service, token=None):
        self.link = http.client.HTTPConnection("127.0.0.1", service.port, timeout=PATIENCE)
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def ask(self, **wish):
        """The loan, or the error. A test that was held up is not taken for a wrong clock."""
        while True:
            self.link.request("POST", "/internal/loans", json.dumps({"now_ms": now_ms()} | wish),
                              self.headers)
            response = self.link.getresponse()
            body = json.loads(response.read())
            if response.status != 409:
                return body.get("error", body)

    def take_all(self, **wish):
        """The loans up to the first refusal, and that."""
        loans = []
        while "code" not in (answer := self.ask(**wish)):
            loans.append(answer)
        return loans, answer


class LendingCase(Case):
    def setUp(self):
        super().setUp()
        self.new_file()

    def new_file(self):
        self.file = Path(tempfile.mkdtemp(dir=self.folder)) / "ids"
        self.env = ENV | {"SNOWFLAKE_DEVICE": f"shm:{self.file}"}

    def ctl(self, *arguments, program=tap.BUILD / "bin/snowflakectl", status=0, **variables):
        done = subprocess.run([program, *map(str, arguments)], text=True, env=self.env | variables,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual(done.returncode, status, done.stdout)
        return done.stdout

    def grant(self, *arguments, parameters="lend=1", worker=4, **variables):
        return self.ctl("set", "--dc", 1, "--worker", worker, *arguments,
                        SNOWFLAKE_PARAMETERS=parameters, **variables)

    def lender(self, *options, tokens=(), **variables):
        if not self.file.exists():
            self.grant(**variables)
        if tokens:
            options += "--token-file", self.token_file("\n".join(tokens).encode())
        return self.serve(*options, env=self.env)

    def borrower(self, service, token=None):
        borrower = Borrower(service, token)
        self.addCleanup(borrower.link.close)
        return borrower
