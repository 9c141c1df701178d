#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Follows each README outside the checkout, from the built package and from a git URL."""
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import readme
import tap
from drivers import ENV

WORK = Path(tempfile.mkdtemp())
REPOSITORY = WORK / "snowflake.git"
GO_CACHE = Path(os.environ.get("SNOWFLAKE_CACHE", tap.ROOT / "build/cache")) / "go"
# No tool may look for a registry.
OFFLINE = {**ENV, "HOME": str(WORK), "GIT_ALLOW_PROTOCOL": "file", "GOCACHE": str(GO_CACHE),
           "GOPROXY": "off", "GOFLAGS": "-modcacherw", "PIP_NO_INDEX": "1",
           "PIP_DISABLE_PIP_VERSION_CHECK": "1", "npm_config_offline": "true",
           "npm_config_audit": "false", "npm_config_update_notifier": "false",
           "SNOWFLAKE_DEVICE": "local"}
AN_ID = r"(?m)^\d{19}\b"


def run(script, folder, **env):
    done = subprocess.run(["sh", "-ec", script], cwd=folder, env={**OFFLINE, **env}, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert not done.returncode, f"{script}\n{done.stdout}"
    return done.stdout


def setUpModule():
    unittest.addModuleCleanup(shutil.rmtree, WORK)
    shutil.copytree(tap.ROOT / "userspace/clients", REPOSITORY / "userspace/clients")
    run("git init -q -b main; git add .; git -c user.name=test -c user.email= commit -qm test",
        REPOSITORY)


class Package(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(dir=WORK))
        shutil.copytree(tap.BUILD / "clients", self.folder, dirs_exist_ok=True)

    def run_here(self, script, **env):
        return run(script, self.folder, **env)

    def first_id(self, package, before=""):
        [lines] = readme.blocks(package, "sh")
        self.assertEqual(len(lines.splitlines()), 3)
        output = self.run_here(f"{before}\n{lines}", SNOWFLAKE_DEVICE="/nonexistent")
        self.assertRegex(output, AN_ID)
        return output

    def write(self, name, package, language):
        (self.folder / name).write_text(readme.blocks(package, language)[0])


class Python(Package):
    # With Debian's pip and setuptools, in place of copies from a registry.
    VENV = """/usr/bin/python3 -m venv --without-pip --system-site-packages venv
              . venv/bin/activate; pip() { python3 -m pip "$@"; }; """

    def test_the_wheel(self):
        self.first_id("python", self.VENV)
        self.write("use.py", "python", "python")
        self.assertIn("+00:00\nclock_behind 2\n", self.run_here("venv/bin/python3 use.py"))
        self.assertTrue(list(self.folder.glob("venv/lib/*/*/snowflake_device/py.typed")))

    def test_git(self):
        self.assertRegex(self.run_here(f"""{self.VENV}
            pip install --no-build-isolation \
                'git+file://{REPOSITORY}#subdirectory=userspace/clients/python'
            python3 -c 'import snowflake_device; print(snowflake_device.next_id())'"""), AN_ID)

    def test_times_and_ids_as_python_has_them(self):
        self.run_here("PYTHONPATH=$(echo *.whl) /usr/bin/python3 -c \"$CODE\"", CODE="""if True:
            import pickle
            from datetime import date, datetime, timedelta, timezone
            from unittest import TestCase
            from snowflake_device import Unavailable, bounds, decode
            day = 1772323200000
            assert bounds(date(2026, 3, 1), date(2026, 3, 1)) == bounds(day, day + 86399999)
            east = datetime(2026, 3, 1, 2, tzinfo=timezone(timedelta(hours=2)))
            assert bounds(east, east) == bounds(day, day)
            assert decode(f" {bounds(day, day)[1]}\\n").time == east
            TestCase().assertRaisesRegex(ValueError, "no zone", bounds, datetime.now(), day)
            TestCase().assertRaises(TypeError, decode, 1.7e18)
            TestCase().assertRaises(ValueError, decode, "1.7e18")
            assert pickle.loads(pickle.dumps(Unavailable("expired", "", 2))).retry_after == 2""")


class Node(Package):
    def test_the_tarball(self):
        self.first_id("node", "echo {} >package.json")
        self.write("use.mjs", "node", "js")
        self.assertRegex(self.run_here("node use.mjs"),
                         r'{"id":"\d{19}"} 100\n.*Z\nclock_behind 2000\n')
        self.assertIn("lost its last digits", self.run_here(
            "! node -e 'require(\"snowflake-device\").decode(1724551110972293162)'"))
        self.write("use.mts", "node", "js")
        self.run_here("tsc --strict --noEmit --module node16 --target es2022 "
                      "--skipDefaultLibCheck use.mts")


class Go(Package):
    def setUp(self):
        super().setUp()
        self.write("main.go", "go", "go")

    def test_the_archive(self):
        self.assertIn("\nclock_behind 2s\n", self.first_id("go", "go mod init shop"))
        self.assertIn("ok", self.run_here("cd snowflake-device; go test -vet=off ."))

    def test_git(self):
        """Go wants a host in the path, so git is told that this one is a folder."""
        self.assertRegex(self.run_here(f"""
            for scheme in git https; do
                git config --global --add url.file://{WORK}/.insteadOf $scheme://git.invalid/
            done
            go mod init shop
            go mod edit -require snowflake-device@v0.0.0 -replace \
                snowflake-device=git.invalid/snowflake.git/userspace/clients/go@main
            go mod tidy
            go run .""", GOPRIVATE="git.invalid", GIT_ALLOW_PROTOCOL="file:https"), AN_ID)


class Java(Package):
    def test_the_jar(self):
        self.first_id("java")
        self.write("Orders.java", "java", "java")
        self.assertIn("Z\nclock_behind Optional[PT2S]\n",
                      self.run_here("java -cp *.jar Orders.java"))


tap.main()
