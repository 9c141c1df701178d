# SPDX-License-Identifier: MIT
"""Gets one request answered by any replica: "HTTP" in docs/contract.md."""
from __future__ import annotations

import functools
import http.client
import os
import queue
import socket
import threading
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from ._clock import monotonic
from ._errors import ConfigError, Unavailable
from ._link import Address, Link

_MAX_ATTEMPTS = 10
_MAX_IDLE = 8
_BROKEN = (OSError, ValueError, http.client.HTTPException)


class Request:
    def __init__(self, route: str, headers: str, body: Callable[[], bytes],
                 judge: Callable[[str, http.client.HTTPResponse, bytes], Any]) -> None:
        """judge turns a url's answer into the result, or raises the package's error."""
        self.route, self.headers, self.body, self.judge = route, headers, body, judge
        self.deadline = 0.0


class _Outcome(NamedTuple):
    link: Link
    seconds: float
    result: Any
    error: ConfigError | Unavailable | None


def _unreachable(address: Address, cause: object) -> Unavailable:
    return Unavailable("unreachable", f"{address.url}: {cause}")


def _attempt(request: Request, link: Link, start: float, sent: bool = False,
             pause_at: float | None = None) -> _Outcome | None:
    """Returns None if there is no answer by pause_at; a call with sent then goes on waiting."""
    error: ConfigError | Unavailable
    try:
        if not sent:
            link.send(request.route, request.headers, request.body,
                      max(request.deadline - start, 0.001))
        answer = link.receive(lambda: pause_at or request.deadline)
        result = request.judge(link.address.url, *answer)
        return _Outcome(link, monotonic() - start, result, None)
    except (ConfigError, Unavailable) as refusal:
        error = refusal.with_traceback(None)
    except _BROKEN as cause:
        if pause_at and isinstance(cause, socket.timeout):
            return None
        error = _unreachable(link.address, repr(cause)[:200] if isinstance(
            cause, http.client.HTTPException) else cause)
    link.close()
    return _Outcome(link, 0, None, error)


def _state(error: Exception | None) -> str | None:
    return error.state if isinstance(error, Unavailable) else None


class Replicas:
    def __init__(self, addresses: list[Address], timeout: float) -> None:
        self._addresses, self._timeout = addresses, timeout
        self._preferred = addresses[int.from_bytes(os.urandom(4), "big") % len(addresses)]
        self._idle: deque[Link] = deque(maxlen=_MAX_IDLE)
        self._last_seconds = 0.0

    def ask(self, request: Request) -> Any:
        request.deadline = monotonic() + self._timeout
        try:
            won = self._race(request)
        finally:
            request.deadline = 0  # Which ends the other attempts.
        self._preferred, self._last_seconds = won.link.address, won.seconds
        if won.link.reusable:
            self._idle.append(won.link)
        return won.result

    def _race(self, request: Request) -> _Outcome:
        patience = max(self._timeout / 100, 2 * self._last_seconds)
        outcomes: queue.SimpleQueue[Any] = queue.SimpleQueue()

        def launch(link: Link, start: float, sent: bool = False) -> None:
            attempt = functools.partial(_attempt, request, link, start, sent)
            try:
                threading.Thread(target=lambda: outcomes.put(attempt()), daemon=True,
                                 name="snowflake request").start()
            except RuntimeError:  # No thread starts while the interpreter exits.
                outcomes.put(attempt())

        start = monotonic()
        try:
            link = self._idle.pop()
        except IndexError:
            launch(link := Link(self._preferred), start)
        else:
            # Nearly every request ends here, and so costs no thread.
            outcome = _attempt(request, link, start, False, min(start + patience, request.deadline))
            if not outcome:
                launch(link, start, sent=True)
            elif outcome.error:
                outcomes.put(outcome)
            else:
                return outcome

        after = self._addresses.index(link.address) + 1
        turn = deque(self._addresses[after:] + self._addresses[:after])
        running, spare = 1, max(_MAX_ATTEMPTS, len(turn)) - 1
        error: Exception | None = None
        while running:
            until = min(start + patience, request.deadline) if spare and turn else request.deadline
            try:
                ended: _Outcome = outcomes.get(timeout=max(until - monotonic(), 0))
            except queue.Empty:
                if until == request.deadline:
                    break
            else:
                if not ended.error:
                    return ended
                running -= 1
                state = _state(ended.error)
                if state in (None, "rate_limited") and ended.link.address in turn:
                    turn.remove(ended.link.address)
                if not error or state != "unreachable" or _state(error) == "unreachable":
                    error = ended.error
            if spare and turn and (start := monotonic()) < request.deadline:
                launch(link := Link(turn[0]), start)
                turn.rotate(-1)
                running, spare = running + 1, spare - 1
        raise error or _unreachable(link.address, "timed out")
