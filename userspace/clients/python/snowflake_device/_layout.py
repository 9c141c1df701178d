# SPDX-License-Identifier: MIT
"""What the bits of an id mean. docs/decoding.md has the grammar of a layout."""
from __future__ import annotations

import operator
import re
from datetime import date, datetime, timedelta, timezone
from typing import NamedTuple

from ._errors import ConfigError

_BUILT_IN = {
    "twitter": "41,5,5,12@1288834974657",
    "discord": "time:42,worker:5,process:5,sequence:12@1420070400000",
    "instagram": "time:41,shard:13,sequence:10@1314220021721",
    "mastodon": "time:48,tail:16@0",
    "sonyflake": "time:39x10ms,sequence:8,machine:16@1409529600000",
    "sonyflake2": "time:39x10ms,sequence:8,machine:16@1735689600000",
    "tsid": "42,10,12@1577836800000",
    "seata": "worker:10,time:41,sequence:12@1588435200000",
}
_USUAL_NAMES = {2: "time sequence", 3: "time node sequence", 4: "time dc worker sequence"}
_TAKEN_NAMES = {"id", "unix_ms", "age_ms", "layout", "sign", "unused", "count", "error", "kind"}
_PASTED = (" \t\r\n\v\f\u00a0\u2009\u200b\u200e\u200f\u202a\u202c\u202f\u2060\u3000\ufeff"
           "\"'`\u2018\u2019\u201c\u201d,;")
_SIGN = r"(?:0*1|(?:sign|unused) *: *([0-9]+)) *[,/]"
_FIELD = r" *(?:([a-z][a-z0-9_]{0,14}) *: *)?([0-9]{1,9})(?:x([0-9]{1,9})(m?s))? *"
_DATE_AS_NUMBER = r"(19[7-9]\d|2[01]\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])\d{4}"
_DATE = (r"(\d{4})-(\d\d)-(\d\d)(?:[t ]([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d|60)(?:[.,](\d+))?)?"
         r" ?(?:z|utc|gmt|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?))?")
_1970 = datetime(1970, 1, 1, tzinfo=timezone.utc)
_MS = timedelta(milliseconds=1)
_DAY_MS = 86_400_000


class Decoded(NamedTuple):
    id: int
    unix_ms: int
    fields: dict[str, int]
    """Every field but the time, by name: dc, worker, sequence and node in the default layout."""

    @property
    def time(self) -> datetime:
        return _1970 + self.unix_ms * _MS


class Field(NamedTuple):
    name: str
    bits: int
    shift: int

    def of(self, id: int) -> int:
        return id >> self.shift & (1 << self.bits) - 1


def to_unix_ms(when: date | int, into_day: int = 0) -> int:
    if isinstance(when, datetime):
        if when.utcoffset() is None:
            raise ValueError("the datetime has no zone; give it one, such as timezone.utc")
        return (when - _1970) // _MS
    if isinstance(when, date):
        return (when - _1970.date()) // _MS + into_day
    return operator.index(when)


def _parse_epoch(text: str) -> int:
    ms = -1
    if re.fullmatch(r"0+|\d{12,13}", text, re.A) and not re.fullmatch(_DATE_AS_NUMBER, text):
        ms = int(text)
    elif found := re.fullmatch(r"@(\d{1,10})(?:[.,](\d+))?", text, re.A):
        ms = int(found[1] + f"{found[2] or ''}000"[:3])
    elif found := re.fullmatch(_DATE, text, re.A):
        year, month, day, hour, minute, second, _, _, hours, minutes = (
            int(part) if part.isdecimal() else 0 for part in found.groups(""))
        zone = (hours * 60 + minutes) * (-1 if found[8] == "-" else 1)
        ms = (to_unix_ms(date(year, month, day)) + (hour * 60 + minute - zone) * 60_000
              + second * 1000 + int(f"{found[7] or ''}000"[:3]))
    if ms < 0:
        raise ValueError("the epoch must be Unix milliseconds, 2020-01-01 or 2020-01-01T09:30:00Z")
    return ms


def _name_fields(names: list[str], widths: list[int]) -> list[str]:
    names = ["time" if name == "timestamp" else name for name in names]
    if not any(names[:2]) and len(names) > 1 and widths[0] < 28 <= widths[1]:
        raise ValueError("the time seems not to be first; name the fields")
    names[0] = names[0] or "time"
    if names[0] == "time" and not any(names[1:]):
        names = _USUAL_NAMES.get(len(names), "").split()
    if not (2 <= len(names) <= 8 and all(names) and "time" in names):
        raise ValueError("give 2 to 4 widths, or name up to 8, as in time:41,shard:13,sequence:10")
    if len(set(names) - _TAKEN_NAMES) < len(names):
        raise ValueError("a field's name is taken")
    return names


