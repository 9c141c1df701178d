#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The command line, times, bounds, and all else of snowflakectl that needs no device."""
import os
import re
import time
import uuid

import tap
from ctl import EPOCH, Case, make_id, objects, on_terminal

MARCH = 1772323200000
DAY = 86400000
BOUNDS = ("bounds", "--layout", "twitter")


class Usage(Case):
    def test_version(self):
        version = re.escape((tap.ROOT / "VERSION").read_text().strip())
        self.assertRegex(self.ok("--version").out, rf"\Asnowflakectl {version}(\+[\w.]+)?\n\Z")

    def test_every_command_has_help_and_is_documented(self):
        names = re.findall(r"^  ([a-z]+) ", self.ok("--help").out, re.M)
        docs = "".join(path.read_text() for path in (tap.ROOT / "docs").glob("*.md"))
        self.assertIn("doctor", names)
        for name in names:
            text = self.ok(name, "--help").out
            self.assertTrue(text.startswith(f"usage: snowflakectl {name} "))
            self.assertEqual(self.ok("help", name).out, text)
            for word in f"`{name}`", *re.findall(r"--[a-z-]+", text):
                self.assertTrue(word in docs, word)

    def test_bad_usage(self):
        slot = "set", "--dc", 1, "--worker", 4
        for cause, *args in [
            ("unknown command 'sett'", "sett"), ("unknown option '--jso'", "status", "--jso"),
            ("unexpected argument 'x'", "revoke", "x"), ("takes no value", "stats", "--json=1"),
            ("needs a value", "next", "-n"), ("needs a value", "set", "--dc", "--worker", 1),
            ("given twice", *slot, "--worker", 5), ("name a slot", "set"),
            ("not both", *slot, "--not-before", "now", "--after-id", 1),
            ("no zone", *slot, "--not-before", "2026-03-01 10:00"),
            ("digits were lost", *slot, "--after-id", "2.1364E+18"),
            ("too large", "next", "-n", 2**64), ("unknown type", "next", "--type", "uuid1"),
            ("unknown encoding", "decode", "--encoding", "raw", 1),
            ("text form", "next", "--type", "ulid", "--encoding", "hex"),
            ("JSON", "next", "--encoding", "raw", "--json"), ("give ids", "decode"),
            ("give files", "audit"), ("two times", "bounds", "now"),
            ("no columns", "audit", "--encoding", "raw", "--column", "id", "-"),
            *[("whole decimal", "set", "--dc", 1, "--worker", text)
              for text in ("", "-1", "+1", "0x10", "4 ", "4.0", "1e1")],
        ]:
            self.refused(cause, *args, status=2)

    def test_json_may_come_first(self):
        [value] = objects(self.ok("--json", "decode", "--layout=discord", "--", 7))
        self.assertEqual(value["id"], "7")

    def test_some_other_file_as_the_device(self):
        plain = self.file("12345678")
        os.mkfifo(plain.parent / "fifo")
        for path in plain, plain.parent / "fifo", plain.parent:
            for args in ["next"], ["set", "--dc", 1, "--worker", 4]:
                self.refused("not the binary snowflake device; check SNOWFLAKE_DEVICE", *args,
                             env={**os.environ, "SNOWFLAKE_DEVICE": str(path)})
        self.assertEqual(plain.read_text(), "12345678")

    def test_a_full_disk_is_a_failure(self):
        with open("/dev/full", "wb") as full:
            for args in (["--help"], ["--version"], ["decode", 1], ["decode", "-"], ["audit", "-"],
                         [*BOUNDS, "now", "now+1h"], ["next", "--type", "ulid", "-n", 2**63]):
                self.refused("cannot write the output: No space", *args, data="1\n", stdout=full)


