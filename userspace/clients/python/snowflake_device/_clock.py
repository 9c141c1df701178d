# SPDX-License-Identifier: MIT
"""The real clocks, which a test's fakes do not move, and waits that end whatever they do."""
from __future__ import annotations

import importlib.util
import select
import sys
import time
from collections.abc import Callable

from ._errors import Unavailable

# freezegun and mock.patch replace the functions of the time module, and not those of a new copy.
assert time.__spec__
_real = importlib.util.module_from_spec(time.__spec__)
monotonic: Callable[[], float] = _real.monotonic
time_ns: Callable[[], int] = _real.time_ns


def may_travel() -> bool:
    """True if time_ns() cannot be trusted, since time-machine patches it inside the interpreter."""
    return "time_machine" in sys.modules


def now_ms() -> int:
    hatch = getattr(sys.modules.get("time_machine"), "escape_hatch", None)
    ns: int = hatch.time.time_ns() if hatch and hatch.is_travelling() else time_ns()
    return ns // 1_000_000


class Wait:
    """Counts its sleeps too, because faketime can stop even the monotonic clock."""

    def __init__(self, seconds: float) -> None:
        self._unslept = seconds
        self._deadline = monotonic() + seconds

    def left(self) -> float:
        return min(self._unslept, self._deadline - monotonic())

    def check(self) -> None:
        if self.left() <= 0:
            raise Unavailable("busy", "no id could be made within the time-out; "
                              "does the clock stand still?")

    def sleep(self, seconds: float) -> None:
        self._unslept -= seconds
        if sys.platform == "win32":
            time.sleep(seconds)
        else:  # Under faketime, time.sleep() fails with EINVAL.
            select.select([], [], [], seconds)
