# SPDX-License-Identifier: MIT
from __future__ import annotations

import threading
from collections.abc import Iterable

from ._errors import Unavailable


class Turns:
    """A source that serves one call at a time."""

    # Gives the single ids that need no turn. It may raise ValueError, as Lane explains.
    quick: Iterable[int] = ()

    def __init__(self) -> None:
        # Reentrant, so that a signal handler finds _serving set, and does not wait for itself.
        self._lock = threading.RLock()
        self._serving = False
        self._failure: Unavailable | None = None

    def _serve(self, count: int) -> list[int]:
        raise NotImplementedError

    def take(self, count: int) -> list[int]:
        earlier = self._failure
        with self._lock:
            if self._serving:
                raise Unavailable("busy", "this call, as from a signal handler, interrupted "
                                  "another; give the handler a Generator of its own")
            # Otherwise each thread in the queue would wait for a time-out of its own.
            if self._failure and self._failure is not earlier:
                raise Unavailable(*self._failure.args)
            try:
                self._serving = True
                return self._serve(count)
            except Unavailable as error:
                self._failure = Unavailable(*error.args)
                raise
            finally:
                self._serving = False
