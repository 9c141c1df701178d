#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""make dist, install and uninstall, in scratch folders. guest.py has the real thing."""
import json
import os
import re
import shlex
import subprocess
import tarfile
import tempfile
import unittest
from pathlib import Path

import tap

VERSION = (tap.ROOT / "VERSION").read_text().strip()
BUILT = subprocess.check_output([tap.ROOT / "scripts/version"], text=True)
NAME = f"snowflake-{VERSION}"
PROGRAMS = ["snowflakectl", "snowflaked", "snowflake-httpd"]
FORBIDDEN = ("depmod dkms insmod ldconfig modprobe systemctl systemd-sysusers udevadm "
             "useradd").split()
KERNEL = subprocess.check_output([tap.ROOT / "selftests/vm/kernel", "default"], text=True).strip()

scratch = tempfile.TemporaryDirectory()
TOP = Path(scratch.name)
SOURCE = TOP / NAME
TARBALL = TOP / f"{NAME}.tar.gz"
ENV = {"PATH": f"{TOP}/traps:/usr/bin:/bin", "HOME": str(TOP), "SOURCE_DATE_EPOCH": "1700000000",
       "CFLAGS": "-O0", "KDIR": f"{KERNEL}/build", "GIT_CONFIG_NOSYSTEM": "1"}


