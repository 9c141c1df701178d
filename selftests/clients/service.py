#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Each package as a client of snowflake-httpd. device.py has the 503 of every state."""
import re
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

import fetched
import tap
from drivers import PATIENT, Config, Driver, Unavailable, in_each_language
from endpoints import Stub, always, answer, closed_port, counting, httpd, refusal

TOKEN = "0123456789abcdef0123456789abcdef=="
WORK = Path(tempfile.mkdtemp())
LAYOUT = "41,3,7,12@2024-01-01"
LOCAL = {"SNOWFLAKE_DEVICE": "local", "SNOWFLAKE_LAYOUT": LAYOUT}


def setUpModule():
    global URL
    unittest.addModuleCleanup(subprocess.run, ["rm", "-r", WORK])
    (WORK / "tokens").write_text(TOKEN + "\n")
    URL = unittest.enterModuleContext(httpd("--token-file", WORK / "tokens", **LOCAL))
    [recipe] = re.findall(r"^```sh\n(.*?)^```", (tap.ROOT / "docs/languages.md").read_text(),
                          re.M | re.S)
    sign = recipe[recipe.rindex("openssl"):]
    script = (recipe.replace("DNS:ids.example.com", "IP:127.0.0.2")
              + "mv cert.pem misnamed.pem; mv key.pem misnamed.key\n"
              + sign.replace("DNS:ids.example.com", "IP:127.0.0.1")
              + "mv cert.pem right.pem; mv key.pem right.key\n"
              + "keytool -importcert -noprompt -file ca.pem -keystore ca.p12 -storepass secret")
    subprocess.run(["sh", "-ec", script], cwd=WORK, check=True, capture_output=True)


def tls_httpd(name):
    return httpd("--tls-cert", WORK / f"{name}.pem", "--tls-key", WORK / f"{name}.key", **LOCAL)


def counts(stub):
    return [wish["count"] for wish in stub.wishes()]


