#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""snowflakectl on shm: and local, as an ordinary user, and beside a real snowflaked."""
import fcntl
import os
import re
import subprocess
import time
import unittest

import tap
from ctl import Case, objects, run
from waiting import wait_for

SLOT = ("set", "--dc", 1, "--worker", 4)


class Source(Case):
    def use(self, **variables):
        for name, value in variables.items():
            self.addCleanup(os.environ.update, {name: os.environ.get(name, "")})
            os.environ[name] = str(value)

    def doctor(self):
        return "\n".join("{level} {check} {finding} => {remedy}".format(**item)
                         for item in objects(run("doctor", "--json")))


class Shm(Source):
    def setUp(self):
        self.path = self.file("").parent / "generator"
        self.use(SNOWFLAKE_DEVICE=f"shm:{self.path}")

    def test_every_command(self):
        self.refused("the file does not exist; .*snowflakectl set", "status")
        self.assertRegex(self.doctor(), "fail source .*does not exist")
        self.assertEqual(self.json(*SLOT)["source"], f"shm:{self.path}")
        ids = self.ok("next", "-n", 5000).out
        self.assertEqual(self.json("audit", "-", data=ids)["distinct_ids"], 5000)
        self.assertEqual(self.json("stats")["ids_issued"], 5000)
        self.assertIn('ids_issued_total{dc="1",worker="4"} 5000\n', self.ok("metrics").out)
        self.assertRegex(self.doctor(), "ok source .*\nok grant ready as dc 1, worker 4")
        self.assertNotRegex(self.doctor(), "fail|modprobe")
        self.assertTrue(self.json("revoke")["revoked"])
        self.refused("no worker id is set", "next")

    def test_the_order_of_layouts(self):
        def layout(*args):
            return self.json("decode", *args, 1)["layout"]

        self.assertEqual(layout(), "twitter")
        self.assertRegex(run("bounds", "now", "now").err, "assuming the layout twitter")
        self.use(SNOWFLAKE_LAYOUT="40,4,6,12@2020-01-01")
        self.ok(*SLOT)
        self.use(SNOWFLAKE_LAYOUT="")
        self.assertEqual(layout(), "40,4,6,12@1577836800000")
        self.ok("bounds", "now", "now")
        self.use(SNOWFLAKE_LAYOUT="discord")
        self.assertEqual((layout(), layout("--layout", "tsid")), ("discord", "tsid"))
        self.assertEqual(self.json("bounds", "now", "now")["layout"], "discord")
        self.refused("has the layout 40,4,6,12.*SNOWFLAKE_LAYOUT is discord", "status")
        self.use(SNOWFLAKE_LAYOUT="twiter")
        self.refused("SNOWFLAKE_LAYOUT 'twiter': unknown layout", "decode", 1, status=2)

    def test_the_daemons_own_cause(self):
        self.ok(*SLOT, "--not-before", "now+1h")
        with open(f"{self.path}.note", "w") as note:
            note.write("snowflaked-note 1\nthe slot's last lease has not ended; wait\n")
            note.flush()
            self.assertIn("the clock is", self.json(status=1)["problem"])
            fcntl.lockf(note, fcntl.LOCK_EX)
            for text in run("status").out, run("next").err, self.doctor():
                self.assertIn("snowflaked says: the slot's last lease has not ended", text)
                self.assertNotIn("the clock is", text)
            self.ok(*SLOT, "--not-before", "now")
            self.assertIn("last lease", self.json()["warnings"][0]["problem"])
            self.ok("revoke")
            note.truncate(len("snowflaked-note 1\n"))
            note.seek(0, os.SEEK_END)
            print(file=note, flush=True)
            self.assertIn("snowflaked is running", self.json(status=1)["remedy"])

    def test_the_advice_over_a_lease_is_safe_to_follow(self):
        def daemon(*args):
            return [tap.BUILD / "bin/snowflaked", "--config", config, *args]

        def admin(*args):
            return subprocess.run(daemon(*args), check=True, text=True, stdout=subprocess.PIPE,
                                  stderr=subprocess.STDOUT).stdout

        folder = self.path.parent
        config = self.file(f"store = file:{folder}/store\nruntime_dir = {folder}/run\n"
                           f"dc = 1\nworker = 4\nrun_as = {os.getuid()}\n")
        admin("init")
        with subprocess.Popen(daemon("run"), stderr=subprocess.DEVNULL) as child:
            try:
                wait_for("a grant", lambda: run("status").returncode == 0)
                last = int(self.ok("next").out)
                self.refused("is its admin; stop that process", *SLOT)
            finally:
                child.terminate()
        self.assertRegex(self.doctor(), "warn source .*nothing renews it")
        steps = re.findall("'snowflaked (.*?)'", run(*SLOT).err)
        said = [admin(*step.split()) for step in steps]
        self.ok(*SLOT, "--not-before", re.search(r"\d{4}-\S+Z", said[-1])[0])
        self.assertRegex(admin("slots"), "1 +4 +reserved")
        self.assertGreater(int(self.ok("next").out), last)


@unittest.skipIf(os.path.exists("/dev/snowflake"), "optional: local is refused on this host")
class Local(Source):
    def test_every_command(self):
        self.use(SNOWFLAKE_DEVICE="local")
        before = time.time() * 1000 - 1
        self.assertTrue(before <= self.json("decode", self.ok("next").out)["unix_ms"])
        self.assertRegex(self.ok().out, "(?s)source: +local\n.*warning: .*for development")
        self.assertRegex(self.doctor(), "warn grant .*for development")
        self.assertEqual(run("doctor").returncode, 0)
        self.assertGreater(self.json("stats")["ids_issued"], 0)
        self.assertIn("snowflake_device_up 1", self.ok("metrics").out)
        self.ok("bounds", "now", "now")
        for args in SLOT, ["revoke"]:
            self.refused("cannot be changed; for that, use shm:PATH", *args)


tap.main()