def run(*command, check=True, cwd=TOP, **env):
    done = subprocess.run(command, cwd=cwd, env=ENV | env, text=True, umask=0o077,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if check == bool(done.returncode):
        raise AssertionError(f"{command}: status {done.returncode}\n{done.stdout}")
    return done.stdout


def make(*words, **options):
    return run("make", "-s", "-j2", *words, **{"cwd": SOURCE} | options)


def files(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir())


def setUpModule():
    (TOP / "traps").mkdir()
    for name in FORBIDDEN:
        (TOP / "traps" / name).write_text(f"#!/bin/sh\necho {name} >>{TOP}/trapped\n")
        (TOP / "traps" / name).chmod(0o755)
    make("dist", f"B={TOP}", cwd=tap.ROOT, HOME=os.environ.get("HOME", "/"))
    run("tar", "-xf", TARBALL)
    make()


class Install(unittest.TestCase):
    def setUp(self):
        self.out = Path(tempfile.mkdtemp(dir=TOP))

    def tearDown(self):
        if (trapped := TOP / "trapped").exists():
            self.addCleanup(trapped.unlink)
            self.fail(f"it ran these on the host: {trapped.read_text()}")

    def test_a_built_tree_and_a_clone_give_the_same_tarball(self):
        with tarfile.open(TARBALL) as archive:
            self.assertEqual([name for name in archive.getnames()
                              if re.search(r"/(build|\.git)/|\.k?o$", name)], [])
        make("dist")
        self.assertTrue((SOURCE / "build" / TARBALL.name).read_bytes() == TARBALL.read_bytes())

        run("tar", "-xf", TARBALL, cwd=self.out)
        for words in ["init"], ["add", "."], ["-c", "user.name=t", "-c", "user.email=t@invalid",
                                              "commit", "-m", "t"]:
            run("git", *words, cwd=self.out / NAME)
        clone = self.out / "clone"
        run("git", "clone", f"file://{self.out / NAME}", clone)
        (clone / "tokens").write_text("untracked")
        make("dist", cwd=clone)
        self.assertTrue((clone / "build" / TARBALL.name).read_bytes() == TARBALL.read_bytes())

    def test_a_prefix_works_without_the_checkout(self):
        prefix = self.out / "my R&D"
        make("install", f"PREFIX={prefix}")
        SOURCE.rename(TOP / "away")
        self.addCleanup((TOP / "away").rename, SOURCE)

        for program in PROGRAMS:
            self.assertEqual(run(prefix / "bin" / program, "--version"), f"{program} {BUILT}")
        (module,) = prefix.glob("lib/modules/*/extra/snowflake.ko")
        self.assertEqual(run("/sbin/modinfo", "-F", "version", module), BUILT)
        self.assertIn(f'ExecStart="{prefix}/bin/snowflaked" run',
                      (prefix / "lib/systemd/system/snowflaked.service").read_text())

        self.assertIn(f"{prefix}/share/doc", run("man", "-M", prefix / "share/man",
                                                 "snowflake_next", MANWIDTH="1000"))
        example = prefix / "share/doc/snowflake-id/examples/ids.c"
        flags = run("pkg-config", "--cflags", "--libs", "libsnowflake",
                    PKG_CONFIG_LIBDIR=f"{prefix}/lib/pkgconfig")
        run("cc", "-Wall", "-Werror", example, *shlex.split(flags), cwd=self.out)
        said = run(self.out / "a.out", check=False, SNOWFLAKE_DEVICE="/dev/null",
                   LD_LIBRARY_PATH=f"{prefix}/lib")
        self.assertIn("not the binary snowflake device", said)

    def test_destdir_stages_a_system_and_uninstall_empties_it(self):
        make("install", "install-dkms", f"DESTDIR={self.out}", "-j1")
        found = files(self.out)
        self.assertLessEqual({
            "etc/snowflake/snowflaked.conf", "etc/cdi/snowflake-id.json",
            f"usr/src/snowflake-id-{VERSION}/dkms.conf", "usr/local/bin/snowflakectl",
            "usr/local/lib/modules-load.d/snowflake.conf",
            "usr/local/lib/udev/rules.d/60-snowflake.rules",
            "usr/local/share/bash-completion/completions/snowflaked",
            "usr/local/share/man/man4/snowflake.4"}, set(found))
        self.assertRegex("\n".join(found), r"(?m)^lib/modules/\d.*/snowflake\.ko$")
        json.loads((self.out / "etc/cdi/snowflake-id.json").read_text())
        for path in self.out.rglob("*"):
            self.assertIn(path.stat().st_mode & 0o7777, (0o644, 0o755), path)
            if path.is_file() and path.suffix != ".md" and b"\0" not in (data := path.read_bytes()):
                self.assertNotRegex(data.decode(), f"@[A-Z]+@|{re.escape(str(TOP))}", path)

        # From a tree in which nothing has been built.
        fresh = Path(tempfile.mkdtemp(dir=TOP))
        run("tar", "-xf", TARBALL, cwd=fresh)
        make("uninstall", f"DESTDIR={self.out}", cwd=fresh / NAME, KDIR="/nonexistent")
        self.assertEqual(files(self.out), [])
        self.assertEqual(list(self.out.rglob("*snowflake*")), [])

    def test_userspace_needs_no_kernel_and_has_no_module(self):
        make("install-userspace", "PREFIX=/usr", "LIBDIR=/usr/lib64", f"DESTDIR={self.out}",
             KDIR="/nonexistent")
        self.assertIn("libdir=/usr/lib64\n",
                      (self.out / "usr/lib64/pkgconfig/libsnowflake.pc").read_text())
        self.assertEqual([name for name in files(self.out) if "modules" in name], [])

    def test_without_the_tool_the_man_pages_are_left_out_aloud(self):
        tools = self.out / "tools"
        tools.mkdir()
        for path in Path("/usr/bin").iterdir():
            if path.name != "go-md2man":
                (tools / path.name).symlink_to(path)
        (SOURCE / "build/man").rename(self.out / "man")
        self.addCleanup((self.out / "man").rename, SOURCE / "build/man")
        said = make("install-userspace", f"PREFIX={self.out}/prefix", PATH=str(tools))
        self.assertIn("Leaving out the man pages", said)
        self.assertIn("bin/snowflakectl", files(self.out / "prefix"))
        self.assertFalse((self.out / "prefix/share/man").exists())

    def test_dkms_gets_every_source_of_the_module_and_no_object(self):
        make("install-dkms", f"PREFIX={self.out}")
        with tarfile.open(TARBALL) as archive:
            wanted = {name.partition("/")[2] for name in archive.getnames()
                      if re.match(f"{NAME}/(module/|uapi/|Kbuild$|VERSION$)", name)}
        self.assertEqual(set(files(self.out / f"src/snowflake-id-{VERSION}")),
                         wanted | {"dkms.conf"})
        self.assertEqual((self.out / f"src/snowflake-id-{VERSION}/VERSION").read_text(), BUILT)

    def test_an_edited_setting_and_the_store_survive(self):
        kept = ["etc/snowflake/snowflaked.conf", "var/lib/snowflake/header"]
        for name in kept:
            (self.out / name).parent.mkdir(parents=True)
            (self.out / name).write_text("mine\n")
        make("install-userspace", f"DESTDIR={self.out}")
        self.assertIn("Keeping", make("uninstall", f"DESTDIR={self.out}"))
        self.assertEqual(files(self.out), kept)
        self.assertEqual({(self.out / name).read_text() for name in kept}, {"mine\n"})

    def test_a_refused_install_writes_nothing(self):
        self.assertIn("No kernel headers",
                      make("install", f"DESTDIR={self.out}", KDIR="/nonexistent", check=False))
        self.assertIn("PREFIX cannot hold",
                      make("install-userspace", f"PREFIX={self.out}/it's", check=False))
        self.assertEqual(files(self.out), [])


tap.main()
