# SPDX-License-Identifier: MIT
"""The range of ids that a query by time asks for."""
from __future__ import annotations

from datetime import date, datetime
from typing import Any

_FOR_EVER_MS = 1 << 62
_LARGEST_BIGINT = (1 << 63) - 1


def id_range(generator: Any, start: date | int | None, end: date | int | None) -> tuple[int, int]:
    """Like bounds(), but None is an open end, and a time that has no ids gives an empty range."""
    for when in start, end:
        if not (when is None or isinstance(when, (date, int))):
            raise TypeError(f"a time is a datetime, a date, Unix milliseconds or None: {when!r}")
        if isinstance(when, datetime) and when.utcoffset() is None:
            raise ValueError("the datetime has no zone; give it one, such as timezone.utc")
    generator.bounds(0, _FOR_EVER_MS)  # Raises if the layout does not sort by time.
    try:
        low, high = generator.bounds(0 if start is None else start,
                                     _FOR_EVER_MS if end is None else end)
    except ValueError:
        return 0, -1
    return (low, min(high, _LARGEST_BIGINT)) if low <= _LARGEST_BIGINT else (0, -1)
