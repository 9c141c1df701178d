#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Each package reads layouts, decodes and finds bounds as snowflakectl does, with no source."""
import functools
import json
import random
import subprocess

import tap
from drivers import CTL, ENV, Config, Driver, Invalid, in_each_language

NAMES = "twitter discord instagram mastodon sonyflake sonyflake2 tsid seata".split()
GOOD = NAMES + [
    "Discord", " twitter ", '"tsid"', "'41,10,12@2020-01-01'", "\ufefftwitter\u00a0", "twitter;",
    "41,5,5,12@1288834974657", "41/3/7/12@2020-01-01", "48,16@0", "41,0,10,12@999999999999",
    "41, 10, 12 @ 2020-01-01", "41 , 10 / 12@2020-02-29", "time:41,10,12@2020-01-01",
    "41,shard:13,seq:10@2020-01-01", "TimeStamp : 41, Shard:13, SEQ:10@2020-01-01",
    "time:39x10ms,seq:8,host:16@2020-01-01", "32x1s,16,15@2020-01-01", "29x60S,22,13@2016-05-20",
    "1,41,10,12@2020-01-01", "1,41,5,5,12@1288834974657", "sign:1,time:41,a:10,seq:12@0",
    "unused:11,41,4,8@2020-01-01", "worker:10,time:41,seq:12@1588435200000", "a:23,time:41@0",
    "time:41,a:1,b:2,c:3,d:4,e:5,f:6,g_7:1@0", "time:41,dc:5,worker:5,node:12@0",
    "41,10,12@2020-01-01T09:30Z", "41,10,12@2020-01-01 09:30:15.25 UTC",
    "41,10,12@2020-01-01t09:30:15,123456+05:30", "41,10,12@2020-01-01T00:00-0330",
    "41,10,12@2016-12-31T23:59:60-08", "41,10,12@@1614556800", "41,10,12@@1614556800.5",
]
BAD = [
    "nope", "41,5,5,12", "41,5,5,12@", "@0", "41@0", "41,,12@0", "41,5,5,12,@0", "41,5,5,6,6@0",
    "41,5,5,14@0", "1,42,10,12@0", "0,5,5,12@0", "65,0@0", "99999999999999999999,1@0", "10,41,12@0",
    "41,a:10,12@0", "a:41,b:23@0", "a:10,41,12@0", "time:41,a:5,a:5@0", "time:41,time:5,a:5@0",
    "time:41,id:5,seq:5@0", "time:41,a_very_long_name:5@0", "41,5x2ms,12@0", "41x0ms,10,12@0",
    "30x86401s,10,12@0", "41x10,10,12@0", "time:41,a:1,b:1,c:1,d:1,e:1,f:1,g:1,h:1@0",
    "41,10,12@1614556800", "41,10,12@20200101", "41,10,12@202001010930", "41,10,12@2021-02-29",
    "41,10,12@2020-13-01", "41,10,12@01/02/2020", "41,10,12@2020-01-01T09:30",
    "41,10,12@1969-12-31",
    "41,10,12@2020-01-01T24:00Z", "41,10,12@-1", "\u0664\u0661,10,12@0", "constructor",
]
IDS = [0, 1, 4096, 2207391485099498761, 2**53 - 1, 2**63 - 1, -1, -9223372036854775793,
       *(random.Random(bits).getrandbits(bits) for bits in (40, 52, 58, 60, 61, 62, 63))]
RANGES = [(1772323200000, 1775001599999), (1772323200005, 1772323200005), (0, 1772323200000),
          (1772323200000, 9999999999999), (0, 100000000000), (9999999999998, 9999999999999),
          (1772323200001, 1772323200000)]
NOT_FIELDS = {"id", "time", "age_ms", "layout", "timestamp"}


def ctl(*args, text=""):
    return subprocess.run([CTL, *map(str, args)], input=text, env=ENV, text=True,
                          capture_output=True)


@functools.cache
def decoded(layout):
    """What snowflakectl makes of each of IDS, or None where it refuses."""
    text = "\n".join(str(value % 2**64) for value in IDS)
    lines = ctl("decode", "--json", "--layout", layout, "-", text=text).stdout
    found = {int(row["id"]): {key: int(row[key]) for key in row.keys() - NOT_FIELDS}
             for row in map(json.loads, lines.splitlines())}
    assert found, f"snowflakectl refuses {layout!r}"
    return [found.get(value % 2**64) for value in IDS]


@functools.cache
def bounded(layout):
    runs = [ctl("bounds", "--layout", layout, *times) for times in RANGES]
    return [[int(word) for word in done.stdout.split()] or None for done in runs]


def attempt(call, *args):
    try:
        return call(*args)
    except Invalid:
        return None


@in_each_language
class Layouts:
    maxDiff = None

    def test_decode(self):
        for layout in GOOD:
            with self.subTest(layout=layout):
                self.ids.open(layout=layout)
                self.assertEqual([attempt(self.ids.decode, x) for x in IDS], decoded(layout))

    def test_bounds(self):
        for layout in GOOD:
            with self.subTest(layout=layout):
                right = bounded(layout)
                if self.language in ("Go", "Java"):
                    right = [[x[0], min(x[1], 2**63 - 1)] if x and x[0] < 2**63 else None
                             for x in right]
                self.ids.open(layout=layout)
                self.assertEqual([attempt(self.ids.bounds, *times) for times in RANGES], right)

    def test_what_snowflakectl_refuses(self):
        for layout in BAD:
            with self.subTest(layout=layout):
                self.assertEqual(ctl("decode", "--layout", layout, 1).returncode, 2)
                with self.assertRaisesRegex(Config, "layout ."):
                    self.ids.open(layout=layout).decode(1)

    def test_every_built_in_name_is_tested(self):
        message = ctl("decode", "--layout", "nope", 1).stderr
        names = message.partition("choose ")[2].partition(", or give")[0]
        self.assertEqual(sorted(names.replace(" or ", ", ").split(", ")), sorted(NAMES))

    def test_an_epoch_that_moves_is_refused(self):
        self.assertBadConfig("the epoch must be", device="local", layout="41,10,12@now-1h")

    def test_the_default_is_twitters(self):
        for device in "/nonexistent", "/dev/null", "shm:/nonexistent", "local":
            self.assertEqual(self.ids.open(device=device).decode(1724551110972293162), {
                "unix_ms": 1700000000123, "dc": 1, "worker": 4, "sequence": 42, "node": 36})

    def test_the_variable_and_then_the_option(self):
        with Driver(self.language, SNOWFLAKE_LAYOUT="discord") as ids:
            self.assertEqual(ids.decode(0)["unix_ms"], 1420070400000)
            self.assertEqual(ids.open(layout="tsid").decode(0)["unix_ms"], 1577836800000)


tap.main()
