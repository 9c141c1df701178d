#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Tokens and the rate limit."""
import base64
import random
import re

import tap
from service import HTTPD, Case
from waiting import wait_for


class Tokens(Case):
    def accepted(self, service, *tokens):
        return [token for token in tokens if service.post(token, type="ulid").status == 200]

    def test_only_a_listed_token_gets_ids(self):
        longest = "x" * 256
        service = self.serve("--token-file", self.token_file(f"alpha\n{longest}\n".encode()))
        self.assertEqual(self.accepted(service, "alpha", "alph", "alphaa", "Alpha", " ", longest,
                                       longest + "x", longest[:-1] + "y"), ["alpha", longest])
        for header in None, "alpha", "Basic alpha", "Bearer", "Beareralpha":
            answer = service.post(headers=header and {"Authorization": header})
            self.assertEqual(answer.verdict, (401, "UNAUTHORIZED"))
            self.assertIn("Bearer", answer.headers["WWW-Authenticate"])
        loose = service.post(headers={"authorization": "bearer  alpha "}, type="ulid")
        self.assertEqual(loose.status, 200)
        self.assertNotIn("alpha", service.log())

    def test_other_routes_need_none(self):
        service = self.serve("--token-file", self.token_file(b"alpha"))
        for target in "/", "/metrics", "/decode?id=1", "/openapi.yaml":
            self.assertEqual(service.get(target).status, 200)
        self.assertEqual(service.get("/healthz").status, 503)
        self.assertTrue(service.get("/status").json["token_required"])

    def test_file_as_people_save_it(self):
        data = b"\xef\xbb\xbfone\r\n\r\n# old\r\n\t two  # billing\rth#ree\none\nfour=="
        service = self.serve("--token-file", self.token_file(data))
        self.assertEqual(self.accepted(service, "one", "two", "th#ree", "four==", "th", "#", "old"),
                         ["one", "two", "th#ree", "four=="])

    def test_bad_file_names_the_line_and_not_the_token(self):
        for data, message in [
            (b"a\r\nsecret two\n", "tokens:2: a token cannot hold spaces"),
            (b'"secret"', "tokens:1: a token cannot hold quotes"),
            (b"secret,b", "one token a line"),
            ("secret".encode("utf-16"), "UTF-8"),
            ("secret\u00a0".encode(), "invisible"),
            (b"secret" + b"x" * 251, "256"),
            (b"".join(b"secret%d\n" % n for n in range(1025)), "tokens:1025"),
            (b"\n# secret\n", "holds no token"),
        ]:
            command = [HTTPD, "--listen", "127.0.0.1:0", "--token-file", self.token_file(data)]
            self.assertNotIn("secret", self.assert_fails(command, 1, message))
        self.assert_fails([*command[:-1], self.folder / "absent"], 1, "No such file")
        self.assert_fails([*command[:-1], self.folder], 1, "not a regular file")

    def test_line_that_is_no_token_is_refused(self):
        secret = "Abc123def456Abc123def456"
        for shape, lines in {
            "heading": ["[billing]", "[[billing]]", "billing:", "<token>", "(old)", "**billing**",
                        "==billing==", "---", "-" * 40, "{", "<!--billing-->"],
            "comment": ["//billing", "--billing", "/*billing*/", f"//{secret}",
                        "//the-tokens-of-the-billing-service-team"],
            "name and a value": [f"TOKEN={secret}", f"api.token2={secret}==", f"token:{secret}",
                                 f"$token={secret}", "TOKEN=", "api_key="],
            "variable": ["$TOKEN", "${token}"],
        }.items():
            for line in lines:
                file = self.token_file(f"{secret}\n\n {line} # note\n".encode())
                said = self.assert_fails([HTTPD, "--listen", "127.0.0.1:0", "--token-file", file],
                                         1, f"tokens:3: this looks like a {shape}")
                self.assertNotIn(secret, said)

    def test_generated_tokens_stay_valid(self):
        rng = random.Random(1)
        tokens = [encode(start + rng.randbytes(size)).decode()
                  for encode in (base64.b64encode, base64.urlsafe_b64encode, base64.b32encode,
                                 base64.b16encode)
                  for size in range(22, 43) for start in (b"", b"\xff\xff", b"\xfb\xef")]
        tokens += ["017f22e2-79b0-7cc3-98c4-dc0c0c07398f", "eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln"]
        service = self.serve("--token-file", self.token_file("\n".join(tokens).encode()))
        self.assertEqual(self.accepted(service, *tokens), tokens)
        self.assertNotIn("warning", service.log())

    def test_short_token_is_warned_of(self):
        service = self.serve("--token-file", self.token_file(b"billing\n" + b"x" * 16))
        self.token_file(b"x" * 16 + b"\n\nbilling\n" + b"y" * 15)
        service.reload()
        self.assertEqual(re.findall(r"tokens:(\d+): warning: .* short", service.log()),
                         ["1", "3", "4"])
        self.assertNotIn("billing", service.log())

    def test_sighup(self):
        service = self.serve("--token-file", self.token_file(b"old"))
        for data, valid in [(b"old\nnew", ["old", "new"]), (b"new", ["new"]),
                            (b"old\nbad line", ["new"]), (None, ["new"]), (b"", [])]:
            self.token_file(data or b"")
            if data is None:
                (self.folder / "tokens").unlink()
            service.reload()
            self.assertEqual(self.accepted(service, "old", "new", None), valid, data)

    def test_sighup_without_a_file_is_harmless(self):
        service = self.serve()
        service.reload()
        self.assertEqual(self.accepted(service, None), [None])


class RateLimit(Case):
    def test_each_token_has_its_own_and_keeps_it_over_a_reload(self):
        service = self.serve("--rate-limit", "1", "--token-file", self.token_file(b"greedy\nmeek"))
        self.assertEqual(service.post("greedy", type="ulid", count=10000).status, 200)
        self.token_file(b"new\nmeek\ngreedy")
        service.reload()
        answer = service.post("greedy", type="ulid")
        self.assertEqual(answer.verdict, (429, "RATE_LIMITED"))
        self.assertIn(int(answer.headers["Retry-After"]), range(9000, 10002))
        self.assertEqual(service.post("meek", type="ulid").status, 200)

    def test_allowance_comes_back(self):
        service = self.serve("--rate-limit", "10000")
        wait_for("the limit", lambda: service.post(type="ulid", count=10000).status == 429)
        wait_for("its end", lambda: service.post(type="ulid", count=10000).status == 200)

    def test_refused_requests_cost_nothing(self):
        service = self.serve("--rate-limit", "1")
        self.assertEqual([service.post(count=10000).status for _ in range(3)], [503] * 3)

    def test_zero_is_no_limit(self):
        service = self.serve("--rate-limit", "0")
        for _ in range(3):
            self.assertEqual(service.post(type="ulid", count=10000).status, 200)


tap.main()
