# SPDX-License-Identifier: MIT
"""Opens the source on first use, and reads ahead if asked to."""
from __future__ import annotations

import operator
import os
import re
import struct
import threading
import weakref
from collections import deque
from datetime import date
from os import getpid, read
from time import monotonic
from typing import ClassVar, Protocol

from ._device import DEFAULT_PATH, Device
from ._errors import ConfigError, Unavailable
from ._layout import TWITTER, Decoded, Layout
from ._local import Local
from ._wiped import wiped_floats

_unpack = struct.Struct("q").unpack
_generators: weakref.WeakSet[Generator] = weakref.WeakSet()


class _Source(Protocol):
    max_batch: int

    def layout(self) -> Layout: ...

    def take(self, count: int) -> list[int]: ...


class Generator:
    """A source of ids. Share one among threads and forked children.

    device, layout and token_file stand in for SNOWFLAKE_DEVICE, SNOWFLAKE_LAYOUT and
    SNOWFLAKE_TOKEN_FILE. With max_age_ms it reads ahead, and an id's timestamp may be that old.
    timeout_ms bounds each wait for the HTTP service, or for a slot of local.
    """

    # What testing.refuse() has every generator raise.
    _refusal: ClassVar[Unavailable | None] = None

    def __init__(self, *, max_age_ms: float = 0, device: str | None = None,
                 layout: str | None = None, token_file: str | None = None,
                 timeout_ms: float = 5000) -> None:
        if not 0 <= max_age_ms <= 60_000:
            raise ConfigError("max_age_ms must be from 0 to 60000")
        if not 1 <= timeout_ms <= 3_600_000:
            raise ConfigError("timeout_ms must be from 1 to 3600000")
        self._max_age = max_age_ms / 1000
        self._timeout = timeout_ms / 1000
        self._options = {"DEVICE": device, "LAYOUT": layout, "TOKEN_FILE": token_file}
        self._layout: Layout | None = None
        self._failure: Unavailable | None = None
        # A copy of _expires that is 0 in a child, so that next_id() need not ask for the pid.
        self._wiped = wiped_floats() if max_age_ms else None
        self._quick_until = self._wiped or [0.0]
        self._forget()
        _generators.add(self)

    def _forget(self) -> None:
        """Drops all that a forked child must not share with its parent."""
        self._lock = threading.RLock()
        self._source: _Source | None = None
        self._direct: Device | None = None
        self._drop_batch()
        self._pid = getpid()

    def _drop_batch(self) -> None:
        self._batch: deque[int] = deque()
        self._batch_size = 0
        self._expires = self._quick_until[0] = 0.0

    def _setting(self, name: str) -> str:
        return self._options[name] or os.environ.get("SNOWFLAKE_" + name) or ""

    def _new_source(self, layout: Layout | None) -> _Source:
        name = self._setting("DEVICE") or DEFAULT_PATH
        if name == "local":
            return Local(layout or TWITTER, self._timeout)
        if name.startswith("shm:"):
            raise ConfigError("only libsnowflake reads shm: files; run snowflake-httpd on this "
                              "one, and set SNOWFLAKE_DEVICE to its address")
        if self._is_remote():
            from ._http import Service  # Importing ssl is slow.

            return Service(name, self._setting("TOKEN_FILE"), self._timeout)
        return Device(name)

    def _is_remote(self) -> bool:
        return bool(re.match("https?://", self._setting("DEVICE"), re.I))

    def _open(self) -> _Source:
        # A server that forks from C, as uWSGI does, may not run the hook below.
        if self._pid != getpid():
            self._forget()
        if source := self._source:
            return source
        # No lock, so that no thread waits out another's time-out. A spare source does no harm.
        wanted = Layout.parse(text) if (text := self._setting("LAYOUT")) else None
        source = self._new_source(wanted)
        if wanted and not wanted.matches(actual := source.layout()):
            raise ConfigError(f"the source has the layout {actual.name}, not {wanted.name}")
        self._source = self._source or source
        return self._source or source

    def next_id(self) -> int:
        """Returns one id, or raises Unavailable."""
        if device := self._direct:
            try:
                return _unpack(read(device.fd, 8))[0]  # type: ignore[no-any-return]
            except OSError as error:
                raise device.refusal(error) from None
        if monotonic() < self._quick_until[0]:
            try:
                return self._batch.popleft()
            except IndexError:
                pass
        return self.take(1)[0]

    def take(self, count: int) -> list[int]:
        """Returns count ids in increasing order, or raises Unavailable."""
        if operator.index(count) < 0:
            raise ValueError("count cannot be negative")
        if refusal := Generator._refusal:
            raise Unavailable(*refusal.args)
        source = self._open()
        if not self._max_age:
            if isinstance(source, Device):
                self._direct = source
            return source.take(count)
        earlier = self._failure
        with self._lock:
            # Otherwise each thread in the queue would wait for a time-out of its own.
            if self._failure and self._failure is not earlier:
                raise Unavailable(*self._failure.args)
            try:
                return self._take_ahead(source, count)
            except Unavailable as error:
                self._failure = Unavailable(*error.args)
                raise

    def _take_ahead(self, source: _Source, count: int) -> list[int]:
        ids, now = self._batch, monotonic()
        if now < self._expires:
            try:
                return [ids.popleft() for _ in range(count)]
            except IndexError:
                size = 2 * self._batch_size
        else:
            size = self._batch_size - len(ids)
        # A batch that ran out doubles; one that grew too old shrinks to what was used.
        size = max(min(size, source.max_batch), count)
        self._drop_batch()
        new = source.take(size)
        self._batch, self._batch_size, self._expires = deque(new[count:]), size, now + self._max_age
        if self._wiped:
            self._wiped[0] = self._expires
        return new[:count]

    def _decoding_layout(self) -> Layout:
        if not self._layout:
            if text := self._setting("LAYOUT"):
                self._layout = Layout.parse(text)
            else:
                try:
                    self._layout = self._open().layout()
                except (ConfigError, Unavailable):
                    # A service that is down still has a layout, which we must not guess.
                    if self._is_remote():
                        raise
        return self._layout or TWITTER

    def decode(self, id: int | str) -> Decoded:
        """Returns the time and fields of an id, given as a number or in decimal."""
        return self._decoding_layout().decode(id)

    def bounds(self, start: date | int, end: date | int) -> tuple[int, int]:
        """Returns the lowest id of start and the highest of end, for SQL's BETWEEN.

        Each is a datetime with a zone, a date for that whole UTC day, or Unix milliseconds.
        """
        return self._decoding_layout().bounds(start, end)

    def close(self) -> None:
        """Lets go of the source, and of ids read ahead. The next call opens it again."""
        with self._lock:
            self._source = self._direct = self._layout = None
            self._drop_batch()

    def __enter__(self) -> Generator:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _after_fork() -> None:
    for generator in _generators:
        generator._forget()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)

_default = Generator()
take = _default.take
decode = _default.decode
bounds = _default.bounds


# A function and no bound method, so that a Django migration can name it as a default. It
# repeats the method's first lines, because one more call would add a fifth to the cost.
def next_id() -> int:
    """Returns one id, or raises Unavailable."""
    if device := _default._direct:
        try:
            return _unpack(read(device.fd, 8))[0]  # type: ignore[no-any-return]
        except OSError as error:
            raise device.refusal(error) from None
    return _default.take(1)[0]
