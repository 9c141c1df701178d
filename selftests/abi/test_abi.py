#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Compares the ABI with the record of it, to which lines may be added but never changed."""
import re
import subprocess
import unittest

import tap

HERE = tap.ROOT / "selftests/abi"


class Abi(unittest.TestCase):
    def check(self, record, *command):
        now = set(subprocess.check_output(command, text=True).splitlines())
        pinned = set((HERE / record).read_text().splitlines())
        self.assertFalse(pinned - now, "existing programs would break")
        self.assertFalse(now - pinned, "this is new: 'make update-abi' pins it for ever")

    def test_headers_and_library(self):
        self.check("library.txt", HERE / "describe")

    def test_module(self):
        self.check("module.txt", tap.ROOT / "selftests/vm/run", "--", HERE / "describe-module")

    def test_the_page_for_the_kernel_has_every_node_and_file(self):
        record = (HERE / "module.txt").read_text()
        pinned = re.findall(r"^(?:node|file) (\S+)(?<!/dev):", record, re.M)
        told = re.findall(r"^What:\s+(\S+)", (tap.ROOT / "module/ABI").read_text(), re.M)
        self.assertCountEqual(told, pinned)


tap.main()
