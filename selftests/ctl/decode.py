#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""snowflakectl decode."""
import csv
import os
import re
import select
import subprocess
import time
import uuid

import tap
from ctl import CTL, EPOCH, Case, make_id, objects, on_terminal, run

MS = 1700000000123
ID = make_id(MS, 3, 17, 42)
ULID = "01HF7YAT3VABCDEFGHJKMNPQRS"
UUID = "018bcfe5-687b-7abc-8def-0123456789ab"
TWITTER = ("decode", "--layout", "twitter")


def fields(value, *names):
    return [value[name] for name in names]


class Layouts(Case):
    def test_public_vectors(self):
        path = tap.ROOT.parent / "shared/vectors.tsv"
        if not path.exists():
            self.skipTest("optional: ../shared/vectors.tsv is absent")
        with path.open() as file:
            rows = list(csv.DictReader(file, delimiter="\t"))
        self.assertTrue(rows)
        for row in rows:
            encoding = row["encoding"].replace("-", "dec")
            by_shape = ["twitter"] if row["layout"] in ("ulid", "uuid") else []
            for layout in [row["layout"], *by_shape]:
                args = "decode", "--layout", layout, "--encoding", encoding, row["id"]
                with self.subTest(args):
                    if row["unix_ms"] == "refuse":
                        self.refused(row["id"], *args)
                    else:
                        self.assertEqual(self.json(*args)["unix_ms"], int(row["unix_ms"]))

    def test_twitter(self):
        before = time.time() * 1000 - 1
        value = self.json(*TWITTER, ID)
        self.assertTrue(before <= MS + value.pop("age_ms") <= time.time() * 1000)
        self.assertEqual(value, {
            "id": str(ID), "unix_ms": MS, "time": "2023-11-14T22:13:20.123Z", "layout": "twitter",
            "timestamp": MS - EPOCH, "dc": 3, "worker": 17, "sequence": 42, "node": 113})

    def test_the_others(self):
        for layout, number, expected in [
            ("discord", 2**63 | 1 << 17 | 2 << 12 | 3,
             dict(unix_ms=1420070400000 + 2**41, worker=1, process=2, sequence=3)),
            ("instagram", 5 << 23 | 8191 << 10 | 3,
             dict(unix_ms=1314220021726, shard=8191, sequence=3)),
            ("mastodon", 2**64 - 1, dict(time="+010889-08-02T05:31:50.655Z", tail=65535)),
            ("Sonyflake", 5 << 24 | 255 << 16 | 3,
             dict(unix_ms=1409529600050, sequence=255, machine=3, layout="sonyflake")),
            ("41,10,12@2020-01-01", 5 << 22 | 1023 << 12 | 3,
             dict(unix_ms=1577836800005, node=1023, layout="41,10,12@1577836800000")),
            (f"41/5/5/12@{EPOCH}", ID, dict(layout="twitter")),
            ("worker:10,time:41,seq:12@1588435200000", 2207391485099498761,
             dict(worker=245, time="2025-03-11T06:26:21.629Z")),
            ("seata", 2207391485099498761, dict(worker=245, time="2025-03-11T06:26:21.629Z")),
            ("sonyflake2", 5 << 24, dict(time="2025-01-01T00:00:00.050Z")),
            ("tsid", 2**63 | 9 << 12, dict(unix_ms=1577836800000 + 2**41, node=9)),
            (f"1,41,10,12@{EPOCH}", ID, dict(unix_ms=MS, node=113)),
            (f"1, 41, 5, 5, 12 @ {EPOCH}", ID, dict(layout="twitter")),
            (f"sign:1,time : 41,dc:5,worker:5,sequence:12@{EPOCH}", ID, dict(layout="twitter")),
            ("1,28x1s,22,13@2016-05-20", 3 << 35, dict(time="2016-05-20T00:00:03.000Z")),
            ("discord", -9223372036854775793, dict(id=str(2**63 + 15), sequence=15)),
            ("time:4x1000ms, big:60@0", 2**61 - 1, dict(unix_ms=1000, big=str(2**60 - 1))),
        ]:
            value = self.json("decode", "--layout", layout, number)
            self.assertEqual({key: value[key] for key in expected}, expected)

    def test_bad_layouts(self):
        for layout, cause in [
            ("tiktok", "choose twitter, discord"), ("", "unknown"), ("41,5,5,12", "need an epoch"),
            ("41 10 12@2020-01-01", "commas between the widths, not spaces"),
            ("41,10,12 2020-01-01", "@ before the epoch"),
            ("41,10;12@2020-01-01", "field 2 must be followed by a comma"),
            ("41,5,5,14@0", "65 bits"), ("0,5@0", "no bits"), ("41@0", "2 to 4 widths"),
            ("41,1,1,1,1@0", "name each"), ("41,a:5,5@0", "name each"), ("41,,5@0", "a width"),
            ("node:5,seq:41@0", "named time"), ("41,a:1,a:2@0", "two fields"),
            ("41,id:5@0", "taken"), ("41x0ms,5@0", "tick"), ("41,5@1288834974", "seconds"),
            ("41,5@1614556800", "write @1614556800000"), ("10,41,12@0", "name the fields"),
            ("1,42,10,12@0", "65 bits"), ("41,5x1s@0", "only the time"),
            ("5,time:41@0", "name each"),
            ("time:9,a:1,b:1,c:1,d:1,e:1,f:1,g:1,h:1@0", "at most 8"), ('41,a":5@0', "NAME:WIDTH"),
        ]:
            self.refused(cause, "decode", "--layout", layout, 1, status=2)

    def test_all(self):
        found = objects(self.ok("decode", "--json", "--layout", "all", 867793854505943041))
        plausible = [value["plausible"] for value in found]
        self.assertEqual((len(found), plausible), (8, sorted(plausible, reverse=True)))
        by_name = {value["layout"]: value for value in found}
        self.assertEqual(fields(by_name["discord"], "unix_ms", "plausible"), [1626968577744, True])
        self.assertFalse(by_name["mastodon"]["plausible"])
        shown = self.ok("decode", "--layout", "all", 103254962155278888).out
        self.assertRegex(shown, r"2019-12-05\S+  layout=mastodon .* ago\)\n")
        self.assertNotIn("twitter", self.ok("decode", "--layout", "all", 2**63).out)
        self.assertEqual(self.json("decode", "--layout", "all", ULID)["layout"], "ulid")

    def test_no_bounds_unless_the_time_comes_first(self):
        self.refused("do not sort by time", "bounds", "--layout", "seata", "now", "now")

    def test_bits_that_the_layout_lacks(self):
        self.refused("too large.*twitter have 63 bits", *TWITTER, 2**63)
        self.refused("does not fit", "decode", "--layout", "64,0@0", 2**63)
        self.refused("negative", *TWITTER, -9223372036854775793)
        self.refused("below zero", "decode", "--layout", "discord", -2**63 - 1)


