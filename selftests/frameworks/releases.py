#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Runs each program of cases/ on each release of the frameworks, on SQLite and on PostgreSQL.

With ALL_RELEASES=1, also on the releases between Debian's and the newest.
"""
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import fetched
import tap
from package import BETWEEN, NEWEST, WHEEL

sys.path.append(str(tap.ROOT / "selftests/postgresql"))
from case import CREATE, Case, ctl, use  # noqa: E402

RELEASES = {"Debian": None, "Newest": NEWEST, **(BETWEEN if os.environ.get("ALL_RELEASES") else {})}

setUpModule = use


class Release(Case):
    def run_cases(self, program, database):
        python = fetched.conda(*self.specs) / "bin/python" if self.specs else sys.executable
        env = {"PYTHONPATH": str(WHEEL), "SNOWFLAKE_DEVICE": "local",
               "PYTHONDONTWRITEBYTECODE": "1"}
        if database == "postgresql":
            ctl("set", "--dc", 1, "--worker", 4)
            self.sql(CREATE)
            env |= {"PGHOST": str(self.cluster.folder), "PGPORT": "5432", "PGUSER": "admin",
                    "PGDATABASE": self.database, "PGCLIENTENCODING": "UTF8"}
        with tempfile.TemporaryDirectory() as folder:
            done = subprocess.run([python, program], cwd=folder, env=env, text=True,
                                  stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual(done.returncode, 0, done.stdout)
        self.assertRegex(done.stdout, r"Ran [1-9]\d* tests")


TESTS = {f"test_{program.stem}_on_{database}":
         lambda self, program=program, database=database: self.run_cases(program, database)
         for program in Path(__file__).resolve().with_name("cases").glob("*_*.py")
         for database in ("sqlite", "postgresql")}
globals().update({name: type(name, (Release,), {"specs": specs, **TESTS})
                  for name, specs in RELEASES.items()})

tap.main()
