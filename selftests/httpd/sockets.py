#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Options, TLS, socket activation, time-outs and stopping."""
import contextlib
import fcntl
import os
import re
import select
import socket
import ssl
import subprocess
import sys

import tap
from service import BOUND, ENV, HTTPD, Case, Service, raw_post, read_answer
from waiting import wait_for

REQUEST = raw_post(type="ulid")


class Start(Case):
    def test_mistakes(self):
        for options, status, message in [
            (["--lisen", "x"], 2, "'--lisen'"), (["--timeout"], 2, "needs a value"),
            (["extra"], 2, "'extra'"), (["--timeout", "0"], 2, "1 to 86400"),
            (["--rate-limit", "-1"], 2, "'-1'"), (["--max-connections", "1k"], 2, "'1k'"),
            (["--tls-key", "k"], 2, "go together"),
            *((["--listen", text], 1, "ADDR:PORT")
              for text in ("7669", "127.0.0.1", "127.0.0.1:65536", "127.0.0.1:x", "::1:80", "")),
        ]:
            self.assert_fails([HTTPD, *options], status, message)

    def test_abbreviations(self):
        service = self.launch([HTTPD, "--l", "x", "--li=127.0.0.1:0", "--r", "1", "--m=9",
                               "--ti", "60", "--to", self.token_file(b"t")])
        self.assertEqual([service.post("t", type="ulid", count=999).status for _ in "12"],
                         [200, 429])
        self.assert_fails([HTTPD, "--t", "1"], 2, "'--t'")

    def test_log_that_nobody_reads_stops_nothing(self):
        process = subprocess.Popen([HTTPD, "--listen", "127.0.0.1:0"], stderr=subprocess.PIPE,
                                   env=ENV, bufsize=0)
        service = Service(process)
        self.addCleanup(process.stderr.close)
        self.addCleanup(service.stop)
        fcntl.fcntl(process.stderr, fcntl.F_SETPIPE_SZ, 4096)
        service.port = next(int(found[1]) for line in process.stderr
                            if (found := re.search(rb"listening on .*:(\d+)/", line)))
        # The first hundred are logged, and are far more than the pipe holds.
        for _ in range(400):
            self.assertEqual(service.post().status, 503)
        self.assertEqual(service.post(type="ulid").status, 200)

    def test_port_in_use(self):
        self.assert_fails([HTTPD, "--listen", f"127.0.0.1:{self.serve().port}"], 1, "in use")

    def test_the_ipv6_wildcard_takes_ipv4_too(self):
        if subprocess.call(["unshare", "-rn", "ip", "link", "set", "lo", "up"]):
            self.skipTest("optional: no network namespaces")
        script = 'ip link set lo up; echo 1 >/proc/sys/net/ipv6/bindv6only; exec "$@"'
        service = self.launch(["unshare", "-rn", "sh", "-c", script, "sh", HTTPD, "--listen",
                               "[::]:0", "--token-file", self.token_file(b"t")])
        ask = f"import http.client as h; c = h.HTTPConnection('127.0.0.1', {service.port});" \
            "c.request('GET', '/status'); print(c.getresponse().status)"
        self.assertEqual(subprocess.check_output(
            ["nsenter", "--user", "--net", "--preserve-credentials", "-t", str(service.process.pid),
             sys.executable, "-c", ask]), b"200\n")

    def test_tls(self):
        cert, key = self.folder / "cert", self.folder / "key"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=test", "-addext",
                        "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key],
                       check=True, capture_output=True)
        service = self.serve("--tls-cert", cert, "--tls-key", key)
        with service.connect() as plain, contextlib.suppress(ConnectionResetError):
            plain.sendall(REQUEST)
            self.assertNotIn(b"HTTP", plain.recv(100))
        for version in ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3:
            service.tls = ssl.create_default_context(cafile=cert)
            service.tls.minimum_version = service.tls.maximum_version = version
            self.assertEqual(len(service.post(type="ulid", count=10000).json["ids"]), 10000)
        self.assert_fails([HTTPD, "--listen", "127.0.0.1:0", "--tls-cert", key, "--tls-key", cert],
                          1, "cannot serve TLS")

    def activate(self, listener):
        script = 'LISTEN_FDS=1 LISTEN_PID=$$ exec "$0" 3<&0'
        return self.launch(["sh", "-c", script, HTTPD], stdin=listener)

    def test_activated_socket_holds_requests_over_a_restart(self):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            for _ in range(2):
                with socket.create_connection(listener.getsockname(), 60) as connection:
                    connection.sendall(REQUEST)
                    service = self.activate(listener)
                    self.assertEqual(read_answer(connection).status, 200)
                service.stop()

    def test_activated_unix_socket(self):
        path = str(self.folder / "socket")
        with socket.create_server(path, family=socket.AF_UNIX) as listener, \
                socket.socket(socket.AF_UNIX) as connection:
            self.activate(listener)
            connection.connect(path)
            connection.sendall(REQUEST)
            self.assertEqual(read_answer(connection).status, 200)