class Shapes(Case):
    def test_ulid(self):
        for text in ULID, ULID.lower():
            self.assertEqual(fields(self.json("decode", text), "id", "layout", "unix_ms"),
                             [ULID, "ulid", MS])
        self.assertEqual(self.json("decode", "0" * 26)["layout"], "ulid")
        self.assertEqual(self.json("decode", "--layout", "ulid", "1" + "0" * 25)["unix_ms"], 2**45)

    def test_a_ulid_from_a_uuid_column(self):
        value = self.json("decode", "--layout", "ulid", "0190b7f8-bb85-82b5-c942-8533325b988a")
        self.assertEqual(value["time"], "2024-07-15T19:57:29.861Z")

    def test_bad_ulids(self):
        for first in "89Z":
            self.refused("starts with 0 to 7", "decode", first + ULID[1:])
        self.refused("26 characters, and this has 25", "decode", ULID[:-1])
        self.refused("26 characters, and this has 27", "decode", ULID + "0")
        for letter in "ILOUilou":
            self.refused(f"character 26, '{letter}'.*no I, L, O or U", "decode", ULID[:-1] + letter)

    def test_uuid_spellings(self):
        for text in UUID.upper(), f"{{{UUID}}}", f'"{{{UUID}}}",', f"urn:uuid:{UUID}", \
                UUID.replace("-", ""):
            self.assertEqual(fields(self.json("decode", text), "id", "layout", "unix_ms"),
                             [UUID, "uuid7", MS])

    def test_uuid_versions(self):
        ticks = f"{(MS + 12219292800000) * 10000 + 9999:015x}"
        one = f"{ticks[7:]}-{ticks[3:7]}-1{ticks[:3]}-8005-00000000002a"
        six = f"{ticks[:8]}-{ticks[8:12]}-6{ticks[12:]}-8005-00000000002a"
        self.assertEqual(uuid.UUID(one).time, int(ticks, 16))
        for text in one, six:
            self.assertEqual(fields(self.json("decode", text), "unix_ms", "clock_seq", "node"),
                             [MS, 5, "0x00000000002a"])
        for text, layout in [(uuid.uuid4(), "uuid4"), (uuid.uuid5(uuid.NAMESPACE_DNS, ""), "uuid5"),
                             (uuid.UUID(int=0), "uuid"), (UUID.replace("-8", "-c"), "uuid")]:
            self.assertEqual(fields(self.json("decode", text), "layout", "unix_ms", "time"),
                             [layout, None, None])

    def test_bad_uuids(self):
        self.refused("32 hex digits, and this has 31", "decode", UUID[:-1])
        self.refused("'g', is not a hex digit", "decode", UUID[:-1] + "g")
        self.refused("8-4-4-4-12", "decode", UUID.replace("5-6", "56-"))
        self.refused("'{'", "decode", "{" + UUID)


