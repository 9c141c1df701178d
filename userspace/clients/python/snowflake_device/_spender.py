# SPDX-License-Identifier: MIT
"""Makes ids in the process, for loans and local: "Spending rectangles" in docs/contract.md."""
from __future__ import annotations

from collections import deque
from typing import NamedTuple

from . import _process
from ._clock import Wait, may_travel, now_ms
from ._errors import Unavailable
from ._lane import Lane
from ._layout import Layout
from ._turns import Turns

_MAX_WAIT_MS = 10
_NAP = 0.0002
# Demand is reckoned so that nobody waits for more milliseconds than this.
_PATIENCE_MS = 4
_GROWTH = 8


class Rectangle(NamedTuple):
    layout: Layout
    start: int
    end: int
    first: int
    """The slot and the first sequence number, as the low bits of an id."""
    width: int


def behind(ms: int) -> Unavailable:
    return Unavailable("clock_behind", "the clock is behind the newest id, or the start of the "
                       "time that this generator may use", ms / 1000)


class Spender(Turns):
    def __init__(self, timeout: float, newest_ms: int) -> None:
        super().__init__()
        self._timeout = timeout
        self._here = _process.current().here
        self._held: list[Rectangle] = []
        # Any thread may add to this one.
        self._arrived: deque[Rectangle] = deque()
        # The ids from _next up to _limit are left in the millisecond _newest_ms. Set that
        # first and _limit last, so that a KeyboardInterrupt in between can only lose ids.
        self._newest_ms = newest_ms
        self._next = self._limit = 0
        # The chosen rectangle: its first id in a millisecond is (ms << _shift) + _offset.
        self._shift = self._offset = self._width = 0
        # While there is a lane, it knows the newest id.
        self._lane: Lane | None = None
        self._lane_until = 0
        # The run of milliseconds in which callers waited: its length, its widest rectangle, and
        # the millisecond that would continue it.
        self._waits = self._filled = self._waited_for = 0

    def _obtain(self, now: int, demand: int, again: bool, wait: Wait) -> None:
        """Adds a rectangle to _arrived, or raises."""
        raise NotImplementedError

    def _review(self, chosen: Rectangle, now: int, demand: int) -> int | None:
        """Returns the time before which chosen needs no other review, or None if it is lost."""
        raise NotImplementedError

    def leave_lane(self) -> int:
        """Returns the newest id's millisecond."""
        lane = self._lane
        return lane.close() - self._offset >> self._shift if lane else self._newest_ms

    def _serve(self, count: int) -> list[int]:
        if lane := self._lane:
            self._newest_ms = self.leave_lane()
            self._next = lane.close() + 1
            self._limit = (self._newest_ms << self._shift) + self._offset + self._width
            self._lane = None
        ids = self._spend(count)
        if ids and self._lane_until and _process.has_lanes():
            self._lane = Lane(self._here, ids[-1])
            self.quick = self._lane.run(self._newest_ms, self._lane_until, self._shift,
                                        self._offset, self._width)
        return ids

    def _spend(self, count: int) -> list[int]:
        ids: list[int] = []
        wait, asked, waited = Wait(self._timeout), False, False
        while needed := count - len(ids):
            now = now_ms()
            if now > self._newest_ms:
                if waited:
                    self._count_wait()
                demand = -(-needed // _PATIENCE_MS)
                if waited and self._waits >= _PATIENCE_MS:
                    demand = max(demand, _GROWTH * self._filled)
                if self._enter(now, demand):
                    self._waited_for = now if waited else 0
                elif self._held:
                    self._await_start(now, wait)
                else:
                    if asked:
                        wait.check()
                    self._obtain(now, demand, asked, wait)
                    asked = True
                waited = False
            elif self._newest_ms - now > _MAX_WAIT_MS:
                raise behind(self._newest_ms - now)
            if now == self._newest_ms and (first := self._next) < self._limit:
                self._next = min(first + needed, self._limit)
                ids += range(first, self._next)
                wait, asked = Wait(self._timeout), False
            elif now <= self._newest_ms:
                wait.check()
                wait.sleep(_NAP)
                waited = True
        return ids

    def _count_wait(self) -> None:
        if self._waited_for != self._newest_ms:
            self._waits = self._filled = 0
        self._waits += 1
        self._filled = max(self._filled, self._width)

    def _enter(self, now: int, demand: int) -> bool:
        """Moves on to the millisecond now, if a rectangle covers it."""
        self._lane_until = 0
        while self._arrived:
            self._held.append(self._arrived.popleft())
        self._held = [held for held in self._held if held.end > now]
        begun = [held for held in self._held if held.start <= now]
        if not begun:
            return False
        chosen = max(begun, key=lambda held: held.width)
        epoch_ms, time = chosen.layout.epoch_ms, chosen.layout.time
        last_ms = epoch_ms + (1 << time.bits) - 1
        if not epoch_ms <= now <= last_ms:
            raise Unavailable("out_of_range", "the clock is outside the range of the time field")
        if (until := self._review(chosen, now, demand)) is None:
            self._held.remove(chosen)
            return False
        self._shift, self._width = time.shift, chosen.width
        self._offset = chosen.first - (epoch_ms << time.shift)
        self._newest_ms = now
        self._next = (now << self._shift) + self._offset
        self._limit = self._next + self._width
        if not may_travel():
            self._lane_until = min(until, chosen.end, last_ms)
        return True

    def _await_start(self, now: int, wait: Wait) -> None:
        ms = min(held.start for held in self._held) - now
        if ms > 1000 * wait.left():
            raise behind(ms)
        wait.sleep(ms / 1000)
