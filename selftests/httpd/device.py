#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The service on the real module. Runs in a guest that has no network card."""
import fcntl
import os
import select
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

import tap
from service import HTTPD, Case, raw_post, read_answer, samples
from waiting import wait_for

EPOCH_MS = 1288834974657
SYSFS = Path("/sys/class/snowflake/snowflake")


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def step_clock(seconds):
    time.clock_settime(time.CLOCK_REALTIME, time.time() + seconds)


def grant(not_before_ms, not_after_ms):
    """snowflakectl makes only grants without an end."""
    with open("/dev/snowflake", "r+b", buffering=0) as device:
        _, generation = struct.unpack_from("QQ", fcntl.ioctl(device, 0x8078D700, bytes(120)))
        request = struct.pack("Qqq16s4I", generation, not_before_ms, not_after_ms, b"t", 1, 4, 0, 0)
        fcntl.ioctl(device, 0xC038D702, request)


def unload():
    wait_for("the last close", lambda: Path("/sys/module/snowflake/refcnt").read_text() == "0\n")
    run("rmmod", "snowflake")


class Guest(Case):
    def setUp(self):
        super().setUp()
        offset = time.time() - time.monotonic()
        self.addCleanup(lambda: step_clock(offset + time.monotonic() - time.time()))
        self.addCleanup(lambda: SYSFS.exists() and unload())

    def load(self, parameters="dc=1 worker=4"):
        run("insmod", "/snowflake.ko", *parameters.split())


class Ids(Guest):
    def test_the_module_does_not_lend(self):
        self.load()
        answer = self.serve().ask("POST", "/internal/loans", '{"now_ms": 0}')
        self.assertEqual(answer.verdict, (404, "NOT_LENDING"))

    def test_ids_come_from_the_device_to_an_unprivileged_service(self):
        self.load()
        service = self.serve(user=65534, group=65534, extra_groups=[])
        before = time.time_ns() // 10**6
        ids = service.ask("POST", "/internal/ids").json["ids"] + service.post().json["ids"]
        ids += service.post(count=10000).json["ids"]
        self.assertEqual({type(each) for each in ids}, {int})
        strings = service.post(count=10000, format="string").json["ids"]
        self.assertEqual({type(each) for each in strings}, {str})
        ids += map(int, strings)

        self.assertEqual((len(ids), ids), (20002, sorted(set(ids))))
        self.assertEqual({each >> 12 & 1023 for each in ids}, {1 << 5 | 4})
        self.assertLessEqual(before, (ids[0] >> 22) + EPOCH_MS)
        self.assertEqual((ids[-1] >> 22) + EPOCH_MS, int((SYSFS / "last_ms").read_text()))
        self.assertEqual(service.get("/healthz").json, {"state": "ready"})

        metrics = samples(service.get("/metrics").text)
        self.assertEqual(metrics['snowflake_ids_issued_total{dc="1",worker="4"}'], 20002)
        self.assertEqual(metrics["snowflake_mint_latency_seconds_count"], 4)
        # 10,000 ids touch three milliseconds, so they take more than one.
        self.assertLessEqual(metrics['snowflake_mint_latency_seconds_bucket{le="0.001"}'], 2)
        self.assertEqual(service.log().count("\n"), 1)

    def test_waiting_requests_share_no_id_and_survive_sigterm(self):
        self.load("dc=1 worker=4 seq_bits=4")
        service = self.serve("--timeout", "600")
        connections = [self.enterContext(service.connect()) for _ in range(32)]
        for connection in connections:
            connection.sendall(raw_post(count=200))
        connections.pop().close()
        service.process.terminate()
        ids = [each for connection in connections for each in read_answer(connection).json["ids"]]
        self.assertEqual(len(set(ids)), 31 * 200)

    def test_wait_for_the_clock_stalls_no_other_route(self):
        self.load("dc=1 worker=4 max_wait_ms=10000")
        service = self.serve("--timeout", "600")
        (first,) = service.post().json["ids"]
        step_clock(-9)
        with service.connect() as waiting:
            waiting.sendall(raw_post())
            self.assertEqual(service.get("/healthz").status, 503)
            self.assertFalse(select.select([waiting], [], [], 0)[0])
            step_clock(9)
            self.assertGreater(read_answer(waiting).json["ids"][0], first)

    def test_wait_for_the_device_has_an_end(self):
        self.load("dc=1 worker=4 seq_bits=1")
        answer = self.serve("--timeout", "3").post(count=10000)
        self.assertEqual(answer.error["message"],
                         "timed out waiting for the device; not issuing ids")
        self.assertEqual(answer.error["state"], "busy")

    def test_module_is_loaded_late_and_reloaded_with_another_layout(self):
        service = self.serve()
        self.assertEqual(service.post().status, 503)
        self.load()
        self.assertEqual(service.post().status, 200)
        unload()
        self.assertEqual(service.get("/healthz").status, 503)
        self.load("dc=0 worker=700 dc_bits=0 worker_bits=10")
        decoded = service.get(f"/decode?id={service.post().json['ids'][0]}").json
        self.assertIn(("worker", "700"), [(f["name"], f["value"]) for f in decoded["fields"]])
        self.assertEqual(service.get("/status").json["device"]["layout"], decoded["layout"])


