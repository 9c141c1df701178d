# SPDX-License-Identifier: MIT
"""SNOWFLAKE_DEVICE=local. "How local works" in docs/languages.md is the protocol."""
from __future__ import annotations

import contextlib
import os
import shutil
import stat
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from ._device import DEFAULT_PATH
from ._errors import ConfigError, Unavailable
from ._layout import Layout

_MAX_WAIT_MS = 10


def _now_ms(clock: Callable[[], int] = time.time_ns) -> int:
    """Keeps the real clock, as the device does, when a test freezes the time module's."""
    return clock() // 1_000_000


def _behind(ms: int) -> Unavailable:
    return Unavailable("clock_behind", "the clock is behind ids that local has issued", ms / 1000)


def _own_folder() -> Path:
    if sys.platform == "win32":
        return Path.home() / "AppData/Local/snowflake-local"
    folder = Path(f"/tmp/snowflake-local-{os.geteuid()}")
    with contextlib.suppress(FileExistsError):
        folder.mkdir(0o700)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid() or found.st_mode & 0o77:
        raise ConfigError(f"{folder} must be a folder of your own with mode 0700, and no link")
    return folder


def _sweep(new: Path) -> None:
    for old in new.parent.iterdir():
        with contextlib.suppress(OSError):
            if old.name.isdecimal() and new.stat().st_mtime - old.stat().st_mtime > 3600:
                old.with_suffix(".swept").touch()
                shutil.rmtree(old)


def _claim(second: int, slots: int) -> int | None:
    """Returns a slot that is ours alone for that second, or None if all are taken."""
    hour = second // 3600
    folder = _own_folder() / "claims-1" / str(hour)
    with contextlib.suppress(FileExistsError):
        folder.mkdir(parents=True)
        _sweep(folder)
    first = int.from_bytes(os.urandom(8), "big")
    for step in range(slots):
        slot = (first + step) % slots
        try:
            (folder / f"{second}-{slot}").touch(exist_ok=False)
        except FileExistsError:
            continue
        # Only after the claim: a sweep that deleted an earlier one has left its mark by now.
        if folder.with_suffix(".swept").exists():
            raise _behind((hour + 1) * 3_600_000 - second * 1000)
        return slot
    return None


class Local:
    def __init__(self, layout: Layout, timeout: float) -> None:
        if os.path.lexists(DEFAULT_PATH):
            raise ConfigError(f"local is for development, and this host has {DEFAULT_PATH}; "
                              "unset SNOWFLAKE_DEVICE")
        if not layout.suits_local:
            raise ConfigError("local needs a layout of at most 63 bits: the time in milliseconds, "
                              "at least 1 bit of slot, and then the sequence")
        self.max_batch = layout.max_batch
        self._layout = layout
        self._timeout = timeout
        self._lock = threading.Lock()
        self._second = self._slot = self._last_ms = -1
        self._sequence = 0

    def layout(self) -> Layout:
        return self._layout

    def _claim_from(self, second: int, deadline: float) -> None:
        """Takes the first second with a free slot, so that those who wait are served in turn."""
        slots = (1 << self._layout.time.shift - self._layout.fields[-1].bits) - 1
        while True:
            try:
                slot = _claim(second, slots)
            except OSError as error:
                raise ConfigError(f"local cannot claim a slot: {error}") from None
            if slot is not None:
                break
            second += 1
            if second - _now_ms() / 1000 > deadline - time.monotonic():
                raise Unavailable("busy", "other processes hold all of local's slots", 1.0)
        self._second, self._slot = second, slot
        time.sleep(min(max(second - _now_ms() / 1000, 0), self._timeout))

    def take(self, count: int) -> list[int]:
        layout, ids = self._layout, list[int]()
        sequence_bits = layout.fields[-1].bits
        deadline = time.monotonic() + self._timeout
        with self._lock:
            while len(ids) < count:
                now = _now_ms()
                if not 0 <= now - layout.epoch_ms < 1 << layout.time.bits:
                    raise Unavailable("out_of_range",
                                      "the clock is outside the range of the time field")
                if self._last_ms - now > _MAX_WAIT_MS:
                    raise _behind(self._last_ms - now)
                if now < self._last_ms or now == self._last_ms and self._sequence >> sequence_bits:
                    time.sleep(0.0002)
                elif now // 1000 != self._second:
                    self._claim_from(now // 1000, deadline)
                else:
                    first = self._sequence if now == self._last_ms else 0
                    end = min(first + count - len(ids), 1 << sequence_bits)
                    self._last_ms, self._sequence = now, end
                    base = now - layout.epoch_ms << layout.time.shift | self._slot << sequence_bits
                    ids += range(base + first, base + end)
                    deadline = time.monotonic() + self._timeout
        return ids
