# SPDX-License-Identifier: MIT
"""Reads the settings, and opens the source on first use in each process."""
from __future__ import annotations

import operator
import os
import re
import struct
import threading
import weakref
from collections.abc import Callable, Iterable
from datetime import date
from os import read
from typing import ClassVar, Protocol

from . import _process
from ._ahead import Ahead
from ._device import DEFAULT_PATH, Device
from ._errors import ConfigError, Unavailable
from ._layout import TWITTER, Decoded, Layout
from ._local import Local
from ._spender import Spender
from ._turns import Turns

_unpack = struct.Struct("q").unpack
_generators: weakref.WeakSet[Generator] = weakref.WeakSet()
# A fork waits for this. A child would otherwise wait for ever for a half-imported module.
_importing = threading.RLock()
# The least, the greatest and the default.
_LIMITS = {"max_age_ms": (0, 60_000, 0), "timeout_ms": (1, 3_600_000, 5000)}


class _Source(Protocol):
    max_batch: int

    def layout(self) -> Layout: ...

    def take(self, count: int) -> list[int]: ...


def _check_ms(option: str, value: float, name: str) -> None:
    low, high, _ = _LIMITS[option]
    if not low <= value <= high:
        raise ConfigError(f"{name} must be from {low} to {high}, a number of milliseconds")


class _Opened:
    """All that a forked child must not share with its parent."""

    def __init__(self, process: _process.Process, source: _Source, max_age: float) -> None:
        self.process, self.source = process, source
        self.ahead: Ahead | None = None
        if max_age and source.max_batch:
            self.ahead = Ahead(source.take, source.max_batch, max_age)
        self.front = self.ahead or source


