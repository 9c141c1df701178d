# SPDX-License-Identifier: MIT
"""A client of snowflake-httpd."""
from __future__ import annotations

import http.client
import json
import re
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ._errors import ConfigError, Unavailable
from ._layout import Layout

_MAX_COUNT = 10_000
_MAX_ANSWER = 1 << 20
_MAX_IDLE = 8


def _read_token(path: str) -> str:
    try:
        text = Path(path).read_text("utf-8-sig", "replace")
    except OSError as error:
        raise ConfigError(f"cannot read the token file: {error}") from None
    lines = (re.sub(r"(^|\s)#.*", "", line).strip() for line in text.splitlines())
    token = next(filter(None, lines), "")
    if not re.fullmatch(r"[!-~]{1,256}", token):
        raise ConfigError(f"the token file {path} must have a token alone on a line, in ASCII")
    return token


def _find(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


class Service:
    max_batch = 1000

    def __init__(self, url: str, token_file: str | None, timeout: float) -> None:
        self._idle: list[http.client.HTTPConnection] = []
        try:
            parts = urlsplit(url)
            self._host, self._port = parts.hostname or "", parts.port
            if not self._host or re.search(r"[^!-~]|[@?#]", url):
                raise ValueError
        except ValueError:
            # It may hold a password, so it is not shown.
            raise ConfigError("the service's address must be http[s]://HOST[:PORT][/PATH]; "
                              "a token goes in the file SNOWFLAKE_TOKEN_FILE") from None
        self._url, self._path = url, parts.path.rstrip("/")
        self._tls = ssl.create_default_context() if parts.scheme == "https" else None
        self._token_file = token_file
        self._timeout = timeout

    def __del__(self) -> None:
        for link in self._idle:
            link.close()

    def _connect(self) -> http.client.HTTPConnection:
        if self._tls:
            return http.client.HTTPSConnection(self._host, self._port or 443,
                                               timeout=self._timeout, context=self._tls)
        return http.client.HTTPConnection(self._host, self._port or 80, timeout=self._timeout)

    def _exchange(self, route: str, body: bytes | None,
                  headers: dict[str, str]) -> tuple[http.client.HTTPResponse, bytes]:
        while True:
            try:
                link, reused = self._idle.pop(), True
            except IndexError:
                link, reused = self._connect(), False
            try:
                link.request("POST" if body else "GET", self._path + route, body, headers)
                response = link.getresponse()
                data = response.read(_MAX_ANSWER)
            except (OSError, UnicodeError, http.client.HTTPException) as error:
                link.close()
                # The service closes idle connections, and a request is always safe to repeat.
                if reused and isinstance(error, (ConnectionError, ssl.SSLError)):
                    continue
                raise Unavailable("unreachable", f"{self._url}: {error}") from None
            if response.isclosed() and not response.will_close and len(self._idle) < _MAX_IDLE:
                self._idle.append(link)
            else:
                link.close()
            return response, data

    def _ask(self, route: str, body: bytes | None = None) -> Any:
        headers = {"Content-Type": "application/json"} if body else {}
        if body and self._token_file:
            headers["Authorization"] = "Bearer " + _read_token(self._token_file)
        response, data = self._exchange(route, body, headers)
        try:
            answer = json.loads(data)
        except (ValueError, RecursionError):
            answer = None
        if response.status == 200:
            return answer

        detail = f"{self._url} answered {response.status}"
        if message := _find(answer, "error", "message"):
            detail += f": {message}"
        if response.status == 401:
            raise ConfigError(f"{detail}; check SNOWFLAKE_TOKEN_FILE")
        if response.status != 429 and response.status < 500:
            raise ConfigError(f"{detail}; is that the address of snowflake-httpd?")
        state = "rate_limited" if response.status == 429 else _find(answer, "error", "state")
        seconds = response.getheader("Retry-After", "")
        raise Unavailable(str(state or "unreachable"), detail,
                          float(seconds) if re.fullmatch("[0-9]{1,9}", seconds) else None)

    def _garbled(self) -> Unavailable:
        return Unavailable("unreachable", f"{self._url} did not answer as snowflake-httpd does")

    def layout(self) -> Layout:
        answer = self._ask("/status")
        if _find(answer, "state") == "no_device":
            raise Unavailable("no_device", f"{self._url} has no device")
        if not isinstance(name := _find(answer, "device", "layout"), str):
            raise self._garbled()
        return Layout.parse(name)

    def take(self, count: int) -> list[int]:
        ids: list[int] = []
        while wanted := min(count - len(ids), _MAX_COUNT):
            answer = self._ask("/internal/ids", b'{"count": %d, "format": "string"}' % wanted)
            texts = _find(answer, "ids")
            if not isinstance(texts, list) or len(texts) != wanted:
                raise self._garbled()
            last = -1
            for text in texts:
                if not (isinstance(text, str) and text.isdecimal() and len(text) < 20
                        and last < (last := int(text)) < 1 << 63):
                    raise self._garbled()
                ids.append(last)
        return ids
