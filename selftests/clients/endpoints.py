# SPDX-License-Identifier: MIT
"""snowflake-httpd and HAProxy on loopback, and stand-ins whose answers a test chooses."""
import contextlib
import itertools
import json
import re
import signal
import socket
import socketserver
import subprocess
import tempfile
import threading
from pathlib import Path

from drivers import CTL, ENV, EPOCH_MS, HTTPD, now_ms
from waiting import wait_for


@contextlib.contextmanager
def _serving(*options, port=0, **env):
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen(
            [HTTPD, "--listen", f"127.0.0.1:{port}", *map(str, options)],
            stderr=log, env={**ENV, **env})

        def address():
            text = Path(log.name).read_text()
            assert process.poll() is None, text
            return re.search(r"listening on (\S+)/\n", text)

        try:
            yield process, wait_for("snowflake-httpd", address, pause=0.005)[1]
        finally:
            process.kill()
            process.wait()


@contextlib.contextmanager
def httpd(*options, **env):
    """Yields its address."""
    with _serving(*options, **env) as (_, url):
        yield url


class Replica(contextlib.ExitStack):
    """snowflake-httpd on a shm: file of its own, which lends."""

    def __init__(self, worker, *options, **env):
        super().__init__()
        folder = self.enter_context(tempfile.TemporaryDirectory())
        self.options, self.env = options, {"SNOWFLAKE_DEVICE": f"shm:{folder}/ids", **env}
        self.ctl("set", "--dc", 1, "--worker", worker)
        self.start()

    def ctl(self, *args):
        return subprocess.check_output([CTL, *map(str, args)], text=True,
                                       env={**ENV, **self.env, "SNOWFLAKE_PARAMETERS": "lend=1"})

    def start(self, port=0):
        self.process, self.url = self.enter_context(_serving(*self.options, port=port, **self.env))
        self.port = int(self.url.rpartition(":")[2])


FAULTS = {"killed": lambda replica: replica.process.kill(),
          "stopped": lambda replica: replica.process.send_signal(signal.SIGSTOP),
          "refusing": lambda replica: replica.ctl("revoke")}


@contextlib.contextmanager
def haproxy(replicas):
    """Yields its address. It has no health checks, as between a fault and the next check."""
    with socket.create_server(("127.0.0.1", 0)) as door, tempfile.NamedTemporaryFile("w") as file:
        print("global", "maxconn 200", "nbthread 1", "listen ids", "mode tcp", "balance roundrobin",
              f"bind fd@{door.fileno()}", "retries 0",
              *(f"timeout {name} 600s" for name in ("connect", "client", "server")),
              *(f"server r{each.port} 127.0.0.1:{each.port}" for each in replicas),
              sep="\n", file=file, flush=True)
        with subprocess.Popen(["/usr/sbin/haproxy", "-db", "-q", "-f", file.name],
                              pass_fds=[door.fileno()]) as process:
            try:
                yield f"http://127.0.0.1:{door.getsockname()[1]}"
            finally:
                process.kill()


@contextlib.contextmanager
def closed_port():
    """Yields an address that refuses connections."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{closed.getsockname()[1]}"


def answer(body, status=200, *headers):
    lines = [f"HTTP/1.1 {status} Answer", f"Content-Length: {len(body)}", *headers, "", body]
    return "\r\n".join(lines).encode()


def refusal(state, status=503, *headers, message="refused"):
    return answer(json.dumps({"error": {"state": state, "message": message}}), status, *headers)


def always(reply):
    return lambda *_: reply


def counting(first=1):
    numbers = itertools.count(first)
    return lambda _, body: answer(json.dumps(
        {"ids": [str(next(numbers)) for _ in range(json.loads(body)["count"])]}))


class Stub(socketserver.ThreadingTCPServer):
    """Sends the bytes, or pieces of them, that reply(head, body) returns. None is no answer."""
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, reply, keep_alive=True):
        super().__init__(("127.0.0.1", 0), None)
        self.reply, self.keep_alive = reply, keep_alive
        self.requests, self.links, self.silent = [], [], []
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def wishes(self):
        return [json.loads(body) for _, body in self.requests]

    def open_links(self):
        return sum(link.fileno() >= 0 for link in self.links)

    def forget_links(self):
        """As a firewall does: what is sent on them from now on is lost, and nobody is told."""
        self.silent = [*self.links]

    def finish_request(self, link, _):
        self.links.append(link)
        with link.makefile("rb") as lines, contextlib.suppress(ConnectionError):
            while head := b"".join(iter(lambda: lines.readline().strip(b"\r\n") + b"\n", b"\n")):
                size = re.search(rb"(?i)content-length: (\d+)", head)
                request = head.decode(), lines.read(int(size[1])).decode() if size else ""
                if link in self.silent or size and not request[1]:
                    continue
                self.requests.append(request)
                if (reply := self.reply(*request)) is not None:
                    for piece in [reply] if isinstance(reply, bytes) else reply:
                        link.sendall(piece)
                    if not self.keep_alive:
                        break


class Lender(Stub):
    """Lends what is asked in Twitter's layout, with whatever change(loan) returns put over it."""

    def __init__(self, change=lambda loan: {}):
        super().__init__(self.lend)
        self.change, self.loans, self.numbers = change, [], itertools.count()
        self.device = "loan+" + self.url

    def lend(self, _, body):
        # Each has a slot of its own, and a lower one than the last, to tempt ids out of order.
        wish, slot = json.loads(body), 1023 - next(self.numbers) % 1024
        loan = {"dc": slot >> 5, "worker": slot & 31, "epoch_ms": EPOCH_MS, "time_bits": 41,
                "dc_bits": 5, "worker_bits": 5, "seq_bits": 12, "first_seq": 2000,
                "width": wish["width"], "not_before_ms": wish.get("start_ms", wish["now_ms"]),
                "not_after_ms": now_ms() + wish["length_ms"], "now_ms": now_ms()}
        self.loans.append(loan := loan | self.change(loan))
        return answer(json.dumps(loan))

    def strays(self, ids):
        """The ids that lie in none of its loans."""
        slots = {}
        for loan in self.loans:
            slots.setdefault(loan["dc"] << 5 | loan["worker"], []).append(loan)
        return [value for value in ids if not any(
            loan["not_before_ms"] <= (value >> 22) + EPOCH_MS < loan["not_after_ms"]
            and 0 <= (value & 4095) - loan["first_seq"] < loan["width"]
            for loan in slots.get(value >> 12 & 1023, []))]
