#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Each package, and libsnowflake through snowflakectl, passes vectors.json with no source."""
import json
import subprocess
from pathlib import Path

import tap
from drivers import CTL, ENV, Case, Config, Driver, Invalid, in_each_language

VECTORS = json.loads(Path(__file__).with_name("vectors.json").read_text())
ACCEPTED = {text: entry for entry in VECTORS["accepted"] for text in entry["spellings"]}
NOT_FIELDS = {"id", "time", "age_ms", "layout", "timestamp"}


def attempt(call, *args):
    try:
        return call(*args)
    except Invalid:
        return None


@in_each_language
class Vectors:
    def test_decode(self):
        for layout, entry in ACCEPTED.items():
            with self.subTest(layout):
                self.ids.open(layout=layout)
                for value, right in entry["decoded"]:
                    self.assertEqual(attempt(self.ids.decode, value), right, value)

    def test_bounds(self):
        top = 2**63 - 1 if self.language in ("Go", "Java") else 2**64
        for layout, entry in ACCEPTED.items():
            with self.subTest(layout):
                self.ids.open(layout=layout)
                for start, end, right in entry["bounds"]:
                    if right:
                        right = [min(int(x), top) for x in right] if int(right[0]) <= top else None
                    self.assertEqual(attempt(self.ids.bounds, start, end), right, (start, end))

    def test_refused(self):
        for layout in VECTORS["refused"]:
            with self.subTest(layout), self.assertRaisesRegex(Config, "layout ."):
                self.ids.open(layout=layout).decode(1)


class Ctl:
    """snowflakectl, with a driver's methods."""

    def open(self, layout):
        self.layout = layout
        return self

    def run(self, command, *args):
        done = subprocess.run([CTL, command, "--layout", self.layout, *map(str, args)], env=ENV,
                              text=True, capture_output=True)
        if done.returncode:
            raise (Config if "--layout '" in done.stderr else Invalid)(done.stderr)
        return done.stdout

    def decode(self, value):
        row = json.loads(self.run("decode", "--json", "--", value))
        return {key: int(row[key]) for key in row.keys() - NOT_FIELDS}

    def bounds(self, start, end):
        return [int(word) for word in self.run("bounds", start, end).split()]


class VectorsC(Vectors, Case):
    ids = Ctl()

    def test_every_built_in_name_has_vectors(self):
        with self.assertRaises(Config) as caught:
            self.ids.open("nope").decode(1)
        names = str(caught.exception).partition("choose ")[2].partition(", or give")[0]
        self.assertLessEqual({*names.replace(" or ", ", ").split(", ")}, {*ACCEPTED})


@in_each_language
class Settings:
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
