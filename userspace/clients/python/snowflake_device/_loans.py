# SPDX-License-Identifier: MIT
"""SNOWFLAKE_DEVICE=loan+http://. "Loans" in docs/contract.md gives the policy."""
from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Callable
from typing import Any

from ._clock import Wait, now_ms
from ._errors import ConfigError, Unavailable
from ._http import Service
from ._layout import Layout
from ._spender import Rectangle, Spender

_STANDING_WIDTH, _STANDING_MS = 4, 60_000
_MAX_WIDTH, _BURST_MS = 2048, 300
_PAUSE_MS = 1000
_KEYS = ("not_before_ms", "not_after_ms", "first_seq", "width", "dc", "worker", "epoch_ms",
         "time_bits", "dc_bits", "worker_bits", "seq_bits")


def _rectangle(answer: Any) -> Rectangle | None:
    numbers = [answer.get(key) for key in _KEYS] if isinstance(answer, dict) else [None]
    if not all(type(number) is int and 0 <= number < 1 << 53 for number in numbers):
        return None
    start, end, first, width, dc, worker, epoch_ms, *widths = (answer[key] for key in _KEYS)
    time_bits, dc_bits, worker_bits, seq_bits = widths
    if (not time_bits or sum(widths) > 63 or start >= end or dc >> dc_bits or worker >> worker_bits
            or not first < first + width <= 1 << seq_bits):
        return None
    return Rectangle(Layout.of_module(widths, epoch_ms), start, end,
                     (dc << worker_bits | worker) << seq_bits | first, width)


class Loans(Spender):
    # Nothing is gained by reading ahead.
    max_batch = 0

    def __init__(self, service: Service, layout: Layout | None, timeout: float,
                 newest_ms: int) -> None:
        super().__init__(timeout, newest_ms)
        self._service, self._layout = service, layout
        self._standing_end = self._standing_due = self._burst_after = 0
        self._background: threading.Thread | None = None

    def layout(self) -> Layout:
        return self._layout or self._service.layout()

    def _borrow(self, width: int, length_ms: int, start_ms: int = 0) -> Rectangle:
        def body() -> dict[str, int]:
            now = now_ms()
            # After a step back of the clock, the last loan may end too late to be continued.
            start = {"start_ms": start_ms} if now < start_ms < now + length_ms else {}
            return {"now_ms": now, "width": width, "length_ms": length_ms, **start}

        loan = self._service.post("/internal/loans", body, _rectangle)
        self._layout = self._layout or loan.layout
        self._layout.require(loan.layout)
        self._arrived.append(loan)
        return loan

    def _standing(self) -> None:
        try:
            self._standing_end = self._borrow(_STANDING_WIDTH, _STANDING_MS, self._standing_end).end
        finally:
            now = now_ms()
            self._standing_due = now + max((self._standing_end - now) // 2, _PAUSE_MS)

    def _burst(self, demand: int) -> None:
        width = min(demand, _MAX_WIDTH)
        try:
            loan = self._borrow(width, _BURST_MS)
        except (ConfigError, Unavailable):
            self._burst_after = now_ms() + _PAUSE_MS
            raise
        if loan.width < width:
            self._burst_after = loan.end

    def _obtain(self, now: int, demand: int, again: bool, wait: Wait) -> None:
        # With nothing in hand, any of these that is still to come was set before a clock step.
        self._standing_end = self._standing_due = self._burst_after = 0
        if demand > _STANDING_WIDTH and not again:
            self._burst(demand)
        else:
            self._standing()

    def _review(self, chosen: Rectangle, now: int, demand: int) -> int:
        if not (self._background and self._background.is_alive()):
            if now >= self._standing_due:
                self._start(self._standing)
            elif chosen.width < min(demand / 2, _MAX_WIDTH) and now >= self._burst_after:
                self._start(functools.partial(self._burst, demand))
        return max(self._standing_due, now + _PAUSE_MS // 10)

    def _start(self, request: Callable[[], None]) -> None:
        def run() -> None:
            with contextlib.suppress(ConfigError, Unavailable):
                request()

        self._background = threading.Thread(target=run, name="snowflake loan", daemon=True)
        # No thread starts while the interpreter exits. A call will ask when it has to.
        with contextlib.suppress(RuntimeError):
            self._background.start()
