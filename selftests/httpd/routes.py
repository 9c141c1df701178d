#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""What the routes answer without a device. ULIDs stand in where a request must succeed."""
import json
import re
import uuid
from pathlib import Path
from urllib.parse import urlencode

import jsonschema
import yaml

import tap
from service import SPEC, SPEC_FILE, Case, read_answer, samples, strict


class Routes(Case):
    def setUp(self):
        super().setUp()
        self.service = self.serve()

    def send(self, body, headers=None):
        return self.service.ask("POST", "/internal/ids", body, headers)

    def decode(self, **query):
        return self.service.get("/decode?" + urlencode(query))

    def test_openapi_file_is_valid_and_served(self):
        schema = Path("/usr/share/openapi-specification/schemas/v3.0/schema.yaml")
        jsonschema.validate(SPEC, yaml.safe_load(schema.read_text()))
        self.assertEqual(self.service.get("/openapi.yaml").text, SPEC_FILE.read_text())

    def test_openapi_file_lists_exactly_the_routes(self):
        table = (tap.ROOT / "userspace/httpd/routes/routes.c").read_text()
        self.assertCountEqual(re.findall(r'\{ "(/.*?)", route_', table), SPEC["paths"])
        for path, operations in SPEC["paths"].items():
            for method in "GET", "POST", "PUT", "DELETE", "OPTIONS":
                answer = self.service.ask(method, path)
                if method.lower() in operations:
                    self.assertNotIn(answer.status, (404, 405), (method, path))
                else:
                    self.assertEqual(answer.verdict, (405, "METHOD_NOT_ALLOWED"))
                    self.assertIn(next(iter(operations)).upper(), answer.headers["Allow"])
        self.assertEqual(self.service.get("/internal/id").verdict, (404, "NOT_FOUND"))

    def test_orders_are_judged_as_the_openapi_file_does(self):
        schema = jsonschema.Draft4Validator(strict(SPEC["components"]["schemas"]["Order"]))
        orders = [{"count": n} for n in (-1, 0, 1, 10000, 10001, 2**32 + 1, 1.5, "5", True, None)]
        orders += [{"format": x} for x in ("number", "string", "hex", 1, None)]
        orders += [{"type": x} for x in ("snowflake", "ulid", "uuid7", "uuid4", "uuid", [])]
        for order in *orders, {}, {"cuont": 5}, [], 5, None:
            answer = self.send(json.dumps(order))
            self.assertEqual(answer.status != 400, schema.is_valid(order), order)

    def test_bad_bodies_name_the_cause(self):
        for body, code, cause in [
            (b'{"count": 10001}', "INVALID_COUNT", "1 to 10000"),
            (b'{"count": 99999999999999999999}', "INVALID_REQUEST", "too big"),
            (b'{"count": 1, "count": 2}', "INVALID_REQUEST", "duplicate"),
            (b'{"count": 1} x', "INVALID_REQUEST", "not valid JSON"),
            (b"count=5", "INVALID_REQUEST", "not valid JSON"),
            (b'{"\xff": 1}', "INVALID_REQUEST", "not valid JSON"),
            (b"[" * 4096, "INVALID_REQUEST", "not valid JSON"),
            ("{}".encode("utf-16"), "INVALID_REQUEST", "UTF-16"),
            (('{"x' + "é" * 30 + '": 1}').encode(), "INVALID_REQUEST", "unknown field"),
            (b'{"\\"<b>": 1}', "INVALID_REQUEST", "'\"<b>'"),
            (b'{"type": "ulid", "format": "number"}', "INVALID_REQUEST", "never a number"),
        ]:
            answer = self.send(body)
            self.assertEqual(answer.verdict, (400, code), body)
            self.assertIn(cause, answer.error["message"])
        self.assertEqual(self.service.ask("POST", "/internal/ids?count=5").status, 400)

    def test_byte_order_mark_is_skipped(self):
        self.assertEqual(self.send(b'\xef\xbb\xbf{"type": "ulid"}\r\n').status, 200)

    def test_body_limit(self):
        for size, status in (4096, 200), (4097, 413), (1 << 20, 413):
            body = b'{"type": "ulid"}'.ljust(size)
            self.assertEqual(self.send(body).status, status, size)
            self.assertEqual(self.send(iter([body[:9], body[9:]])).status, status, size)

    def test_huge_body_is_refused_unread(self):
        head = b"POST /internal/ids HTTP/1.1\r\nHost: t\r\nContent-Length: %s\r\n\r\n"
        for rest in b"99999999999", b"5000\r\nExpect: 100-continue":
            with self.service.connect() as connection:
                connection.sendall(head % rest)
                self.assertEqual(read_answer(connection).verdict, (413, "BODY_TOO_LARGE"))

    def test_ulids_and_uuids(self):
        ulids = self.service.post(type="ulid", count=10000).json["ids"]
        self.assertEqual((ulids, len(ulids)), (sorted(set(ulids)), 10000))
        self.assertEqual(self.decode(id=ulids[0]).json["layout"], "ulid")
        for version in 4, 7:
            made = self.service.post(type=f"uuid{version}", count=100).json["ids"]
            self.assertEqual([uuid.UUID(text).version for text in set(made)], [version] * 100)

    def test_lists_around_the_size_of_a_block(self):
        for kind, counts in ("ulid", (558, 559, 817, 818, 819, 820)), ("uuid4", range(612, 617)):
            for count in counts:
                self.assertEqual(len(set(self.service.post(type=kind, count=count).json["ids"])),
                                 count)

    def test_without_the_module(self):
        for answer in self.service.post(), self.service.get("/healthz"):
            self.assertEqual(answer.verdict, (503, "ID_GENERATOR_UNAVAILABLE"))
            self.assertIn("module is not loaded", answer.error["message"])
            self.assertEqual(answer.error["state"], "no_device")
            self.assertNotIn("Retry-After", answer.headers)
        self.assertEqual(self.service.get("/status").json["state"], "no_device")
        self.assertEqual(samples(self.service.get("/metrics").text)["snowflake_device_up"], 0)

    def test_head(self):
        head, get = self.service.ask("HEAD", "/status"), self.service.get("/status")
        self.assertEqual((head.status, head.headers["Content-Length"]), (200, str(len(get.text))))

    def test_request_id_stays_text_in_the_log(self):
        forged = 'a" dc=9 worker=9 %s\\'
        answer = self.service.post(headers={"X-Request-Id": forged})
        self.assertEqual(answer.headers["X-Request-Id"], forged)
        self.service.wait_log(re.escape(f"request_id={json.dumps(forged)} dc=none"))

    def test_request_id_is_made_if_absent_or_unfit(self):
        for headers in {}, {"X-Request-Id": "x" * 129}, {"X-Request-Id": "\x1b[2J"}:
            made = self.service.post(headers=headers).headers["X-Request-Id"]
            self.service.wait_log(f'request_id="{uuid.UUID(made)}"')

    def test_successes_are_not_logged_but_counted(self):
        before = self.service.log()
        self.service.post(type="ulid")
        self.service.post(count=0)
        self.service.post(count=0)
        counts = samples(self.service.get("/metrics").text)
        self.assertEqual([counts[f'snowflake_http_requests_total{{status="{status}"}}']
                          for status in (200, 400, 503)], [1, 2, 0])
        self.service.stop()
        self.assertRegex(self.service.log().removeprefix(before), "^.*stopping.*\n$")

    def test_each_refusal_is_logged_or_counted(self):
        with self.service.paused():
            connections = [self.enterContext(self.service.connect()) for _ in range(300)]
            for connection in connections:
                connection.sendall(b"POST /internal/ids HTTP/1.1\r\nHost: t\r\n\r\n")
        self.assertEqual({each.recv(12) for each in connections}, {b"HTTP/1.1 503"})
        self.service.stop()
        dropped = sum(map(int, re.findall(r"(\d+) more refusals", self.service.log())))
        self.assertEqual(self.service.log().count("request_id=") + dropped, 300)

    def test_decode(self):
        number = (1700000000000 - 1288834974657) << 22 | 3 << 17 | 30 << 12 | 4095
        for query in {"id": f' "{number}",'}, {"id": f"{number:x}", "encoding": "hex"}:
            decoded = self.decode(layout="twitter", **query).json
            self.assertEqual((decoded["id"], decoded["time"]),
                             (str(number), "2023-11-14T22:13:20.000Z"))
            self.assertEqual([field["value"] for field in decoded["fields"][2:]],
                             ["3", "30", "4095", "126"])
        custom = self.decode(id=5 << 22, layout="41,10,12@2020-01-01").json
        self.assertEqual(custom["time"], "2020-01-01T00:00:00.005Z")

    def test_decode_shows_every_bit_once(self):
        random = uuid.uuid4()
        cases = [({"id": 2**63 - 2, "layout": name}, f"{2**63 - 2:064b}")
                 for name in self.service.get("/status").json["decoder"]["layouts"]]
        for query, bits in *cases, ({"id": random}, f"{random.int:0128b}"):
            fields = self.decode(**query).json["fields"]
            self.assertEqual("".join(f["binary"] for f in fields if f["role"] != "folded"), bits)
        self.assertIsNone(self.decode(id=random).json["time"])

    def test_decode_finds_the_id_in_text(self):
        tweet = "1541815603606036480"
        for text in (f"https://x.com/a/status/{tweet}?s=20", f"<@{tweet}>", f"id: {tweet}.",
                     f"Order #{tweet} failed at 12:30, twice"):
            self.assertEqual(self.decode(id=text).json["id"], tweet, text)
        several = self.decode(id=f"{tweet} or 867793854505943041")
        self.assertEqual(several.verdict, (400, "INVALID_ID"))
        self.assertRegex(several.error["message"], f"{tweet}.*867793854505943041")

    def test_decode_in_other_shapes(self):
        for layout, text, time in [
            ("seata", "2207391485099498761", "2025-03-11T06:26:21.629Z"),
            ("ulid", "0190b7f8-bb85-82b5-c942-8533325b988a", "2024-07-15T19:57:29.861Z"),
            ("ulid", "01ARYZ6S41TSV4RRFFQ69G5FAV", "2016-07-30T22:36:16.385Z"),
            ("all", "1541815603606036480", "2022-06-28T16:07:40.105Z"),
        ]:
            self.assertEqual(self.decode(id=text, layout=layout).json["time"], time)
        self.assertEqual(self.decode(id=5, layout="ulid").verdict, (400, "INVALID_ID"))

    def test_decode_gives_the_other_readings(self):
        readings = self.decode(id="867793854505943041").json["readings"]
        self.assertIn({"layout": "discord", "unix_ms": (867793854505943041 >> 22) + 1420070400000,
                       "time": "2021-07-22T15:42:57.744Z", "plausible": True}, readings)
        plausible = [each["plausible"] for each in readings]
        self.assertEqual((plausible, plausible[-1]), (sorted(plausible, reverse=True), False))

    def test_decode_refusals(self):
        for query, code in [
            ("", "INVALID_REQUEST"), ("id=1&id=2", "INVALID_REQUEST"),
            ("id=1&layuot=discord", "INVALID_REQUEST"), ("id=1&encoding=x", "INVALID_REQUEST"),
            ("id=1%002", "INVALID_REQUEST"), ("id=1&layout=x", "INVALID_LAYOUT"),
            ("id", "INVALID_ID"), ("id=2.1364E%2B18", "INVALID_ID"), ("id=%ff", "INVALID_ID"),
            (f"id={2**64}", "INVALID_ID"),
        ]:
            self.assertEqual(self.service.get(f"/decode?{query}").verdict, (400, code), query)


tap.main()