class Refusals(Guest):
    def refused(self, service, state, cause):
        """Returns Retry-After."""
        health, answer = service.get("/healthz"), service.post(headers={"X-Request-Id": "r-1"})
        expected = {"code": "ID_GENERATOR_UNAVAILABLE", "message": f"{cause}; not issuing ids",
                    "state": state}
        self.assertEqual((answer.status, answer.error), (503, expected))
        self.assertEqual((health.status, health.error), (503, expected))
        self.assertEqual(service.get("/status").json["state"], state)
        return int(answer.headers.get("Retry-After", 0))

    def test_rollback(self):
        self.load()
        service = self.serve()
        (first,) = service.post().json["ids"]
        step_clock(-3600)
        self.assertIn(self.refused(service, "clock_behind", "clock rolled back"), range(3500, 3601))
        last, now = map(int, service.wait_log(
            r'request_id="r-1" dc=1 worker=4 last_ms=(\d+) now_ms=(\d+)\n').groups())
        self.assertEqual(last, (first >> 22) + EPOCH_MS)
        self.assertIn(last - now, range(3500_000, 3600_001))
        status = service.get("/status").json
        self.assertIn(status["device"]["behind_ms"], range(3500_000, 3600_001))
        self.assertIn(f"ids resume at {status['device']['resumes']}", status["problem"])
        self.assertIn("--rewind", status["remedy"])
        self.assertEqual(status["device"]["refusals"]["clock_behind"], 1)
        step_clock(3600)
        self.assertGreater(service.post().json["ids"][0], first)

    def test_step_that_is_ridden_out(self):
        self.load("dc=1 worker=4 max_ahead_ms=3600000")
        service = self.serve()
        ids = service.post().json["ids"]
        step_clock(-1800)
        ids += service.post(count=10000).json["ids"]
        self.assertEqual((len(ids), ids), (10001, sorted(set(ids))))
        self.assertEqual(service.get("/healthz").status, 200)
        self.assertIn(service.get("/status").json["device"]["ahead_ms"], range(1700_000, 1800_100))

    def test_grants(self):
        self.load("")
        service = self.serve()
        self.assertFalse(self.refused(service, "unconfigured", "no worker id is set"))
        service.wait_log("dc=none worker=none")
        self.assertIsNone(service.get("/status").json["device"]["grant"])

        now = time.time_ns() // 10**6
        grant(now + 600_000, now + 900_000)
        retry = self.refused(service, "clock_behind", "clock is before the start of the grant")
        self.assertIn(retry, range(500, 601))
        step_clock(900)
        self.assertFalse(self.refused(service, "expired", "the grant has expired"))

    def test_time_field(self):
        self.load()
        service = self.serve()
        step_clock(-20 * 365 * 86400)
        self.refused(service, "out_of_range", "clock is before the epoch")
        time.clock_settime(time.CLOCK_REALTIME, (EPOCH_MS + 2**41) / 1000 + 1)
        self.refused(service, "out_of_range", "time field is used up")


class Addresses(Guest):
    def test_default_is_loopback(self):
        self.assertIn("listening on http://127.0.0.1:7669/", self.launch([HTTPD]).log())

    def test_any_other_needs_a_token(self):
        for address in "0.0.0.0:7669", "[::]:7669":
            self.assert_fails([HTTPD, "--listen", address], 1, "needs --token-file")
        self.launch([HTTPD, "--listen", "[::1]:0"])
        service = self.launch([HTTPD, "--listen", "0.0.0.0:0",
                               "--token-file", self.token_file(b"t")])
        self.assertEqual(service.post().status, 401)
        self.assertIn("unencrypted", service.log())

    def test_so_does_an_activated_socket(self):
        with socket.create_server(("0.0.0.0", 0)) as listener:
            done = subprocess.run(["sh", "-c", 'LISTEN_FDS=1 LISTEN_PID=$$ exec "$0" 3<&0', HTTPD],
                                  stdin=listener, capture_output=True, text=True, timeout=60)
        self.assertEqual(done.returncode, 1)
        self.assertIn("needs --token-file", done.stderr)


if "SNOWFLAKE_GUEST" not in os.environ:
    sys.exit("This loads the module and sets the clock: run it with selftests/vm/run.")
tap.main()
