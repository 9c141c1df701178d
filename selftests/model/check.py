#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Spin finds no duplicate in lease.pml, and finds one when any part of a rule is taken out.

MODEL_BOUNDS, such as "-DWRITES=5 -DFAULTS=3", widens the search.
"""
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

import tap

MODEL = Path(__file__).resolve().with_name("lease.pml")
BREAKS = sorted(set(re.findall(r"#ifdef (BREAK_\w+)", MODEL.read_text())))


def search(*defines, optimise="-O0"):
    with tempfile.TemporaryDirectory() as folder:
        def run(*command):
            return subprocess.run(command, cwd=folder, check=True, text=True,
                                  stdout=subprocess.PIPE).stdout

        run("spin", *defines, "-a", MODEL)
        run("cc", optimise, "-w", "-DSAFETY", "-DMEMLIM=8192", "-o", "pan", "pan.c")
        return run("./pan", "-n", "-w24")


class Model(unittest.TestCase):
    def test_the_protocol_issues_no_duplicate(self):
        report = search(*os.environ.get("MODEL_BOUNDS", "").split(), optimise="-O1")
        self.assertIn("errors: 0", report)
        self.assertNotRegex(report, "not completed|depth too small|out of memory")
        states = int(float(re.search(r"(\S+) states, stored", report)[1]))
        print(f"# {states} states")
        self.assertGreater(states, 100000)

    def test_each_rule_can_be_broken(self):
        self.assertEqual({name.split("_")[1] for name in BREAKS}, {*"12345", "11", "12"})


def counterexample(name):
    def test(self):
        self.assertRegex(search(f"-D{name}"), r"assertion violated +!\(*issued")
    return test


for each in BREAKS:
    setattr(Model, f"test_{each.lower()}_gives_a_duplicate", counterexample(each))

tap.main()
