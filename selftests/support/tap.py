# SPDX-License-Identifier: MIT
"""Runs a file's unittest cases and prints TAP. End the file with tap.main()."""
import os
import re
import sys
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SNOWFLAKE_BUILD", ROOT / "build"))


def sanitized():
    """Whether this build has ASan or TSan."""
    return bool(re.search(b"lib[at]san", (BUILD / "bin/snowflakectl").read_bytes()))


class _Result(unittest.TestResult):
    count = 0

    def emit(self, verdict, test, suffix=""):
        self.count += 1
        name = test.id().replace("__main__.", "").replace("#", "_").replace("\n", " ")
        print(f"{verdict} {self.count} {name}{suffix}", flush=True)

    def addSuccess(self, test):
        self.emit("ok", test)

    def addSkip(self, test, reason):
        self.emit("ok", test, f" # SKIP {reason}")

    def addError(self, test, err):
        super().addError(test, err)
        for line in self.errors[-1][1].splitlines():
            print("#", line)
        self.emit("not ok", test)

    addFailure = addError

    def addSubTest(self, test, subtest, err):
        if err:
            self.addError(subtest, err)


def main():
    """Arguments, if any, select the tests whose names contain one of them."""
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{word}*" for word in sys.argv[1:]] or None
    result = _Result()
    print("TAP version 13", flush=True)
    loader.loadTestsFromModule(sys.modules["__main__"]).run(result)
    print(f"1..{result.count}")
    sys.exit(not result.wasSuccessful())
