# SPDX-License-Identifier: MIT
"""Gives single ids from one rectangle with no lock, which would cost more than the id."""
from __future__ import annotations

import mmap
from collections.abc import Iterator

from ._clock import time_ns

_MS = 1_000_000


class Lane:
    """Python runs a generator in one thread at a time, and raises ValueError in a second.

    run() writes last and then reads the gate; close() shuts the gate and then reads last. So
    close() never waits, even in a signal handler, and learns of every id that run() gives.
    """

    __slots__ = ("_gate", "_last")

    def __init__(self, here: mmap.mmap | bytes, last: int) -> None:
        self._gate, self._last = here, last

    def close(self) -> int:
        """Returns the newest id."""
        self._gate = b"\0"
        return self._last

    def run(self, ms: int, until: int, shift: int, offset: int, width: int) -> Iterator[int]:
        """Goes on from the millisecond ms, and ends at anything that needs a wait or a decision.

        The first id of a millisecond is (ms << shift) + offset.
        """
        id = self._last
        left = (ms << shift) + offset + width - 1 - id
        while True:
            now = time_ns() // _MS
            if now == ms and left:
                id += 1
                left -= 1
            elif ms < now < until:
                ms = now
                id = (now << shift) + offset
                left = width - 1
            else:
                return
            self._last = id
            if not self._gate[0]:
                return
            yield id
