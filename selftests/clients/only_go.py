#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The Go package on a current Go, which has testing/synctest. install.py runs its own tests."""
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import fetched
import readme
import tap
from drivers import ENV
from endpoints import Replica

CACHE = Path(os.environ.get("SNOWFLAKE_CACHE", tap.ROOT / "build/cache"))


class Synctest(unittest.TestCase):
    def test_the_readme_and_the_bubble(self):
        go = fetched.conda("go-nocgo=1.26") / "bin/go"
        work = Path(self.enterContext(tempfile.TemporaryDirectory()))
        shutil.copytree(tap.ROOT / "selftests/clients/go/bubble", work / "bubble")
        (work / "readme_test.go").write_text(readme.blocks("go", "go")[1])
        (work / "go.mod").write_text(
            "module shop\ngo 1.25\nrequire snowflake-device v0.0.0\n"
            f'replace snowflake-device => "{tap.ROOT}/userspace/clients/go"\n')
        env = {**ENV, "HOME": str(work), "GOCACHE": str(CACHE / "go"), "GOPROXY": "off",
               "GOTOOLCHAIN": "local", "CGO_ENABLED": "0",
               "SERVICE": self.enterContext(Replica(1)).url}
        subprocess.run([go, "telemetry", "off"], env=env, check=True)
        # Without optimisation or debug data, which are much of the cost of compiling Go's library.
        done = subprocess.run(
            [go, "test", "-v", "-vet=off", "-count=1", "-gcflags=all=-N -l -dwarf=false", "./..."],
            cwd=work, env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual((done.returncode, done.stdout.count("--- PASS")), (0, 3), done.stdout)


tap.main()
