# SPDX-License-Identifier: MIT
"""A client of snowflake-httpd."""
from __future__ import annotations

import codecs
import functools
import json
import re
from collections.abc import Callable
from http.client import HTTPResponse
from typing import Any, TypeVar

from ._attempts import Replicas, Request
from ._errors import ConfigError, Unavailable
from ._layout import Layout
from ._link import parse_addresses

_MAX_COUNT = 10_000
_MAX_TOKEN_FILE = 1 << 20
_T = TypeVar("_T")

# Python would import these on first use, which a fork in another thread could cut in two.
codecs.lookup("idna")
codecs.lookup("utf-8-sig")


def _read_token(path: str) -> str:
    try:
        with open(path, "rb") as file:
            data = file.read(4096)
            data += file.read(_MAX_TOKEN_FILE) if len(data) == 4096 else b""
    except OSError as error:
        raise ConfigError(f"cannot read the token file: {error}") from None
    if len(data) > _MAX_TOKEN_FILE:
        raise ConfigError(f"the token file {path} is too large; the limit is 1 MiB")
    text = data.decode("utf-8-sig", "replace")
    lines = (re.sub(r"(^|\s)#.*", "", line).strip() for line in text.splitlines())
    token = next(filter(None, lines), "")
    if not re.fullmatch(r"[!-~]{1,256}", token):
        raise ConfigError(f"the token file {path} must have a token alone on a line, in ASCII")
    return token


def _find(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _refusal(route: str, url: str, response: HTTPResponse, answer: Any) -> Exception:
    status, state = response.status, _find(answer, "error", "state")
    detail = f"{url} answered {status}"
    if isinstance(message := _find(answer, "error", "message"), str):
        detail += f": {message[:500]}"
    if status == 429:
        state = "rate_limited"
    elif status < 300 or status == 408:
        state = None
    elif status == 401:
        return ConfigError(f"{detail}; check SNOWFLAKE_TOKEN_FILE")
    elif status == 404 and route == "/internal/loans":
        return ConfigError(f"{detail}; the service does not lend, or that is not its address")
    elif status < 500 and status != 409:
        return ConfigError(f"{detail}; is that the address of snowflake-httpd?")
    if not (isinstance(state, str) and re.fullmatch("[a-z_]{1,32}", state)):
        state = "unreachable"
    seconds = re.fullmatch("[0-9]{1,9}", response.getheader("Retry-After", ""))
    return Unavailable(state, detail, float(seconds[0]) if seconds else None)


def _judge(route: str, read: Callable[[Any], _T | None], url: str, response: HTTPResponse,
           data: bytes) -> _T:
    try:
        answer = json.loads(data)
    except (ValueError, RecursionError):
        answer = None
    if response.status != 200:
        raise _refusal(route, url, response, answer)
    if _find(answer, "state") == "no_device":
        raise Unavailable("no_device", f"{url} has no device")
    if (result := read(answer)) is None:
        raise Unavailable("unreachable", f"{url} did not answer as snowflake-httpd does")
    return result


def _layout(answer: Any) -> Layout | None:
    name = _find(answer, "device", "layout")
    return Layout.parse(name) if isinstance(name, str) else None


def _ids(count: int, answer: Any) -> list[int] | None:
    texts = _find(answer, "ids")
    if not isinstance(texts, list) or len(texts) != count:
        return None
    ids, last = [], -1
    for text in texts:
        if not (isinstance(text, str) and text.isdecimal() and len(text) < 20
                and last < (last := int(text)) < 1 << 63):
            return None
        ids.append(last)
    return ids


class Service:
    max_batch = 1000

    def __init__(self, setting: str, token_file: str | None, timeout: float) -> None:
        self._replicas = Replicas(parse_addresses(setting), timeout)
        self._token_file = token_file

    def _ask(self, route: str, headers: str, body: Callable[[], bytes],
             read: Callable[[Any], _T | None]) -> _T:
        result: _T = self._replicas.ask(
            Request(route, headers, body, functools.partial(_judge, route, read)))
        return result

    def post(self, route: str, body: Callable[[], object], read: Callable[[Any], _T | None]) -> _T:
        """Each attempt calls body. read returns None for an answer that is not the service's."""
        token = self._token_file and _read_token(self._token_file)
        return self._ask(route, f"Authorization: Bearer {token}\r\n" if token else "",
                         lambda: json.dumps(body()).encode(), read)

    def layout(self) -> Layout:
        return self._ask("/status", "", bytes, _layout)

    def take(self, count: int) -> list[int]:
        ids: list[int] = []
        while wanted := min(count - len(ids), _MAX_COUNT):
            body = functools.partial(dict, count=wanted, format="string")
            ids += self.post("/internal/ids", body, functools.partial(_ids, wanted))
        # Replicas whose clocks differ may have answered.
        return sorted(ids)
