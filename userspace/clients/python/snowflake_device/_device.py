# SPDX-License-Identifier: MIT
"""/dev/snowflake. The numbers and the struct are those of uapi/snowflake.h."""
from __future__ import annotations

import errno
import os
import struct
import sys

from ._errors import ConfigError, Unavailable
from ._layout import Layout

if sys.platform == "linux":
    import fcntl

DEFAULT_PATH = "/dev/snowflake"

# epoch_ms, now_ms, resume_ms and the four widths of struct snowflake_info.
_INFO = struct.Struct("=16xq8xq8xq56x4B4x")
_MAX_READ = 1 << 16
_REFUSALS = {
    "ESTALE": ("cloned", "the VM was cloned or restored"),
    "ENODATA": ("unconfigured", "no worker id is set"),
    "ERANGE": ("out_of_range", "the clock is outside the range of the time field"),
    "EKEYEXPIRED": ("expired", "the grant has expired"),
    "ETIME": ("clock_behind", "the clock is behind the newest id or the start of the grant"),
}


class Device:
    fd = -1

    def __init__(self, path: str) -> None:
        missing = Unavailable("no_device", f"{path!r} is missing, or the module is not loaded; "
                              "for development, set SNOWFLAKE_DEVICE=local")
        if sys.platform != "linux":
            raise missing
        try:
            # O_NONBLOCK, so that a FIFO or a terminal at that path cannot hang us.
            self.fd = os.open(path, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ENXIO, errno.ENODEV):
                raise missing from None
            raise ConfigError(f"cannot open the device: {error}") from None
        try:
            epoch_ms, _, _, *widths = self._info()
        except OSError:
            raise ConfigError(f"{path!r} is not the binary snowflake device") from None
        os.set_blocking(self.fd, True)
        self._layout = Layout.of_module(widths, epoch_ms)
        self.max_batch = self._layout.max_batch

    # Closed with the last reference, so that a thread in the middle of a call never reads
    # another file that has been given the same descriptor.
    def __del__(self, close=os.close) -> None:  # type: ignore[no-untyped-def]
        if self.fd >= 0:
            close(self.fd)

    def _info(self) -> tuple[int, ...]:
        read = 1 << 30 if os.uname().machine.startswith(("mips", "ppc", "sparc")) else 1 << 31
        request = read | _INFO.size << 16 | 0xD7 << 8
        return _INFO.unpack(fcntl.ioctl(self.fd, request, bytes(_INFO.size)))

    def layout(self) -> Layout:
        return self._layout

    def refusal(self, error: OSError) -> Exception:
        name = errno.errorcode.get(error.errno or 0)
        if name not in _REFUSALS:
            return ConfigError(f"cannot read the device: {error}")
        retry_after = None
        if name == "ETIME":
            _, now_ms, resume_ms, *_ = self._info()
            retry_after = max(resume_ms - now_ms, 1) / 1000
        return Unavailable(*_REFUSALS[name], retry_after)

    def take(self, count: int) -> list[int]:
        ids: list[int] = []
        try:
            while len(ids) < count:
                ids += memoryview(os.read(self.fd, 8 * min(count - len(ids), _MAX_READ))).cast("q")
        except OSError as error:
            raise self.refusal(error) from None
        return ids
