#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The service as an ordinary user, on the sources that need no module."""
import json
import os
import shutil
import subprocess

import tap
from service import BOUND, ENV, HTTPD, Case, raw_post, read_answer, samples

# Root runs them as nobody, who may be unable to enter the checkout.
USER = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


class Sources(Case):
    def start(self, source, *options, **variables):
        self.folder.chmod(0o777)
        for program in HTTPD, tap.BUILD / "bin/snowflakectl":
            shutil.copy(program, self.folder)
        self.popen = USER | {"env": ENV | {"SNOWFLAKE_DEVICE": source} | variables}
        return self.launch([self.folder / "snowflake-httpd", "--listen", "127.0.0.1:0", *options],
                           **self.popen)

    def ctl(self, *arguments):
        return subprocess.run([self.folder / "snowflakectl", *arguments], text=True,
                              stdout=subprocess.PIPE, **self.popen).stdout

    def granted(self, *options, **variables):
        service = self.start(f"shm:{self.folder}/ids", *options, **variables)
        self.ctl("set", "--dc", "1", "--worker", "4")
        return service

    def test_shm_from_before_its_file_to_after_its_grant(self):
        service = self.start(f"shm:{self.folder}/ids")
        error, status = service.post().error, service.get("/status").json
        self.assertEqual((error["state"], status["source"]), ("no_device", "shm"))
        self.assertNotIn("modprobe", status["remedy"] + service.log())
        self.assertIn("shared file", error["message"])

        self.ctl("set", "--dc", "1", "--worker", "4")
        ids = service.post(count=10000).json["ids"] + [int(self.ctl("next"))]
        ids += service.post().json["ids"]
        self.assertEqual((len(ids), ids), (10002, sorted(set(ids))))
        self.assertEqual({each >> 12 & 1023 for each in ids}, {1 << 5 | 4})
        metrics = samples(service.get("/metrics").text)
        self.assertEqual(metrics['snowflake_ids_issued_total{dc="1",worker="4"}'], 10002)
        self.assertEqual(service.get("/status").json["warnings"], [])

        self.ctl("revoke")
        self.assertEqual(service.post().error["state"], "unconfigured")
        status, said = service.get("/status").json, json.loads(self.ctl("status", "--json"))
        self.assertEqual((status["problem"], status["remedy"]), (said["problem"], said["remedy"]))
        self.assertEqual(status["device"]["refusals"]["unconfigured"], 1)

    def test_waiting_requests_share_no_id(self):
        service = self.granted("--timeout", "600", SNOWFLAKE_LAYOUT="41,5,5,4@2020-01-01")
        connections = [self.enterContext(service.connect()) for _ in range(16)]
        for connection in connections:
            connection.sendall(raw_post(count=200))
        ids = [each for connection in connections for each in read_answer(connection).json["ids"]]
        self.assertEqual(len(set(ids)), 16 * 200)

    def test_lists_around_the_size_of_a_block(self):
        service = self.granted("--timeout", "600", SNOWFLAKE_LAYOUT="41,1,3,8@2020-01-01")
        for count in *range(1021, 1026), 1638, 10000:
            for form in "number", "string":
                ids = service.post(count=count, format=form).json["ids"]
                self.assertEqual(len(set(ids)), count)

    def test_memory_when_no_client_reads(self):
        service = self.granted("--timeout", "86400", "--rate-limit", "0")
        before = service.memory()
        connections = [self.enterContext(service.connect()) for _ in range(200)]
        for connection in connections:
            connection.sendall(raw_post(count=10000, format="string") * 20)
        for connection in connections:
            self.assertEqual(connection.recv(1), b"H")
        self.assertEqual(service.post().status, 200)
        if before:
            self.assertLess(service.memory() - before, len(connections) * BOUND)

    def test_local_says_that_it_is_for_development(self):
        if os.path.exists("/dev/snowflake"):
            self.skipTest("optional: local refuses to open on a host with the module")
        service = self.start("local")
        ids = service.post(count=100).json["ids"] + [int(self.ctl("next"))]
        self.assertEqual(len(set(ids)), 101)
        status = service.get("/status").json
        self.assertEqual((status["state"], status["source"]), ("ready", "local"))
        self.assertIn("for development", status["warnings"][0]["problem"])
        self.assertIn("for development", service.log())

    def test_layout_variable(self):
        service = self.start("/nonexistent", SNOWFLAKE_LAYOUT="discord")
        self.assertEqual(service.get("/decode?id=1").json["layout"], "discord")

    def test_path_that_is_not_utf_8(self):
        self.assertIn("/caf?", self.start("/caf\udce9").get("/status").json["problem"])


tap.main()