class Times(Case):
    def parse(self, text):
        return self.json("bounds", "--layout", "mastodon", text, "9999-12-31",
                         env={**os.environ, "TZ": "JST-9"})["from_ms"]

    def test_accepted(self):
        for text, ms in [
            ("2026-03-01", 0), ("2026-03-01T00:00:00Z", 0), (" '2026-03-01t00:00z' ", 0),
            ("2026-03-01 01:00:00.25+01", 250), ("2026-02-28T18:30:00-05:30", 0),
            ("2026-03-01 01:00:00 +0100", 0), ("2026-03-01 00:00:00,123999999 UTC", 123),
            ("2026-02-28T23:59:60Z", 0), (MARCH + 7, 7), (f"@{MARCH // 1000}.5", 500), (0, -MARCH),
        ]:
            self.assertEqual(self.parse(text), MARCH + ms, text)

    def test_now(self):
        for text, shift in ("now", 0), ("NOW-1h30m", -5400000), ("now+2d", 2 * DAY):
            before = time.time() * 1000 - 1
            self.assertTrue(before <= self.parse(text) - shift <= time.time() * 1000)

    def test_refused(self):
        for text, cause in [
            ("2026-03-01T10:00:00", "no zone"), ("2026-03-01 10:00 IST", "unknown time zone"),
            ("01/03/2026", "ambiguous"), ("26-03-01", "ambiguous"), ("", "not a time"),
            ("2026-02-29", "no such date"), ("2100-02-29", "no such"), ("2026-13-01", "no such"),
            ("2026-03-01T24:00Z", "time of day"), ("2026-03-01T10:00+24:00", "zone"),
            (MARCH // 1000, f"seconds; write @{MARCH // 1000}"), (f"@{MARCH}", "seconds"),
            (20260301, "not 8"), (202603011000, "could be a date"), (MARCH * 1000, "not 16"),
            (make_id(MARCH), "not 19"), ("1969-12-31", "1970"), ("now-99999d", "1970"),
            ("now-1", "duration"), ("nowish", "not a time"), (-1, "not a time"),
        ]:
            self.refused(f"FROM .*{cause}", *BOUNDS, text, "now", status=2)


class Bounds(Case):
    def bounds(self, *args):
        return [int(line) for line in self.ok(*BOUNDS, *args).out.splitlines()]

    def test_both_ends_are_included(self):
        self.assertEqual(self.bounds(MARCH, MARCH + 5),
                         [make_id(MARCH, 0, 0), make_id(MARCH + 5, 31, 31, 4095)])

    def test_a_date_is_a_whole_day(self):
        self.assertEqual(self.bounds("2026-03-01", "2026-03-01"),
                         [make_id(MARCH, 0, 0), make_id(MARCH + DAY, 0, 0) - 1])

    def test_cut_to_the_time_field(self):
        self.assertEqual(self.bounds("1999-01-01", "2999-01-01"), [0, 2**63 - 1])

    def test_no_such_ids(self):
        self.refused("ends before it starts", *BOUNDS, MARCH + 1, MARCH)
        self.refused("before the layout's epoch, 2010-11-04", *BOUNDS, 0, EPOCH - 1)
        self.refused("after the time field ends, 2080", *BOUNDS, EPOCH + 2**41, "2999-01-01")

    def test_json_and_encoding(self):
        value = self.json(*BOUNDS, "--encoding", "hex", EPOCH, EPOCH)
        self.assertEqual((value["low"], value["high"]), ("0" * 16, "00000000003fffff"))
        self.assertIn("layout twitter", on_terminal(*BOUNDS, EPOCH, EPOCH))


class Next(Case):
    def test_ordered_types(self):
        for kind in "ulid", "uuid7":
            before = time.time() * 1000 - 1
            ids = self.ok("next", "--type", kind, "-n", 5000).out.splitlines()
            self.assertEqual((len(ids), ids), (5000, sorted(set(ids))))
            value = self.json("decode", ids[0])
            self.assertEqual(value["layout"], kind)
            self.assertTrue(before <= value["unix_ms"] <= time.time() * 1000)

    def test_uuid4(self):
        self.assertEqual(uuid.UUID(self.json("next", "--type", "uuid4")["id"]).version, 4)
        data = self.ok("next", "--type=uuid4", "--encoding=raw", "-n010").stdout
        self.assertEqual((len(data), uuid.UUID(bytes=data[:16]).version), (160, 4))
        self.assertEqual(self.ok("next", "--type", "uuid4", "-n", 0).out, "")

    def test_no_raw_on_a_terminal(self):
        self.assertIn("binary", on_terminal("next", "--type", "ulid", "--encoding", "raw"))


tap.main()
