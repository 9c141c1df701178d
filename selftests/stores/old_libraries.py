#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The stores build against Debian 11's headers, or are left out with a message."""
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

import tap
from servers import unpacked

PACKAGES = "libzookeeper-mt-dev", "libpq-dev", "libcurl4-openssl-dev", "libjansson-dev"


class OldLibraries(unittest.TestCase):
    def setUp(self):
        self.build = Path(self.enterContext(tempfile.TemporaryDirectory()))
        trees = [unpacked(f"{package}/bullseye") for package in PACKAGES]
        folders = [f for tree in trees for f in tree.glob("usr/include/**/") if f.name != "curl"]
        self.flags = " ".join(f"-isystem {folder}" for folder in folders)
        (self.build / "pc").mkdir()
        for tree in trees:
            for path in tree.rglob("*.pc"):
                version = re.search(r"^Version:.*", path.read_text(), re.M)[0]
                (self.build / "pc" / path.name).write_text(f"Name: x\nDescription: x\n{version}\n")

    def make(self, *settings):
        env = {"PATH": os.environ["PATH"], "PKG_CONFIG_LIBDIR": str(self.build / "pc")}
        return subprocess.run(
            ["make", "-C", tap.ROOT, f"B={self.build}", f"CPPFLAGS={self.flags}", "WERROR=1",
             "CFLAGS=-fsyntax-only", "--eval=.SECONDEXPANSION:", "--eval=stores: $$(STORE_OBJS)",
             "stores", *settings],
            env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

    def test_zookeeper_is_left_out_and_the_others_build(self):
        done = self.make()
        self.assertEqual(done.returncode, 0, done.stdout)
        self.assertRegex(done.stdout, "without the zookeeper store, which needs libzookeeper_mt >=")
        for name in "postgresql_link.o", "etcd_gateway.o":
            self.assertIn(name, done.stdout)

    def test_asking_for_it_is_an_error_that_names_the_version(self):
        done = self.make("STORES=zookeeper")
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("The zookeeper store needs libzookeeper_mt >= 3.7", done.stdout)
        self.assertNotIn("CC ", done.stdout)

    def test_a_library_older_still_is_left_out_too(self):
        (self.build / "pc/jansson.pc").write_text("Name: x\nDescription: x\nVersion: 2.10\n")
        done = self.make("STORES=etcd")
        self.assertIn("needs libcurl >= 7.60, jansson >= 2.11", done.stdout)


tap.main()
