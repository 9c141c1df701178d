#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""One line of /etc/snowflake/snowflaked.conf moves all three programs to a shm: file."""
import json
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

import tap
from served import free_ports
from waiting import wait_for


@unittest.skipIf(subprocess.call(["unshare", "-rm", "true"]), "optional: no user namespaces")
class DeviceKey(unittest.TestCase):
    def setUp(self):
        self.top = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.conf = self.top / "etc/snowflake/snowflaked.conf"
        self.conf.parent.mkdir(parents=True)
        self.conf.write_text(f"device = shm:{self.top}/ids\nstore = file:{self.top}/store\n"
                             "dc = 1\nworker = 4\nwindow = 1h\n")

    def start(self, command):
        """With our /etc in place of the machine's, and as unable to read a file as any user."""
        process = subprocess.Popen(
            ["unshare", "--map-root-user", "--mount", "sh", "-c", "mount --bind etc /etc &&"
             f" exec setpriv --bounding-set=-dac_override,-dac_read_search env {command}"],
            cwd=self.top, env={"PATH": f"{tap.BUILD.resolve()}/bin:/usr/bin:/bin"}, text=True,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def said(self, command):
        return self.start(command).communicate()[0]

    def start_daemon(self):
        self.said("snowflaked init")
        self.start("snowflaked run")
        return wait_for("ids", lambda: re.fullmatch(r"\d+\n", self.said("snowflakectl next")))[0]

    def test_all_programs_follow_it_and_give_one_version(self):
        self.assertEqual(int(self.start_daemon()) >> 12 & 1023, 1 << 5 | 4)
        (port,) = free_ports(1)
        self.assertIn("listening", self.start(f"snowflake-httpd --listen 127.0.0.1:{port}")
                      .stdout.readline())
        status = json.loads(subprocess.check_output(["curl", "-sS", f"127.0.0.1:{port}/status"],
                                                    env={}))
        self.assertEqual((status["source"], status["state"]), ("shm", "ready"))
        version = self.said("snowflaked --version").split()[1]
        self.assertEqual(status["version"], version)
        self.assertIn(f'snowflake_build_info{{version="{version}"}} 1\n',
                      self.said("snowflakectl metrics"))

    def test_the_layout_and_the_parameters_reach_the_file(self):
        with self.conf.open("a") as file:
            file.write("layout = 41,4,6,12@2020-01-01\nparameters = max_wait_ms=77\n")
        self.assertEqual(int(self.start_daemon()) >> 12 & 1023, 1 << 6 | 4)
        self.assertRegex(self.said("snowflakectl status --json"), r'"max_wait_ms": ?77\b')

    def test_the_variable_overrides_it_unless_it_is_empty(self):
        self.assertIn("shm:/other", self.said("SNOWFLAKE_DEVICE=shm:/other snowflakectl next"))
        self.assertIn(f"{self.top}/ids", self.said("SNOWFLAKE_DEVICE= snowflakectl next"))

    def test_it_is_read_as_the_daemon_reads_it_whatever_else_is_wrong(self):
        for text in ("\ufeffDevice\u00a0=\u00a0'shm:/a b' # why\r\n",
                     "junk\n#device = local\ndevice: shm:/a b\t\nworker = many"):
            self.conf.write_bytes(text.encode())
            self.assertIn("cannot open shm:/a b: ", self.said("snowflakectl next"))

    def test_a_file_that_cannot_be_read_is_named(self):
        self.conf.chmod(0)
        self.assertIn("snowflaked.conf is unreadable", self.said("snowflakectl next"))


tap.main()
