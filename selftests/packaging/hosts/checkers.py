#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Each distribution's own checker, on the packages."""
import subprocess
import unittest

import tap


class Checkers(unittest.TestCase):
    def check(self, *command):
        done = subprocess.run(command, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual(done.returncode, 0, done.stdout)

    def test_lintian_finds_no_error(self):
        packages = sorted(tap.BUILD.glob("*snowflake-id*.deb"))
        self.assertEqual(len(packages), 7)
        self.check("lintian", "--allow-root", "--fail-on", "error", *packages)

    def test_rpmlint_finds_no_error(self):
        packages = [*tap.BUILD.glob("snowflake-id-*.rpm"), *tap.BUILD.glob("rpm/SRPMS/*")]
        self.assertEqual(len(packages), 7)
        self.check("rpmlint", "--rpmlintrc", tap.ROOT / "packaging/redhat/rpmlintrc", *packages)


tap.main()