class Layout:
    def __init__(self, name: str, names: list[str], widths: list[int], epoch_ms: int,
                 tick_ms: int = 1) -> None:
        self.name, self.epoch_ms, self.tick_ms = name, epoch_ms, tick_ms
        self.fields = [Field(names[i], widths[i], sum(widths[i + 1:])) for i in range(len(names))]
        self.time = self.fields[names.index("time")]
        self.bits = sum(widths)
        # Half of a millisecond's ids: a larger read would often have to sleep.
        self.max_batch = min(1 << widths[-1] >> 1, 4096)
        self.suits_local = (names[0] == "time" and tick_ms == 1 and self.bits < 64
                            and names[-1] in ("sequence", "seq", "tail") and any(widths[1:-1]))

    @staticmethod
    def of_module(widths: list[int], epoch_ms: int) -> Layout:
        name = f"{','.join(map(str, widths))}@{epoch_ms}"
        return Layout(name, _USUAL_NAMES[4].split(), widths, epoch_ms)

    @staticmethod
    def parse(text: str) -> Layout:
        try:
            return Layout._parse(text.strip(_PASTED).lower())
        except ValueError as error:
            raise ConfigError(f"layout {text!r}: {error}") from None

    @staticmethod
    def _parse(name: str) -> Layout:
        spec, at, epoch = _BUILT_IN.get(name, name).partition("@")
        unused = 0
        if sign := re.match(_SIGN, spec):
            spec, unused = spec[sign.end():], int(sign[1] or 1)
        parts = re.split("[,/]", spec)
        found = [field for part in parts if (field := re.fullmatch(_FIELD, part))]
        if not at or len(found) < len(parts):
            raise ValueError(f"choose {', '.join(_BUILT_IN)}, "
                             "or give widths and an epoch, as in 41,5,5,12@2020-01-01")
        widths = [int(field[2]) for field in found]
        names = _name_fields([field[1] or ("time" if field[3] else "") for field in found], widths)
        time = found[names.index("time")]
        tick_ms = int(time[3] or 1) * (1000 if time[4] == "s" else 1)
        if not 1 <= tick_ms <= _DAY_MS or any(field[3] for field in found if field is not time):
            raise ValueError("only the time has a tick, of 1 ms to a day, as in 39x10ms")
        if unused + sum(widths) > 64 or not int(time[2]):
            raise ValueError("the widths must add up to at most 64 bits, with some for the time")
        return Layout(name, names, widths, _parse_epoch(epoch.strip(_PASTED)), tick_ms)

    def _shape(self) -> list[int]:
        return [self.epoch_ms, self.tick_ms, self.time.shift,
                *(field.bits for field in self.fields if field.bits)]

    def require(self, actual: Layout) -> None:
        if self._shape() != actual._shape():
            raise ConfigError(f"the source has the layout {actual.name}, not {self.name}")

    def decode(self, id: int | str) -> Decoded:
        if isinstance(id, str) and not re.fullmatch(r"\s*-?[0-9]{1,20}\s*", id):
            raise ValueError(f"{id[:40]!r} is not an id in decimal")
        id = int(id) if isinstance(id, str) else operator.index(id)
        if self.bits == 64 and -1 << 63 <= id < 0:
            id += 1 << 64  # As a signed column holds it.
        unix_ms = self.epoch_ms + self.time.of(id) * self.tick_ms
        if id >> self.bits or unix_ms >> 63:
            raise ValueError(f"{id} does not fit the layout {self.name}")
        fields = {field.name: field.of(id) for field in self.fields if field is not self.time}
        if len(self.fields) == 4 and [field.name for field in self.fields[1:3]] == ["dc", "worker"]:
            fields.setdefault("node", fields["dc"] << self.fields[2].bits | fields["worker"])
        return Decoded(id, unix_ms, fields)

    def bounds(self, start: date | int, end: date | int) -> tuple[int, int]:
        if self.time is not self.fields[0]:
            raise ValueError(f"ids of the layout {self.name} do not sort by time")
        start_ms, end_ms = to_unix_ms(start), to_unix_ms(end, _DAY_MS - 1)
        if end_ms < start_ms:
            raise ValueError("the range ends before it starts")
        first = max((start_ms - self.epoch_ms) // self.tick_ms, 0)
        last = min((end_ms - self.epoch_ms) // self.tick_ms, (1 << self.time.bits) - 1)
        if last < first:
            raise ValueError(f"no id of the layout {self.name} is from that time")
        return first << self.time.shift, (last + 1 << self.time.shift) - 1


TWITTER = Layout.parse("twitter")