@in_each_language
class Service:
    def open(self, **options):
        return self.ids.open(**{"device": URL, "token_file": WORK / "tokens", **PATIENT, **options})

    def test_the_variables_name_the_service(self):
        with Driver(self.language, SNOWFLAKE_DEVICE=URL.upper() + "/",
                    SNOWFLAKE_TOKEN_FILE=WORK / "tokens", http_proxy=URL) as ids:
            self.assertRises(ids.next(2) + ids.take(0) + ids.take(20001) + ids.next(), 20004)

    def test_threads(self):
        for max_age_ms in 0, 1000:
            self.assertDistinct(self.open(max_age_ms=max_age_ms).lists("threads", 6, 30), 180)

    def test_the_services_layout(self):
        decoded = self.open().decode(self.open().next()[0])
        self.assertEqual((decoded["dc"], decoded["worker"]), (7, 127))
        self.assertRises(self.open(layout=LAYOUT).next(), 1)
        with self.assertRaisesRegex(Config, "layout 41,3,7,12@1704067200000, not twitter"):
            self.open(layout="twitter").next()

    def test_token_files_as_people_save_them(self):
        file = WORK / "token"
        self.open(token_file=file)
        for text in (TOKEN, f"\ufeff{TOKEN}\r\n", f"# billing\r\r \t{TOKEN}  # since May\rold\r",
                     f"\n\n{TOKEN} \n\n"):
            file.write_bytes(text.encode())
            self.assertRises(self.ids.next(), 1)
        for data in (b"", b"# none\n", f"Bearer {TOKEN}".encode(), TOKEN.encode("utf-16"),
                     TOKEN.encode("utf-16-be"), b"\xff" + TOKEN.encode(), b"x" * 257):
            file.write_bytes(data)
            with self.assertRaisesRegex(Config, "must have a token alone") as caught:
                self.ids.next()
            self.assertNotIn(TOKEN, str(caught.exception))

    def test_a_wrong_or_missing_token(self):
        (WORK / "wrong").write_text("wrong")
        self.assertBadConfig("401.*SNOWFLAKE_TOKEN_FILE", device=URL, **PATIENT)
        self.assertBadConfig("401", device=URL, token_file=WORK / "wrong", **PATIENT)
        self.assertBadConfig("cannot read the token file", device=URL, token_file=WORK / "none")

    def test_bad_addresses(self):
        for url in ("http://", URL + "/?token=hunter2", URL.replace("//", "//me:hunter2@"),
                    "http://127.0.0.1:port", "http://127.0.0.1:99999", URL + " "):
            self.assertNotIn("hunter2", self.assertBadConfig("address must be", device=url))
        self.assertBadConfig("404.*is that the address", device=URL + "/internal/ids", **PATIENT)

    def test_429(self):
        with httpd("--rate-limit", 1, **LOCAL) as url:
            self.assertRises(self.open(device=url).take(100), 100)
            self.assertGreater(self.assertRefuses("rate_limited", lambda: self.ids.take(100)), 1000)

    def test_503(self):
        with httpd() as url:
            self.assertEqual(self.assertRefuses("no_device", self.open(device=url).next), 0)
            self.assertRefuses("no_device", self.open(device=url, layout="twitter").next)

    def test_tls_is_verified(self):
        trusting = self.enterContext(Driver(
            self.language, [f"-Djavax.net.ssl.trustStore={WORK}/ca.p12",
                            "-Djavax.net.ssl.trustStorePassword=secret"],
            SSL_CERT_FILE=WORK / "ca.pem", NODE_EXTRA_CA_CERTS=WORK / "ca.pem"))
        right, misnamed = (self.enterContext(tls_httpd(name)) for name in ("right", "misnamed"))
        self.assertRises(trusting.open(device=right, **PATIENT).next(3), 3)
        for ids, url in (self.ids, right), (trusting, misnamed):
            with self.assertRaisesRegex(Unavailable, "(?i)unreachable.*(cert|alternative name)"):
                ids.open(device=url, **PATIENT).next()

    def test_a_service_that_is_down(self):
        with closed_port() as url:
            self.assertRefuses("unreachable", self.open(device=url).next)
            self.assertRefuses("unreachable", lambda: self.ids.decode(0))
            self.assertEqual(self.open(device=url, layout="mastodon").decode(0)["unix_ms"], 0)

    def test_a_service_that_hangs(self):
        for reply in None, answer('{"ids": ["1"]}')[:-3]:
            with Stub(lambda *_: reply) as stub:
                self.assertRefuses("unreachable", self.open(device=stub.url, timeout_ms=100).next)

    def test_those_who_wait_for_a_batch_share_its_time_out(self):
        with Stub(lambda *_: None) as stub:
            self.open(device=stub.url, timeout_ms=500, max_age_ms=100)
            if self.language != "Node":
                self.assertRefuses("unreachable", lambda: self.ids.ask("threads", 30, 1))
                self.assertLess(len(stub.requests), 150)
            stub.reply = counting()
            self.assertRises(self.open(device=stub.url, max_age_ms=100).next(), 1)

    def test_wrong_answers_give_no_id(self):
        for body in ("", "<html>", "[]", '{"ids": null}', '{"ids": ["1"]}', '{"ids": ["1", "1"]}',
                     '{"ids": ["1", "2", "3"]}', '{"ids": [1, 2]}', '{"ids": ["-1", "2"]}',
                     '{"ids": ["1", "9223372036854775808"]}', '{"ids": ["1", "2e3"]}',
                     " " * 2**21 + '{"ids": ["1", "2"]}'):
            with self.subTest(body=body[-50:]), Stub(lambda *_: answer(body)) as stub:
                self.assertRefuses("unreachable", lambda: self.open(device=stub.url).take(2))

    def test_a_proxys_error(self):
        with Stub(lambda *_: answer("<html>", 502, "Retry-After: 7")) as stub:
            self.open(device=stub.url)
            self.assertEqual(self.assertRefuses("unreachable", self.ids.next), 7000)

    def test_a_redirect_is_not_followed(self):
        with Stub(counting()) as other:
            with Stub(lambda *_: answer("", 307, f"Location: {other.url}")) as stub:
                self.assertBadConfig("307", device=stub.url, **PATIENT)
            self.assertEqual(other.requests, [])

    def test_connections_are_kept_and_replaced(self):
        with Stub(counting()) as stub:
            self.assertEqual(self.open(device=stub.url + "/ids").next(20), list(range(1, 21)))
            self.assertLess(len(stub.links), 10)
            self.assertIn("POST /ids/internal/ids ", stub.requests[0][0])
            stub.keep_alive = False
            self.assertRises(self.ids.next(5), 5)

    def test_the_batch_follows_demand(self):
        with Stub(counting()) as stub:
            self.assertEqual(self.open(device=stub.url, max_age_ms=60000).next(3000),
                             list(range(1, 3001)))
            self.assertEqual(counts(stub), [2**n for n in range(10)] + [1000, 1000])
            self.open(device=stub.url, max_age_ms=50).take(400)
            for _ in range(3):
                time.sleep(0.06)
                self.ids.next()
            self.assertEqual(counts(stub)[12:], [400, 400, 1, 1])


class StrictPython(unittest.TestCase):
    def test_the_manuals_ca_is_trusted(self):
        python = fetched.conda("python=3.13", "time-machine", "freezegun") / "bin/python"
        with Driver("Python", python=python, SSL_CERT_FILE=WORK / "ca.pem") as ids:
            with tls_httpd("right") as url:
                self.assertEqual(len(ids.open(device=url, **PATIENT).next(2)), 2)


