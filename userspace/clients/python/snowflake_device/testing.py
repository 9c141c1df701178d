# SPDX-License-Identifier: MIT
"""For the tests of an application."""
from __future__ import annotations

import contextlib
import datetime
import itertools
from collections.abc import Iterator

from . import _process
from ._errors import Unavailable
from ._generator import Generator, _generators
from ._layout import Layout, to_unix_ms

# How many fake ids each value of the time field has given. A test may come back to any of them.
_counters: dict[int, Iterator[int]] = {}


@contextlib.contextmanager
def _setting(name: str, value: object) -> Iterator[None]:
    outer = getattr(Generator, name)
    setattr(Generator, name, value)
    for generator in list(_generators):
        generator._slow_down()
    try:
        yield
    finally:
        setattr(Generator, name, outer)


@contextlib.contextmanager
def refuse(state: str = "clock_behind", retry_after: float | None = None) -> Iterator[None]:
    """Within the block, every generator of this process raises Unavailable."""
    with _setting("_refusal", Unavailable(state, "refused for a test", retry_after)):
        yield


def _fake_ids(layout: Layout, count: int) -> list[int]:
    time, ticks, room = layout.time, 1 << layout.time.bits, 1 << layout.bits - layout.time.bits
    # Not time.time(), which freezegun leaves real in a thread.
    now = to_unix_ms(datetime.datetime.now(datetime.timezone.utc))
    tick = min(max((now - layout.epoch_ms) // layout.tick_ms, 0), ticks - 1)
    # So that two test processes with one database and one frozen date are unlikely to collide.
    start = _process.current().random % max(room // 2, 1)
    ids: list[int] = []
    while len(ids) < count:
        number = start + next(_counters.setdefault(tick, itertools.count()))
        if number < room:
            high, low = divmod(number, 1 << time.shift)
            ids.append((high << time.bits | tick) << time.shift | low)
        else:
            tick = (tick + 1) % ticks
    return sorted(ids)


@contextlib.contextmanager
def fake() -> Iterator[None]:
    """Within the block, every generator makes ids itself, at the time that the test sees.

    They never wait, refuse or repeat, and need no source. Keep them out of real data.
    """
    with _setting("_fake", _fake_ids):
        yield
