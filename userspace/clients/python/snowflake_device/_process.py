# SPDX-License-Identifier: MIT
"""Tells a forked child from its parent, however the fork was made."""
from __future__ import annotations

import contextlib
import mmap
import os
import sys

_MADV_WIPEONFORK = 18
_has_gil = getattr(sys, "_is_gil_enabled", lambda: True)


class Process:
    """One object for each process. A pid alone will not do: PID 1 can have a child with PID 1."""

    def __init__(self) -> None:
        self.pid = os.getpid()
        self.random = int.from_bytes(os.urandom(8), "big")
        # For paths with no time to call current(). Its byte is 1 in this process alone, or is
        # always 0 where the system has no memory that a fork clears.
        self.here: mmap.mmap | bytes = b"\0" if hasattr(os, "fork") else b"\1"
        if sys.platform == "linux":
            with contextlib.suppress(OSError):
                page = mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE)
                page.madvise(_MADV_WIPEONFORK)
                page[0] = 1
                self.here = page
        self.mark = self.here[0]


_current = Process()


def renew() -> None:
    global _current
    _current = Process()


def has_lanes() -> bool:
    """Whether threads may share a Python generator that watches here. It takes the GIL."""
    return bool(_current.mark and _has_gil())


def current() -> Process:
    # A server that forks from C, as uWSGI does, may run none of Python's hooks.
    if _current.here[0] != _current.mark or _current.pid != os.getpid():
        renew()
    return _current