class Encodings(Case):
    def test_against_plain_arithmetic(self):
        lower = "abcdefghijklmnopqrstuvwxyz"
        for name, digits, any_case in [
            ("hex", "0123456789abcdef", True), ("base36", "0123456789" + lower, True),
            ("base32", re.sub("[ilou]", "", "0123456789" + lower), True),
            ("base58", re.sub("[lIO]", "", "123456789" + lower + lower.upper()), False),
            ("zbase32", "ybndrfg8ejkmcpqxot1uwisza345h769", False),
        ]:
            def spell(number):
                high, low = divmod(number, len(digits))
                return (spell(high) if high else "") + digits[low]

            numbers = [*range(len(digits)), ID, 2**64 - 1]
            text = "\n".join(map(spell, numbers))
            args = "decode", "--layout", "discord", "--encoding", name
            for data in [text, text.upper()] if any_case else [text]:
                done = self.ok(*args, "--json", "-", data=data)
                self.assertEqual([int(value["id"]) for value in objects(done)], numbers)
            self.refused("too large", *args, spell(2**64))
            self.refused("character 2, '_'", *args, digits[1] + "_")

    def test_too_large(self):
        self.refused("too large", *TWITTER, "--encoding", "base58", "z" * 12)
        for digits in 2**64, "1" * 26, "9" * 32, "1" * 500:
            self.refused("too large", *TWITTER, digits)

    def test_lost_digits(self):
        for text in "2.1364E+18", "2,1364E+18", "2.1364e18", "2E+18", f"{ID}.0":
            self.refused("digits were lost", *TWITTER, text)

    def test_other_refusals(self):
        for text, cause in [("-5", "negative"), ("\u22125", "negative"), ("12x4", "character 3"),
                            ("1,234,567", "separator"), ("1 2", "separator"), ("", "no id"),
                            ('"12', "character 1"), ("0x", "'x'"), ("\uff11", "byte 0xef")]:
            self.refused(cause, *TWITTER, text)
        self.refused("is a file", *TWITTER, self.file(f"{ID}\n"))


