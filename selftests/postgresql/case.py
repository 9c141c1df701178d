# SPDX-License-Identifier: MIT
"""Tests with a database of their own, on a real server whose source is shm:."""
import os
import re
import subprocess
import unittest

import tap
from cluster import Cluster

SOURCES = tap.ROOT / "userspace/clients/postgresql"
PLAIN = (SOURCES / "snowflake_decode.sql").read_text()
BACKFILL = (SOURCES / "snowflake_backfill.sql").read_text()
TWITTER = "41,5,5,12@1288834974657"
CUSTOM = "41,0,4,8@1577836800000"
CREATE = "CREATE EXTENSION snowflake_id;"


def use(kind=Cluster):
    """For setUpModule()."""
    Case.cluster = unittest.enterModuleContext(kind())


def recipe(heading, page="postgresql.md", index=0):
    """A block of SQL under a heading of the manual."""
    after = re.split(rf"(?m)^#+ {re.escape(heading)}$", (tap.ROOT / "docs" / page).read_text())[1]
    return re.findall(r"(?ms)^```sql\n(.*?)^```", after)[index]


def ctl(*args, layout=""):
    source = Case.cluster.folder / "ids"
    env = os.environ | {"SNOWFLAKE_DEVICE": f"shm:{source}", "SNOWFLAKE_LAYOUT": layout,
                        "SNOWFLAKE_PARAMETERS": "max_wait_ms=60000"}
    said = subprocess.run([tap.BUILD / "bin/snowflakectl", *map(str, args)], env=env, text=True,
                          stdout=subprocess.PIPE).stdout
    if source.exists():
        source.chmod(0o666)
    return said


def restart(**env):
    (Case.cluster.folder / "ids").unlink(missing_ok=True)
    Case.cluster.start(SNOWFLAKE_DEVICE=f"shm:{Case.cluster.folder}/ids", **env)


class Case(unittest.TestCase):
    databases = 0

    @classmethod
    def setUpClass(cls):
        restart()

    def setUp(self):
        self.database = self.new_database()

    def new_database(self):
        Case.databases += 1
        self.sql(f"CREATE DATABASE d{Case.databases}", database="postgres")
        self.addCleanup(Case.psql, self, f"DROP DATABASE d{Case.databases} (FORCE)", "postgres")
        return f"d{Case.databases}"

    def psql(self, text, database=None):
        return self.cluster.client("psql", database or self.database, "-XAtq", "-v",
                                   "ON_ERROR_STOP=1", "-v", "VERBOSITY=verbose", text=text)

    def sql(self, text, database=None):
        done = self.psql(text, database)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout.removesuffix("\n")

    def error(self, text):
        done = self.psql(text)
        self.assertNotEqual(done.returncode, 0, done.stdout)
        return done.stderr

    def session(self):
        process = subprocess.Popen(self.cluster.command("psql", self.database, "-XAtq"),
                                   env={}, text=True, stdin=subprocess.PIPE,
                                   stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.enterContext(process)

        def ask(text):
            print(text, file=process.stdin, flush=True)
            print(r"\echo end", file=process.stdin, flush=True)
            return "".join(iter(process.stdout.readline, "end\n"))
        return ask

    def dump(self, *options):
        done = self.cluster.client("pg_dump", self.database, *options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def dump_and_restore(self):
        dump = self.dump()
        self.database = self.new_database()
        self.sql(dump)