class Connections(Case):
    def test_idle_one_is_closed(self):
        with self.serve("--timeout", "1").connect() as connection:
            self.assertEqual(connection.recv(1), b"")

    def test_slow_one_is_closed_although_it_keeps_sending(self):
        with self.serve("--timeout", "1").connect() as connection:
            connection.sendall(b"GET / HTTP/1.1\r\nX-Slow: ")
            for _ in range(300):
                if select.select([connection], [], [], 0.2)[0]:
                    return
                connection.sendall(b"x")
            self.fail("it is still open")

    def test_cap(self):
        service = self.serve("--max-connections", "2", "--timeout", "600")
        with service.connect() as first, service.connect() as second, service.connect() as third:
            third.sendall(REQUEST)
            for connection in first, second, first, second:
                connection.sendall(REQUEST)
                self.assertEqual(read_answer(connection).status, 200)
            self.assertFalse(select.select([third], [], [], 0)[0])
            first.close()
            self.assertEqual(read_answer(third).status, 200)

    def test_client_that_hangs_up_harms_nobody(self):
        service = self.serve("--timeout", "3")
        for data in (REQUEST[:10], REQUEST[:-3], raw_post(type="uuid4", count=10000),
                     b"\0\xff\r\n\r\n"):
            with service.connect() as connection:
                connection.sendall(data)
        self.assertEqual(service.post(type="ulid").status, 200)

    def test_dead_sockets_are_freed_with_no_time_out(self):
        service = self.serve("--timeout", "86400")
        descriptors = f"/proc/{service.process.pid}/fd"
        idle = len(os.listdir(descriptors))
        for part in REQUEST[:10], REQUEST[:40], REQUEST[:-3], REQUEST + REQUEST[:10]:
            with service.paused():
                for _ in range(1500):
                    with service.connect() as connection:
                        connection.sendall(part)
            self.assertEqual(service.post(type="ulid").status, 200)
            wait_for("the last close", lambda: len(os.listdir(descriptors)) == idle)

    def test_client_that_closes_only_its_side_gets_the_answer(self):
        service = self.serve("--timeout", "86400")
        with service.connect() as connection:
            with service.paused():
                connection.sendall(raw_post(type="ulid", count=10000))
                connection.shutdown(socket.SHUT_WR)
            self.assertEqual(len(read_answer(connection).json["ids"]), 10000)
            self.assertEqual(connection.recv(1), b"")

    def test_clients_that_do_not_read_hold_little_memory(self):
        service = self.serve("--timeout", "86400", "--rate-limit", "0")
        before = service.memory()
        connections = [self.enterContext(service.connect()) for _ in range(200)]
        for connection in connections:
            connection.sendall(raw_post(type="uuid7", count=10000) * 20)
        for connection in connections:
            self.assertEqual(connection.recv(12, socket.MSG_PEEK), b"HTTP/1.1 200")
        self.assertEqual(len(service.post(type="ulid", count=10000).json["ids"]), 10000)
        if before:
            self.assertLess(service.memory() - before, len(connections) * BOUND)
        self.assertEqual(len(set(read_answer(connections[0]).json["ids"])), 10000)

    def test_sigterm_finishes_requests_in_flight_and_drops_idle_connections(self):
        service = self.serve("--timeout", "600")
        with service.connect() as busy, service.connect() as idle:
            busy.sendall(REQUEST[:-3])
            service.get("/status")
            service.process.terminate()
            service.wait_log("stopping")
            with self.assertRaises(subprocess.TimeoutExpired):
                service.process.wait(1.5)
            busy.sendall(REQUEST[-3:])
            answer = read_answer(busy)
            self.assertEqual((answer.status, answer.headers["Connection"]), (200, "close"))
            self.assertEqual(service.process.wait(60), 0)
            self.assertEqual(idle.recv(1), b"")

    def test_sigterm_answers_connections_not_yet_accepted(self):
        service = self.serve()
        with service.paused():
            connections = [self.enterContext(service.connect()) for _ in range(50)]
            for connection in connections:
                connection.sendall(REQUEST)
            service.process.terminate()
        self.assertEqual([read_answer(each).status for each in connections], [200] * 50)


tap.main()