class Input(Case):
    def ids(self, data):
        return [value["id"] for value in objects(self.ok(*TWITTER, "--json", "-", data=data))]

    def test_as_pasted(self):
        forms = ["  {}\t", '"{}"', "'{}',", ' "{}" , ', "`{}`", "\u201c{}\u201d", '="{}"', "'{}",
                 "{};", "\u00a0{}\u200b", "\u202a{}\u202c", "\ufeff{}", "000{}", "0x{:X}"]
        self.assertEqual(self.ids("\n\n \n".join(form.format(ID) for form in forms)),
                         [str(ID)] * len(forms))

    def test_as_saved(self):
        for charset in "utf-8", "utf-16-le", "utf-16-be":
            for bom in "", "\ufeff":
                for end in "\n", "\r\n", "\r":
                    text = f"{bom}{end}{ID}{end}\u201c{ULID}\u201d{end}{UUID}"
                    self.assertEqual(self.ids(text.encode(charset)), [str(ID), ULID, UUID])
        self.assertEqual(self.ids(""), [])

    def test_a_bad_line_spares_the_rest(self):
        done = run(*TWITTER, "--json", "-", data="1\r\n\r\n-2\r\n3\r\n4\0005\r\n\x1b[2J\r\n6")
        self.assertEqual(done.returncode, 1)
        self.assertEqual([value["id"] for value in objects(done)], ["1", "3", "6"])
        self.assertEqual(re.findall(r"line (\d+): '(.*?)'", done.err),
                         [("3", "-2"), ("5", r"4\x005"), ("6", r"\x1b[2J")])

    def test_cut_utf16(self):
        self.refused("line 1", *TWITTER, "-", data=f"\ufeff{ID}".encode("utf-16-le")[:-1])

    def test_line_limit(self):
        self.assertEqual(self.ids("7".rjust(65536) + "\r\n"), ["7"])
        done = run(*TWITTER, "--json", "-", data="7".rjust(65537) + "\n8\n")
        self.assertEqual((done.returncode, [value["id"] for value in objects(done)]), (1, ["8"]))
        self.assertIn("line 1: the line is longer than 64 KiB", done.err)

    def test_constant_memory(self):
        small = self.peak_bytes(*TWITTER, "-", chunks=[b"1\n"])
        large = self.peak_bytes(*TWITTER, "-", chunks=[b"1" * 2**20] * 32 + [b"\n1" * 100000])
        self.assertLess(large - small, 2**21)

    def test_answers_before_the_input_ends(self):
        for args, line in ([], ID), ([], f"see /a/{ID}"), ([], f'{{"id": {ID}}}'), (["--find"], ID):
            with subprocess.Popen([CTL, *TWITTER, *args, "-"], stdin=subprocess.PIPE,
                                  stdout=subprocess.PIPE, bufsize=0) as child:
                child.stdin.write(f"{line}\n".encode())
                self.assertTrue(select.select([child.stdout], [], [], 120)[0])
                self.assertIn(b"worker=17", child.stdout.readline())


