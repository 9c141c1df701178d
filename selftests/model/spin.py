# SPDX-License-Identifier: MIT
"""Runs Spin on a model of this folder. Each BREAK_* in a model takes out a safeguard."""
import re
import subprocess
import tempfile
import unittest
from pathlib import Path


class Model(unittest.TestCase):
    """A subclass names its file, and gets a test for each BREAK_*."""

    def __init_subclass__(cls, file):
        super().__init_subclass__()
        cls.file = Path(__file__).resolve().with_name(file)
        cls.breaks = sorted(set(re.findall(r"#ifn?def (BREAK_\w+)", cls.file.read_text())))
        for name in cls.breaks:
            setattr(cls, f"test_{name.lower()}_gives_a_duplicate", lambda self, name=name:
                    self.assertRegex(self.search(f"-D{name}"), r"assertion violated +!\(*issued"))

    def search(self, *defines, optimise="-O0"):
        with tempfile.TemporaryDirectory() as folder:
            def run(*command):
                return subprocess.run(command, cwd=folder, check=True, text=True,
                                      stdout=subprocess.PIPE).stdout

            run("spin", *defines, "-a", self.file)
            run("cc", optimise, "-w", "-DSAFETY", "-DMEMLIM=8192", "-o", "pan", "pan.c")
            return run("./pan", "-n", "-w24")

    def assert_no_duplicate(self, *defines):
        report = self.search(*defines, optimise="-O1")
        self.assertIn("errors: 0", report)
        self.assertNotRegex(report, "not completed|depth too small|out of memory")
        states = int(float(re.search(r"(\S+) states, stored", report)[1]))
        print(f"# {states} states")
        self.assertGreater(states, 100000)
