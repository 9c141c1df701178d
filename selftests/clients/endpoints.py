# SPDX-License-Identifier: MIT
"""snowflake-httpd on loopback, and a stand-in that answers as a broken server or a proxy might."""
import contextlib
import re
import socketserver
import subprocess
import tempfile
import threading
from pathlib import Path

from drivers import ENV, HTTPD
from waiting import wait_for


@contextlib.contextmanager
def httpd(*options, **env):
    """Yields its address."""
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen([HTTPD, "--listen", "127.0.0.1:0", *map(str, options)],
                                   stderr=log, env={**ENV, **env})

        def address():
            text = Path(log.name).read_text()
            assert process.poll() is None, text
            return re.search(r"listening on (\S+)/\n", text)

        try:
            yield wait_for("snowflake-httpd", address)[1]
        finally:
            process.kill()
            process.wait()


def answer(body, status=200, *headers):
    lines = [f"HTTP/1.1 {status} Answer", f"Content-Length: {len(body)}", *headers, "", body]
    return "\r\n".join(lines).encode()


class Stub(socketserver.ThreadingTCPServer):
    """Sends what reply(head, body) returns, and hangs if that is None."""
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, reply, keep_alive=True):
        super().__init__(("127.0.0.1", 0), None)
        self.reply, self.keep_alive = reply, keep_alive
        self.requests, self.connections = [], 0
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, link, _):
        self.connections += 1
        with link.makefile("rb") as lines, contextlib.suppress(ConnectionError):
            while head := b"".join(iter(lambda: lines.readline().strip(b"\r\n") + b"\n", b"\n")):
                size = re.search(rb"(?i)content-length: (\d+)", head)
                request = head.decode(), lines.read(int(size[1])).decode() if size else ""
                self.requests.append(request)
                if (reply := self.reply(*request)) is not None:
                    link.sendall(reply)
                    if not self.keep_alive:
                        break