class InText(Case):
    def test_one_id(self):
        forms = ["https://example.com/a1/status/{}?s=20&t=1700000000123", "<@!{}>", "[{}]", "#{}",
                 "id:{}", "See order {}.", "(order_{})", "order-{0}, again {0}", "%2F{}%3Fx",
                 '{{"post": "{}"}}', "\x1b[1;32m{}\x1b[0m", "at 1700000000123456: {}", "a\\n{}"]
        for text in ID, ULID, UUID:
            for form in forms:
                self.assertEqual(self.json(*TWITTER, form.format(text))["id"], str(text), form)
        self.assertEqual(self.json(*TWITTER, f"id = {ID}L;")["id"], str(ID))
        self.assertEqual(self.json("decode", "--layout", "discord", f"id=-{ID}")["id"],
                         str(2**64 - ID))

    def test_refusals_name_the_cause(self):
        for text, cause in [
            (f"https://discord.com/channels/{ID}/{ID + 1}", f"several ids.* {ID}, {ID + 1}$"),
            (" ".join(str(ID + i) for i in range(99)), r"several ids.*, \.\.\.$"),
            ("https://example.com/a-long-title-of-some-post", "no id in this text"),
            ("+" + "-" * 21 + "+" + "-" * 21, "no id in this text"),
            (f"commit a{ID}f", "no id in this text"), (f"x = 0.{ID}", "no id in this text"),
            (f'id: "{ID}', "cut short"), (f"id: {ID} " + "x" * 65536, "longer than 64 KiB"),
        ]:
            self.refused(cause, *TWITTER, text)

    def test_the_site_of_a_url_names_the_layout(self):
        def layout(text, *args):
            return self.json("decode", *args, text.format(ID),
                             env=os.environ | {"SNOWFLAKE_LAYOUT": "tsid"})["layout"]

        for text, expected in {
            "https://discord.com/users/{}": "discord", "(CANARY.Discord.com/users/{})": "discord",
            "https://cdn.discordapp.com/emojis/{}.png": "discord",
            "x.com/someone12345/status/{}?s=20": "twitter",
            "{0} is https://mobile.twitter.com/a/status/{0}": "twitter",
            "https://www.instagram.com/stories/a/{}/": "instagram",
            "https://mastodon.social/@a/{}": "mastodon",
            "https://netflix.com/{}": "tsid", "https://my-x.com/{}": "tsid",
            "https://x.com.example/{}": "tsid", "https://example.com/x.com/{}": "tsid",
            "https://x.com/a order {}": "tsid", "https://x.com/a,{}": "tsid",
        }.items():
            self.assertEqual(layout(text), expected, text)
        self.assertEqual(layout("https://x.com/a/status/{}", "--layout", "discord"), "discord")
        url = f"https://x.com/someone12345/status/{ID}"
        self.assertEqual(self.json("decode", "--encoding", "base36", url)["id"], str(ID))
        self.assertIn("twitter (the site's)", on_terminal("decode", url))
        log = self.file(f"https://discord.com/users/{ID} {ID}\n" * 5000)
        found = objects(self.ok("decode", "--find", "--json", log))
        self.assertEqual([each["layout"] for each in found], ["discord", "twitter"] * 5000)

    def test_after_id_stays_strict(self):
        self.refused("is not a decimal digit$", "set", "--dc", 1, "--after-id",
                     f"https://example.com/{ID}", status=2)

    def test_find(self):
        log = (f"a id={ID}, \xff {ULID}\r\n{uuid.uuid4()} 12\n\n{'x ' * 32760}" +
               f"{ID} " * 9000 + f"{'1' * 200000} {ID}").encode("latin-1")
        time_text = "2023-11-14T22:13:20.123Z"
        expected = log.replace(b"%d" % ID, f"{ID} [{time_text} dc=3 worker=17]".encode())
        expected = expected.replace(ULID.encode(), f"{ULID} [{time_text}]".encode())
        self.assertTrue(self.ok(*TWITTER, "--find", "-", data=log).stdout == expected)
        self.assertEqual(len(objects(self.ok(*TWITTER, "--find", "--json", self.file(log)))), 9003)
        self.refused("No such file", *TWITTER, "--find", "/nonexistent")


class Output(Case):
    def test_a_line_in_a_pipe(self):
        self.assertRegex(self.ok(*TWITTER, ID).out,
                         rf"\A{ID}  2023-11-14T22:13:20.123Z  layout=twitter dc=3 worker=17 "
                         r"sequence=42 node=113  \(.* ago\)\n\Z")
        self.assertIn("in the future", self.ok(*TWITTER, 2**63 - 1).out)

    def test_a_diagram_on_a_terminal(self):
        shown = on_terminal(*TWITTER, ID)
        self.assertIn(f"\n0 {MS - EPOCH:041b} 00011 10001 000000101010\n", shown)
        self.assertIn(f"\n| |{' ' * 41}|     worker (5)\n", shown)
        self.assertRegex(shown, "layout: +twitter")
        self.assertEqual(len(on_terminal(*TWITTER, ID, ID).splitlines()), 2)
        for text in ULID, UUID, uuid.UUID(int=0):
            self.assertLessEqual(max(map(len, on_terminal("decode", text).splitlines())), 80)

    def test_neighbours_stay_distinct_in_javascript(self):
        script = ("for (const line of require('fs').readFileSync(0, 'utf8').trim().split('\\n'))"
                  "console.log(JSON.parse(line).id)")
        seen = subprocess.check_output(["node", "-e", script],
                                       input=self.ok(*TWITTER, "--json", ID, ID + 1).stdout)
        self.assertEqual(float(ID), float(ID + 1))
        self.assertEqual(list(map(int, seen.split())), [ID, ID + 1])


tap.main()
