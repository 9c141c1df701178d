#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Finds the default kernel in other apt sources than this machine's."""
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import tap

KERNEL = tap.ROOT / "selftests/vm/kernel"
OWN = Path(subprocess.check_output([KERNEL, "default"], text=True).strip())
ABI = "5.15.0-91"
RELEASE = f"{ABI}-generic"


class Sources(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.top = Path(scratch.name)
        (self.top / "Packages").write_text("")
        (self.top / "sources.list").write_text(f"deb [trusted=yes] copy:{self.top} ./\n")
        (self.top / "apt.conf").write_text(f'Dir::Etc::SourceList "{self.top}/sources.list";\n'
                                           'Dir::Etc::SourceParts "/dev/null";\n')
        self.env = {"PATH": os.environ["PATH"], "APT_CONFIG": f"{self.top}/apt.conf",
                    "SNOWFLAKE_CACHE": f"{self.top}/cache"}

    def publish(self, name, depends, files):
        control = (f"Package: {name}\nVersion: 1\nArchitecture: amd64\nDepends: {depends}\n"
                   "Maintainer: test\nDescription: test\n")
        for path, data in (files | {"DEBIAN/control": control.encode()}).items():
            (self.top / name / path).parent.mkdir(parents=True, exist_ok=True)
            (self.top / name / path).write_bytes(data)
        deb = self.top / f"{name}.deb"
        subprocess.check_output(["dpkg-deb", "--nocheck", "-Znone", "-b", self.top / name, deb])
        digest = subprocess.check_output(["sha256sum", deb], text=True).split()[0]
        with open(self.top / "Packages", "a") as index:
            print(f"{control}Filename: ./{deb.name}\nSize: {deb.stat().st_size}\n"
                  f"SHA256: {digest}\n", file=index)

    def test_a_kernel_that_is_split_as_ubuntu_splits_it(self):
        modules = {f"lib/modules/{RELEASE}/kernel/{path.name}.zst":
                   subprocess.check_output(["zstd", "-1c", path]) for path in OWN.glob("*/*.ko")}
        builtin = b"virtio_pci.license=GPL\0"
        modules |= {f"lib/modules/{RELEASE}/modules.builtin": b"kernel/virtio_pci.ko\n",
                    f"lib/modules/{RELEASE}/modules.builtin.modinfo": builtin,
                    f"lib/modules/{RELEASE}/modules.order": b""}
        self.publish("linux-image-generic",
                     f"linux-image-{RELEASE}, linux-modules-extra-{RELEASE}, linux-firmware", {})
        self.publish(f"linux-image-{RELEASE}", f"kmod, linux-base, linux-modules-{RELEASE}",
                     {f"boot/vmlinuz-{RELEASE}": (OWN / "vmlinuz").read_bytes()})
        self.publish(f"linux-modules-{RELEASE}", "kmod", modules)
        self.publish(f"linux-modules-extra-{RELEASE}", "kmod", {"extra": b""})
        self.publish(f"linux-headers-{RELEASE}", f"linux-headers-{ABI}, libc6",
                     {f"usr/src/linux-headers-{RELEASE}/Makefile": b""})
        self.publish(f"linux-headers-{ABI}", "coreutils",
                     {f"usr/src/linux-headers-{ABI}/Kbuild": b""})

        found = Path(subprocess.check_output([KERNEL, "default"], env=self.env, text=True).strip())
        self.assertTrue((found / f"build/../linux-headers-{ABI}/Kbuild").exists())
        self.assertFalse((found / "extra").exists())
        self.assertIn("9p.ko", (found / "drivers/base.list").read_text().split())
        for name in "vmlinux", "drivers/9p.ko":
            self.assertTrue((found / name).read_bytes() == (OWN / name).read_bytes(), name)

    def test_with_no_kernel_the_demo_points_to_local(self):
        done = subprocess.run(["make", "demo"], cwd=tap.ROOT, env=self.env, text=True,
                              capture_output=True)
        self.assertNotEqual(done.returncode, 0)
        self.assertRegex(done.stderr,
                         r"(?s)have no linux-image.*No guest can be had.*SNOWFLAKE_DEVICE=local")


tap.main()
