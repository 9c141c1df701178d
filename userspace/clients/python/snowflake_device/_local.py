# SPDX-License-Identifier: MIT
"""SNOWFLAKE_DEVICE=local. docs/contract.md has the protocol."""
from __future__ import annotations

import contextlib
import functools
import os
import shutil
import stat
import sys
from pathlib import Path

from ._clock import Wait, now_ms
from ._device import DEFAULT_PATH
from ._errors import ConfigError, Unavailable
from ._layout import Layout
from ._spender import Rectangle, Spender, behind

_HOUR = 3600
# Longer than the millisecond in which the holder of a deleted claim may still issue ids.
_SETTLE = 0.002


@functools.cache
def _warn_of_production() -> None:
    if os.path.lexists("/run/snowflaked") or os.path.lexists("/run/snowflake/ids"):
        cause = "this host runs snowflaked"
    elif os.environ.get("KUBERNETES_SERVICE_HOST"):
        cause = "this is a Kubernetes pod"
    else:
        return
    with contextlib.suppress(OSError):
        print(f"snowflake: SNOWFLAKE_DEVICE=local is for development, but {cause}; its ids can "
              "equal those of other hosts, containers and users", file=sys.stderr)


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
            changed = old.stat().st_mtime
            # A folder far from its own hour is the work of a faked clock, which may return.
            if (old.name.isdecimal() and new.stat().st_mtime - changed > _HOUR
                    and abs(changed // _HOUR - int(old.name)) <= 1):
                old.with_suffix(".swept").touch()
                shutil.rmtree(old)


def _claim(second: int, slots: int, token: str) -> Path | None:
    """Returns the file of a slot that is ours alone for that second, or None if all are taken."""
    folder = _own_folder() / "claims-1" / str(second // _HOUR)
    # Not with parents=True, which could make the user's own folder with the wrong mode.
    with contextlib.suppress(FileExistsError):
        folder.parent.mkdir()
    with contextlib.suppress(FileExistsError):
        folder.mkdir()
        _sweep(folder)
    first = int.from_bytes(os.urandom(8), "big")
    for step in range(slots):
        path = folder / f"{second}-{(first + step) % slots}"
        try:
            with open(path, "xb", 0) as file:
                file.write(token.encode())
        except FileExistsError:
            continue
        # Only after the claim: a sweep that deleted an earlier one has left its mark by now.
        mark = folder.with_suffix(".swept")
        if mark.exists() and mark.stat().st_mtime > path.stat().st_mtime:
            raise behind((_HOUR - second % _HOUR) * 1000)
        return path
    return None


class Local(Spender):
    def __init__(self, layout: Layout, timeout: float, newest_ms: int) -> None:
        if os.path.lexists(DEFAULT_PATH):
            raise ConfigError(f"local is for development, and this host has {DEFAULT_PATH}; "
                              "unset SNOWFLAKE_DEVICE")
        if not layout.suits_local:
            raise ConfigError("local needs a layout of at most 63 bits: the time in milliseconds, "
                              "at least 1 bit of slot, and then the sequence")
        super().__init__(timeout, newest_ms)
        _warn_of_production()
        self.max_batch = layout.max_batch
        self._layout = layout
        # The file of the claim that is held, and what we wrote in it.
        self._path, self._token = Path(), ""

    def layout(self) -> Layout:
        return self._layout

    def _obtain(self, now: int, demand: int, again: bool, wait: Wait) -> None:
        """Takes the first second with a free slot, so that those who wait are served in turn."""
        bits = self._layout.fields[-1].bits
        slots, second = (1 << self._layout.time.shift - bits) - 1, now // 1000
        self._token = os.urandom(8).hex()
        try:
            while not (path := _claim(second, slots, self._token)):
                second += 1
                if second - now_ms() / 1000 > wait.left():
                    raise Unavailable("busy", "other processes hold all of local's slots", 1.0)
        except FileNotFoundError:
            wait.sleep(_SETTLE)
            return  # A folder was removed meanwhile, and the caller will ask again.
        except OSError as error:
            raise ConfigError(f"local cannot claim a slot: {error}") from None
        wait.sleep(_SETTLE)
        self._path, slot = path, int(path.name.rpartition("-")[2])
        self._arrived.append(
            Rectangle(self._layout, second * 1000, (second + 1) * 1000, slot << bits, 1 << bits))

    def _review(self, chosen: Rectangle, now: int, demand: int) -> int | None:
        with contextlib.suppress(OSError), open(self._path, "rb", 0) as file:
            if file.read(32) == self._token.encode():
                return now + 1
        return None
