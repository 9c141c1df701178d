# SPDX-License-Identifier: MIT
"""A loopback TCP relay to a test server, which loses what it is told to."""
import contextlib
import socket
import threading
import time
from typing import Self

from servers import LOOPBACK


class Proxy:
    """
    @fault applies to a connection from the first request that holds @trigger:

    lose_reply    the server gets it; its answer closes the connection instead
    hold_reply    the server gets it; its answer is never passed on
    hold_request  the server gets it only at deliver(), with the client long gone
    """

    def __init__(self, port: int, listen: tuple[str, int] = (LOOPBACK, 0)) -> None:
        self.target = port
        self.fault = ""
        self.trigger = b""
        self.once = False
        self.delay = 0.0  # seconds, for each request
        self.canned = b""  # if set, the answer to everything
        self.requests: list[bytes] = []
        self.reply_bytes = 0
        self.connections = 0
        self.answered = threading.Event()
        self._delivery = threading.Event()
        self._sockets: list[socket.socket] = []
        self._listener = socket.create_server(listen)
        self.port: int = self._listener.getsockname()[1]
        self.address = f"{listen[0]}:{self.port}"
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._shut(self._listener)
        self.cut()
        self.deliver()
        self._listener.close()

    def arm(self, fault: str, trigger: bytes = b"", once: bool = False) -> None:
        self.fault, self.trigger, self.once = fault, trigger, once

    def count(self, needle: bytes) -> int:
        return b"".join(self.requests).count(needle)

    def deliver(self) -> None:
        self._delivery.set()

    def cut(self) -> None:
        """Ends the connections that are open now."""
        self._shut(*self._sockets)

    @staticmethod
    def _shut(*sockets: socket.socket) -> None:
        for each in sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                self.connections += 1
                threading.Thread(target=self._relay, args=[client], daemon=True).start()

    def _relay(self, client: socket.socket) -> None:
        fault = ""

        def replies() -> None:
            with contextlib.suppress(OSError):
                while data := server.recv(65536):
                    if not fault:
                        self.reply_bytes += len(data)
                        client.sendall(data)
                        continue
                    self.answered.set()
                    if fault != "hold_reply":
                        break
            self._shut(client, server)

        with client, socket.socket() as server, contextlib.suppress(OSError):
            server.connect((LOOPBACK, self.target))
            for each in client, server:
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._sockets += [client, server]
            back = threading.Thread(target=replies, daemon=True)
            back.start()
            with contextlib.suppress(OSError):
                while data := client.recv(65536):
                    if self.fault and self.trigger in data:
                        fault, self.fault = self.fault, "" if self.once else self.fault
                    self.requests.append(data)
                    if self.canned:
                        client.sendall(self.canned)
                        break
                    if fault == "hold_request":
                        self._delivery.wait()
                    time.sleep(self.delay)
                    server.sendall(data)
                    if fault:
                        back.join()
            self._shut(client, server)
            back.join()
