# SPDX-License-Identifier: MIT
"""For the tests of an application."""
from __future__ import annotations

import contextlib
from collections.abc import Iterator

from ._errors import Unavailable
from ._generator import Generator, _generators


@contextlib.contextmanager
def refuse(state: str = "clock_behind", retry_after: float | None = None) -> Iterator[None]:
    """Within the block, every generator of this process raises Unavailable."""
    outer = Generator._refusal
    Generator._refusal = Unavailable(state, "refused for a test", retry_after)
    for generator in list(_generators):
        generator._direct = None
        generator._drop_batch()
    try:
        yield
    finally:
        Generator._refusal = outer
