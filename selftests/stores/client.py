# SPDX-License-Identifier: MIT
"""The store interface in Python, through the program that client.c builds."""
import os
import select
import subprocess
import unittest
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import tap
from waiting import wait_for

PROGRAM = tap.BUILD / "selftests/stores/client"
UNUSED, HELD, RELEASED, RESERVED = range(4)
TIME_MAX = 2**53 - 1
# For calls that must not time out, however loaded the machine, and for those that must.
PATIENT_MS = 120_000
HASTY_MS = 600

Slot = tuple[int, int]
Tenure = tuple[str, int, int]


class Header(NamedTuple):
    epoch_ms: int = 1288834974657
    floor_ms: int = 1798156800000
    time_bits: int = 41
    dc_bits: int = 1
    worker_bits: int = 2
    seq_bits: int = 12


class Record(NamedTuple):
    state: int = UNUSED
    token: bytes = bytes(16)
    renew_ms: int = 0
    booted_ms: int = 0
    tenures: tuple[Tenure, ...] = (("", 0, 0),)  # the current one, and then the history

    def fields(self) -> list[object]:
        return [self.state, *self.token, self.renew_ms, self.booted_ms,
                *(part for tenure in self.tenures for part in tenure)]


def held(host: str = "db1", end_ms: int = 2000) -> Record:
    return Record(HELD, bytes(range(240, 256)), 3333, -5, ((host, 1000, end_ms),))


def _record(fields: list[str]) -> Record | None:
    if not fields:
        return None
    tenures = [(fields[i], int(fields[i + 1]), int(fields[i + 2]))
               for i in range(19, len(fields), 3)]
    return Record(int(fields[0]), bytes(map(int, fields[1:17])), int(fields[17]), int(fields[18]),
                  tuple(tenures))


@dataclass
class Answer:
    result: str
    message: str
    rows: list[list[str]] = field(repr=False)

    @property
    def version(self) -> int:
        return int(self.rows[0][1])

    @property
    def record(self) -> Record | None:
        return _record(self.rows[0][2:])

    @property
    def header(self) -> Header:
        return Header(*map(int, self.rows[0]))

    @property
    def listed(self) -> list[tuple[int, int, Record | None]]:
        return sorted((int(row[0]), int(row[1]), _record(row[2:])) for row in self.rows)


class Client:
    """Every answer is checked: no password, one line, and a cause for each failure."""

    def __init__(self, url: str, timeout_ms: int = PATIENT_MS, wrapper: tuple[str, ...] = (),
                 program: Path = PROGRAM, variables: dict[str, str] | None = None,
                 **options: object) -> None:
        extra = [str(word) for option in options.items() for word in option]
        env = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
        env |= variables or {}
        if "strace" in wrapper:
            env["ASAN_OPTIONS"] = "detect_leaks=0"
        self.process = subprocess.Popen([*wrapper, program, url, str(timeout_ms), *extra],
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        stderr=subprocess.STDOUT, env=env, bufsize=0)
        assert self.process.stdin and self.process.stdout
        self._input, self._output = self.process.stdin, self.process.stdout
        self.opened = self.receive()

    def close(self) -> None:
        try:
            rest = self.process.communicate(timeout=180)[0]
        finally:
            self.process.kill()
        assert (self.process.returncode, rest) == (0, b""), (self.process.returncode, rest)

    def send(self, *fields: object) -> None:
        self._input.write("\t".join(map(str, fields)).encode() + b"\n")

    def receive(self) -> Answer:
        data = b"\n"
        while not (data.endswith(b"\n") and data[:-1].rpartition(b"\n")[2].startswith(b"=")):
            assert select.select([self._output], [], [], 180)[0], "the call hangs"
            more = self._output.read(1 << 20)
            assert more, f"the client ended: {data.decode(errors='replace')}"
            data += more
        text = data.decode(errors="replace")
        assert "hunter2" not in text, text
        *rows, last = text[1:-1].split("\n")
        result, message = last[1:].split("\t")
        assert message.isprintable() and (message or result == "ok"), text
        assert not rows or result == "ok" or len(rows) == 1, text
        return Answer(result, message, [row.split("\t") for row in rows])

    def call(self, *fields: object) -> Answer:
        self.send(*fields)
        return self.receive()

    def init(self, header: Header = Header()) -> Answer:
        return self.call("init", *header)

    def header(self) -> Answer:
        return self.call("header")

    def get(self, slot: Slot) -> Answer:
        return self.call("get", *slot)

    def list(self, dc: int) -> Answer:
        return self.call("list", dc)

    def swap(self, slot: Slot, version: int, record: Record, over: Record | None = None) -> Answer:
        if over:
            self.call("over", *over.fields())
        return self.call("swap", *slot, version, *record.fields())

    def get_eventually(self, slot: Slot) -> Answer:
        """For a hasty client, or a server that is still recovering."""
        return wait_for("a read", lambda: [a for a in [self.get(slot)] if a.result == "ok"])[0]


class Case(unittest.TestCase):
    def connect(self, url: str, timeout_ms: int = PATIENT_MS, **options: object) -> Client:
        client = Client(url, timeout_ms, **options)  # type: ignore[arg-type]
        self.addCleanup(client.close)
        return client

    def expect(self, answer: Answer, result: str = "ok", message: str = "") -> Answer:
        self.assertEqual(answer.result, result, answer.message)
        self.assertRegex(answer.message, message or "^")
        return answer
