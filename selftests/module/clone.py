#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The cloned state, in a guest that is restored with a new generation id."""
import subprocess
import unittest

import tap
from machine import Machine


def output(*command):
    return subprocess.check_output(command, text=True).strip()


class Clone(unittest.TestCase):
    def restore_on(self, kernel):
        original = Machine(self, [tap.BUILD / "selftests/module/cloned"], "--kernel", kernel,
                           keep=[])
        original.hear("ready")
        copy = original.restore()
        self.assertIn("clone_ends_the_grant", copy.hear("ok"))
        self.assertEqual(copy.process.wait(), 0)

    def test_on_each_kernel(self):
        kernels = output("make", "-sC", tap.ROOT, "print-KERNELS").split()
        self.assertTrue(kernels)
        for kernel in kernels:
            with self.subTest(kernel):
                self.restore_on(kernel)

    def test_modprobe_is_told_to_load_the_driver_first(self):
        module = output(tap.ROOT / "selftests/vm/module", "default")
        self.assertEqual(output("/sbin/modinfo", "-F", "softdep", module), "pre: vmgenid")


tap.main()