def drip():
    """An answer that never pauses for long, and never ends."""
    yield b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n"
    while True:
        time.sleep(0.02)
        yield b" "


def peak_kib(driver):
    status = Path(f"/proc/{driver.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1])


@in_each_language
class Strangers:
    def test_answers_that_are_not_http_as_we_know_it(self):
        chunked = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
        for reply in (b"HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n\r\n",
                      b"HTTP/1.1 100 Continue\r\n\r\n", answer("", 408), answer("", 204),
                      b"HTTP/1.1 2", b"HTTP/1.1\r\n\r\n", b"HTTP/1.1 abc\r\n\r\n",
                      b"SSH-2.0-OpenSSH\r\n", b"\0" * 99,
                      chunked + b"-5\r\nhello\r\n0\r\n\r\n", chunked + b"ffffffffffffffffff\r\n",
                      b"HTTP/1.1 200 OK\r\nContent-Length: -5\r\n\r\n",
                      b"HTTP/1.1 200 OK\r\nContent-Length: 99999999999999999999\r\n\r\n",
                      answer("[" * 100000), answer("1" * 100000)):
            for prefix, stays, options in ("", False, PATIENT), ("loan+", True, {"timeout_ms": 99}):
                with self.subTest(reply[:70], stays=stays), Stub(always(reply), stays) as stub:
                    self.ids.open(device=prefix + stub.url, **options)
                    self.assertRefuses("unreachable", self.ids.next)

    def test_the_time_out_is_for_the_whole_answer(self):
        with Stub(lambda *_: drip()) as stub:
            self.assertRefuses("unreachable", self.ids.open(device=stub.url, timeout_ms=300).next)

    def test_a_chunked_answer(self):
        with Stub(always(b'HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n'
                         b'8\r\n{"ids": \r\n6\r\n["7"]}\r\n0\r\n\r\n')) as stub:
            self.assertEqual(self.ids.open(device=stub.url, **PATIENT).next(2), [7, 7])

    def test_odd_parts_of_a_refusal_are_left_out(self):
        for reply, state, retry_ms in (
                (refusal("expired", message={"a": 1}), "expired", 0),
                (refusal("expired", message=None), "expired", 0),
                (refusal("new_state", 500), "new_state", 0),
                (refusal("expired", 503, "Retry-After: 999999999"), "expired", 999999999000),
                *((refusal("expired", 503, f"Retry-After: {value}"), "expired", 0)
                  for value in ("9" * 10, "9" * 400, "-1", "1.5", "Fri, 31 Dec 2100 23:59:59 GMT")),
                *((refusal(state), "unreachable", 0) for state in (7, {}, "", "A b", "x" * 33)),
                (answer('{"error": "no"}', 503), "unreachable", 0)):
            with self.subTest(reply[-90:]), Stub(always(reply)) as stub:
                self.ids.open(device=stub.url, **PATIENT)
                self.assertEqual(self.assertRefuses(state, self.ids.next), retry_ms)

    def test_a_huge_token_file_is_not_read(self):
        with tempfile.NamedTemporaryFile("w") as file:
            print(TOKEN, file=file)
            file.truncate(2**20)
            self.assertRises(self.ids.open(device=URL, token_file=file.name, **PATIENT).next(), 1)
            before = peak_kib(self.ids)
            for size in 2**20 + 1, 200 * 10**6:
                file.truncate(size)
                self.assertRaisesRegex(Config, "token file.*1 MiB", self.ids.next)
            self.assertLess(peak_kib(self.ids) - before, 100000)

    def test_variables_set_the_times(self):
        with Driver(self.language, SNOWFLAKE_MAX_AGE_MS=" 60000 ",
                    SNOWFLAKE_TIMEOUT_MS="50") as ids:
            with Stub(counting()) as stub:
                ids.open(device=stub.url, **PATIENT).next(4)
                ids.open(device=stub.url, max_age_ms=0, **PATIENT).next(2)
                self.assertEqual(counts(stub), [1, 2, 4, 1, 1])
            with Stub(lambda *_: time.sleep(4.5) or answer('{"ids": ["7"]}')) as stub:
                self.assertRefuses("unreachable", ids.open(device=stub.url).next)

    def test_a_bad_variable_is_named(self):
        for max_age, timeout in ("100ms", "0"), ("60001", "1e3"):
            with Driver(self.language, SNOWFLAKE_MAX_AGE_MS=max_age,
                        SNOWFLAKE_TIMEOUT_MS=timeout) as ids:
                for name, options in ("MAX_AGE", PATIENT), ("TIMEOUT", {"max_age_ms": 0}):
                    with self.assertRaisesRegex(Config, f"SNOWFLAKE_{name}_MS"):
                        ids.open(device="local", **options).next()
                self.assertRises(ids.open(device="local", max_age_ms=0, **PATIENT).next(), 1)


tap.main()
