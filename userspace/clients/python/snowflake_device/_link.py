# SPDX-License-Identifier: MIT
"""The addresses of the HTTP service, and one connection to one of them."""
from __future__ import annotations

import contextlib
import functools
import http.client
import io
import re
import socket
import ssl
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from ._clock import monotonic
from ._errors import ConfigError

_MAX_ANSWER = 1 << 20
# How soon an attempt notices that another has succeeded.
_GLANCE = 0.25


class Address:
    def __init__(self, url: str, tls: Callable[[], ssl.SSLContext]) -> None:
        parts = urlsplit(url)
        if not parts.hostname or "," in parts.netloc or re.search(r"[^!-~]|[@?#]", url):
            raise ValueError
        self.url, self.netloc, self.path = url, parts.netloc, parts.path.rstrip("/")
        self.tls = tls() if parts.scheme == "https" else None
        self.host, self.port = parts.hostname, parts.port or (443 if self.tls else 80)


def parse_addresses(setting: str) -> list[Address]:
    prefix = r"(?i)^loan\+" if setting.lower().startswith("loan+") else "^"
    urls = [re.sub(prefix, "", url)
            for url in re.split(r"(?i)\s*,\s*(?=(?:loan\+)?https?://)", setting)]
    with contextlib.suppress(ValueError):
        if not any(url.lower().startswith("loan+") for url in urls):
            tls = functools.cache(ssl.create_default_context)
            return [Address(url, tls) for url in urls]
    # It may hold a password, so it is not shown.
    raise ConfigError("the service's address must be [loan+]http[s]://HOST[:PORT][/PATH], or "
                      "several with commas between; a token goes in the file SNOWFLAKE_TOKEN_FILE")


class _Stream(io.RawIOBase):
    """Gives what has been received so far, and then what more() adds to it."""

    def __init__(self, received: bytearray, more: Callable[[], None]) -> None:
        self._received, self._more, self._at = received, more, 0

    def makefile(self, _: str) -> io.BufferedReader:
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._at == len(self._received):
            self._more()
        data = self._received[self._at:self._at + len(buffer)]
        buffer[:len(data)] = data
        self._at += len(data)
        return len(data)


class Link:
    """http.client's own connection has no deadline for a whole answer, and cannot resume one."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self.reusable = False
        self._socket: socket.socket | None = None
        self._received = bytearray()

    def __del__(self) -> None:
        self.close()

    def close(self) -> None:
        if self._socket:
            self._socket.close()

    def send(self, route: str, headers: str, body: Callable[[], bytes], timeout: float) -> None:
        address = self.address
        if not self._socket:
            self._socket = socket.create_connection((address.host, address.port), timeout)
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if address.tls:
                self._socket = address.tls.wrap_socket(self._socket, server_hostname=address.host)
        data, self._received = body(), bytearray()
        if data:
            headers += f"Content-Type: application/json\r\nContent-Length: {len(data)}\r\n"
        self._socket.sendall(f"{'POST' if data else 'GET'} {address.path}{route} HTTP/1.1\r\n"
                             f"Host: {address.netloc}\r\n{headers}\r\n".encode() + data)

    def receive(self, deadline: Callable[[], float]) -> tuple[http.client.HTTPResponse, bytes]:
        """After socket.timeout, it may be called again for the same answer."""
        stream: Any = _Stream(self._received, lambda: self._receive_more(deadline))
        with http.client.HTTPResponse(stream) as response:
            response.begin()
            data = response.read(_MAX_ANSWER)
            self.reusable = response.isclosed() and not response.will_close
        return response, data

    def _receive_more(self, deadline: Callable[[], float]) -> None:
        assert self._socket
        while (left := deadline() - monotonic()) > 0:
            self._socket.settimeout(min(left, _GLANCE))
            with contextlib.suppress(socket.timeout):
                self._received += self._socket.recv(1 << 16)
                if len(self._received) > _MAX_ANSWER:
                    raise ValueError("the answer is too large")
                return
        raise socket.timeout("timed out")