class Generator:
    """A source of ids. Share one among threads and forked children.

    Each option stands in for a variable, as device does for SNOWFLAKE_DEVICE. With max_age_ms it
    reads ahead, and an id's timestamp may be that old. timeout_ms bounds each request to the HTTP
    service, and each wait for a slot of local or for the clock.
    """

    # What testing.refuse() has every generator raise, and where testing.fake() has it take ids.
    _refusal: ClassVar[Unavailable | None] = None
    _fake: ClassVar[Callable[[Layout, int], list[int]] | None] = None

    def __init__(self, *, max_age_ms: float | None = None, device: str | None = None,
                 layout: str | None = None, token_file: str | None = None,
                 timeout_ms: float | None = None) -> None:
        self._ms = {"max_age_ms": max_age_ms, "timeout_ms": timeout_ms}
        for option, value in self._ms.items():
            if value is not None:
                _check_ms(option, value, option)
        self._options = {"DEVICE": device, "LAYOUT": layout, "TOKEN_FILE": token_file}
        self._layout: Layout | None = None
        self._opened: _Opened | None = None
        # Kept from before close(), so that ids still increase.
        self._newest_ms = 0
        self._direct: Device | None = None
        self._quick: Iterable[int] = ()
        _generators.add(self)

    def _speed_up(self, opened: _Opened) -> None:
        if isinstance(opened.front, Device):
            self._direct = opened.front
        elif isinstance(opened.front, Turns):
            self._quick = opened.front.quick
        # Another thread may have slowed us down meanwhile.
        if opened is not self._opened or Generator._refusal or Generator._fake:
            self._direct, self._quick = None, ()

    def _slow_down(self) -> None:
        """Drops what was read ahead, and sends the next call through take()."""
        self._direct, self._quick = None, ()
        if (opened := self._opened) and opened.ahead:
            opened.ahead.drop()

    def _setting(self, name: str) -> str:
        return self._options[name] or os.environ.get("SNOWFLAKE_" + name) or ""

    def _seconds(self, option: str) -> float:
        if (value := self._ms[option]) is None:
            name = "SNOWFLAKE_" + option.upper()
            text = os.environ.get(name, "").strip() or str(_LIMITS[option][2])
            value = int(text) if re.fullmatch("[0-9]{1,18}", text) else -1
            _check_ms(option, value, name)
        return value / 1000

    def _wanted_layout(self) -> Layout | None:
        return Layout.parse(text) if (text := self._setting("LAYOUT")) else None

    def _is_remote(self) -> bool:
        return bool(re.match(r"(loan\+)?https?://", self._setting("DEVICE"), re.I))

    def _new_source(self, layout: Layout | None) -> _Source:
        name, timeout = self._setting("DEVICE") or DEFAULT_PATH, self._seconds("timeout_ms")
        if name == "local":
            return Local(layout or TWITTER, timeout, self._newest_ms)
        if name.startswith("shm:"):
            raise ConfigError("only libsnowflake reads shm: files; run snowflake-httpd on this "
                              "one, and set SNOWFLAKE_DEVICE to its address")
        if not self._is_remote():
            return Device(name)
        with _importing:  # Only now, because importing ssl is slow.
            from ._http import Service
            from ._loans import Loans
        service = Service(name, self._setting("TOKEN_FILE"), timeout)
        if name.lower().startswith("loan+"):
            return Loans(service, layout, timeout, self._newest_ms)
        return service

    def _open(self) -> _Opened:
        process = _process.current()
        if (opened := self._opened) and opened.process is process:
            return opened
        # No lock, so that no thread waits out another's time-out. A spare source does no harm.
        max_age, wanted = self._seconds("max_age_ms"), self._wanted_layout()
        new = _Opened(process, self._new_source(wanted), max_age)
        if wanted:
            wanted.require(new.source.layout())
        if not (opened := self._opened) or opened.process is not process:
            self._opened = opened = new
        return opened

    def next_id(self) -> int:
        """Returns one id, or raises Unavailable."""
        if device := self._direct:
            try:
                return _unpack(read(device.fd, 8))[0]  # type: ignore[no-any-return]
            except OSError as error:
                raise device.refusal(error) from None
        try:
            for id in self._quick:
                return id
        except ValueError:  # Another thread is in it.
            pass
        return self.take(1)[0]

    def take(self, count: int) -> list[int]:
        """Returns count ids in increasing order, or raises Unavailable."""
        if operator.index(count) < 0:
            raise ValueError("count cannot be negative")
        if refusal := Generator._refusal:
            raise Unavailable(*refusal.args)
        if fake := Generator._fake:
            return fake(self._decoding_layout(), count)
        while True:
            opened = self._open()
            # A greenlet that sleeps in here wakes in both sides of a fork. The child starts again.
            try:
                ids = opened.front.take(count)
            except Unavailable:
                if opened.process is _process.current():
                    raise
            else:
                if opened.process is _process.current():
                    self._speed_up(opened)
                    return ids

    def _decoding_layout(self) -> Layout:
        if Generator._fake:
            return self._wanted_layout() or TWITTER
        if not self._layout:
            self._layout = self._wanted_layout()
        if not self._layout:
            try:
                self._layout = self._open().source.layout()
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
        if (opened := self._opened) and isinstance(opened.source, Spender):
            self._newest_ms = opened.source.leave_lane()
        self._opened = self._layout = None
        self._slow_down()

    def __enter__(self) -> Generator:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _after_fork() -> None:
    global _importing
    _importing = threading.RLock()
    _process.renew()
    for generator in _generators:
        generator._opened = None
        generator._slow_down()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=lambda: _importing.acquire(),
                        after_in_parent=lambda: _importing.release(), after_in_child=_after_fork)

_default = Generator()
take = _default.take
decode = _default.decode
bounds = _default.bounds


# A function and no bound method, so that a Django migration can name it as a default. It
# repeats the method, because one more call would add a fifth to the cost.
def next_id() -> int:
    """Returns one id, or raises Unavailable."""
    if device := _default._direct:
        try:
            return _unpack(read(device.fd, 8))[0]  # type: ignore[no-any-return]
        except OSError as error:
            raise device.refusal(error) from None
    try:
        for id in _default._quick:
            return id
    except ValueError:
        pass
    return _default.take(1)[0]


# The name that a migration is written with. Older ones have this module's.
next_id.__module__ = "snowflake_device"
