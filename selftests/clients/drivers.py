# SPDX-License-Identifier: MIT
"""Runs one case in each language package, through a driver process that stays alive.

A driver reads a command and its arguments from a line, separated by tabs, and answers with a
line that starts with "ok", "unavailable", "config" or "invalid". Until its first "open" it uses
the package's default generator, and so the environment.

    open KEY=VALUE...  makes a generator with just these options, and uses it from then on
    close              closes it, for good in the languages of CLOSE_IS_FINAL
    next N             N calls for one id; the ids follow "ok" and a tab, with spaces between
    take N             one call for N ids
    threads T N        "next N" in T threads at once, with a tab between their lists
    decode ID          the Unix milliseconds, and NAME=VALUE for each field
    bounds FROM TO     two ids, for a range in Unix milliseconds
    refuse STATE MS    starts the package's "refuse", which "restore" ends
    fake MS            starts its "fake" if need be, and freezes the test's clock at Unix time MS
    unfake             ends both

After "unavailable" come the state, the milliseconds to wait or 0, and the message. After "config"
and "invalid" (a bad argument) comes the message.
"""
import functools
import os
import select
import subprocess
import sys
import time
import unittest

import tap

LANGUAGES = ["Python", "Go", "Node", "NodeAsync", "Java"]
STAGE = tap.BUILD / "selftests/clients/stage"
CTL = str(tap.BUILD / "bin/snowflakectl")
HTTPD = str(tap.BUILD / "bin/snowflake-httpd")
EPOCH_MS = 1288834974657
CLOSE_IS_FINAL = "Go", "Java"
IN_GUEST = "SNOWFLAKE_GUEST" in os.environ
# Outside a guest, no test may reach a device that this machine happens to have.
ENV = {"PATH": os.environ["PATH"], **({} if IN_GUEST else {"SNOWFLAKE_DEVICE": "/nonexistent"})}
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []} if IN_GUEST else {}
PYTHON = os.environ.get("DRIVER_PYTHON", "/usr/bin/python3")
JAVA = ["java", "-Xint" if IN_GUEST else "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC",
        "-XX:-UsePerfData"]
# So long that no machine is slow enough to time out, or to start a second attempt.
PATIENT = {"timeout_ms": 3000000}
# With FAKETIME set to a date too, the program's wall clock is faked.
FAKETIME = {"LD_PRELOAD": "/usr/$LIB/faketime/libfaketimeMT.so.1", "TZ": "UTC",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1", "FAKETIME_FORCE_MONOTONIC_FIX": "0",
            "ASAN_OPTIONS": "verify_asan_link_order=0"}
# Ends a driver that hangs. It is no measure of speed.
HANG_S = int(os.environ.get("HANG_S", 500 if IN_GUEST else 120))


class Unavailable(Exception):
    def __init__(self, state, retry_ms, *message):
        super().__init__(state, *message)
        self.state, self.retry_ms = state, int(retry_ms)


class Config(Exception):
    pass


class Invalid(Exception):
    pass


ERRORS = {"unavailable": Unavailable, "config": Config, "invalid": Invalid}


def now_ms():
    return time.time_ns() // 1000000


@functools.cache
def stage():
    """In a guest the drivers run as nobody, to whom the checkout may be closed."""
    if not IN_GUEST:
        return STAGE
    subprocess.run(["sh", "-c", f"cp -R '{STAGE}' /tmp/stage && chmod -R a+rX /tmp/stage"],
                   check=True)
    return "/tmp/stage"


class Driver:
    def __init__(self, language, java=(), before=(), folder=None, stderr=None,
                 python=PYTHON, **env):
        """@before is a command that runs it, and @folder another stage."""
        command = {
            "Python": [python, "-BS", "-W", "error", "driver.py"],
            "Go": ["./driver"],
            "Node": ["node", "driver.js"],
            "NodeAsync": ["node", "driver.js", "async"],
            "Java": [*JAVA, *java, "-cp", ".:snowflake-device.jar", "Driver"],
        }[language]
        self.process = subprocess.Popen(
            [*before, *command], cwd=folder or stage(), env={**ENV, **env}, encoding="utf-8",
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr, **NOBODY)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """Also shows that nothing which the package started keeps the process alive."""
        self.process.communicate(timeout=120)
        assert self.process.returncode == 0, self.process.returncode

    def send(self, *words):
        print(*words, sep="\t", file=self.process.stdin, flush=True)

    def receive(self):
        if not select.select([self.process.stdout], [], [], HANG_S)[0]:
            self.process.kill()
            self.process.wait()
            raise AssertionError("the driver hangs")
        line = self.process.stdout.readline()
        assert line, "the driver ended"
        verdict, *values = line.rstrip("\n").split("\t")
        if verdict != "ok":
            raise ERRORS[verdict](*values)
        return values

    def ask(self, *words):
        self.send(*words)
        return self.receive()

    def numbers(self):
        return [[int(word) for word in value.split()] for value in self.receive()]

    def lists(self, *words):
        self.send(*words)
        return self.numbers()

    def open(self, **options):
        self.ask("open", *(f"{key}={value}" for key, value in options.items()))
        return self

    def next(self, count=1):
        return self.lists("next", count)[0]

    def take(self, count):
        return self.lists("take", count)[0]

    def decode(self, value):
        unix_ms, *fields = self.ask("decode", value)[0].split()
        return {"unix_ms": int(unix_ms), **{k: int(v) for k, v in (f.split("=") for f in fields)}}

    def bounds(self, start, end):
        return self.lists("bounds", start, end)[0]


_shared = {}


def shared(language):
    if language not in _shared or _shared[language].process.poll() is not None:
        _shared[language] = Driver(language)
    return _shared[language]


class Case(unittest.TestCase):
    language = None

    @property
    def ids(self):
        return shared(self.language)

    def assertRises(self, ids, count):
        self.assertEqual(len(ids), count)
        self.assertTrue(ids == sorted(set(ids)), "the ids do not increase")

    def assertDistinct(self, lists, count):
        for ids in lists:
            self.assertRises(ids, len(ids))
        self.assertEqual(len({value for ids in lists for value in ids}), count)

    def assertRefuses(self, state, call):
        """Returns the milliseconds to wait, or 0 if they are not known."""
        with self.assertRaises(Unavailable) as caught:
            call()
        self.assertEqual(caught.exception.state, state, caught.exception)
        return caught.exception.retry_ms

    def assertBadConfig(self, pattern, **options):
        with self.assertRaisesRegex(Config, pattern) as caught:
            self.ids.open(**options).next()
        return str(caught.exception)


def in_each_language(cases, languages=LANGUAGES):
    """Makes a class of cases into one Case for each language."""
    for language in languages:
        name = cases.__name__ + language
        setattr(sys.modules[cases.__module__], name, type(
            name, (cases, Case), {"language": language, "__module__": cases.__module__}))
    return cases
