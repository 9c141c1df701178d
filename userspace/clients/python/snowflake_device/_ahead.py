# SPDX-License-Identifier: MIT
"""Reading ahead, for max_age_ms."""
from __future__ import annotations

import mmap
from collections import deque
from collections.abc import Callable, Iterator

from . import _process
from ._clock import monotonic
from ._turns import Turns


def _while_fresh(batch: deque[int], expires: float, here: mmap.mmap | bytes) -> Iterator[int]:
    try:
        while monotonic() < expires and here[0]:
            yield batch.popleft()
    except IndexError:
        return


class Ahead(Turns):
    def __init__(self, read: Callable[[int], list[int]], max_batch: int, max_age: float) -> None:
        super().__init__()
        self._read, self._max_batch, self._max_age = read, max_batch, max_age
        self._here = _process.current().here
        self._batch: deque[int] = deque()
        self.drop()

    def drop(self) -> None:
        self._expires = 0.0
        self._batch.clear()
        self._size = 0

    def _serve(self, count: int) -> list[int]:
        ids = self._spend(count)
        if self._batch and _process.has_lanes():
            self.quick = _while_fresh(self._batch, self._expires, self._here)
        return ids

    def _spend(self, count: int) -> list[int]:
        ids, now = self._batch, monotonic()
        if now < self._expires:
            try:
                return [ids.popleft() for _ in range(count)]
            except IndexError:
                size = 2 * self._size
        else:
            size = self._size - len(ids)
        # A batch that ran out doubles; one that grew too old shrinks to what was used.
        size = max(min(size, self._max_batch), count)
        self.drop()
        new = self._read(size)
        self._batch, self._size, self._expires = deque(new[count:]), size, now + self._max_age
        return new[:count]
