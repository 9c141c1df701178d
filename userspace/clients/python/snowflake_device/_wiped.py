# SPDX-License-Identifier: MIT
"""Memory that Linux clears in a forked child, however the fork was made."""
from __future__ import annotations

import contextlib
import mmap
import sys
from typing import Any

_MADV_WIPEONFORK = 18


def wiped_floats() -> Any:
    """Returns a memoryview of zeros, or None where the system has no such memory."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            page = mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE)
            page.madvise(_MADV_WIPEONFORK)
            return memoryview(page).cast("d")
    return None
