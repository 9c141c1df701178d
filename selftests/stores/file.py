#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The conformance suite on the file store, and its system calls under injected faults."""
import fcntl
import re

import servers
import tap
from client import HASTY_MS, Record, held
from conformance import KEY, SAMPLE_RECORDS, SAMPLES, SLOT, EveryStore, StoreCase


class File(EveryStore, StoreCase):
    @classmethod
    def setUpClass(cls):
        cls.server = cls.enterClassContext(servers.Folders())

    def traced(self, *flags, timeout_ms=120_000):
        self.trace = self.store.parent / "trace"
        return self.connect(self.url, timeout_ms,
                            wrapper=("strace", "-fqy", "-o", str(self.trace), *flags))

    def test_format_1_of_the_file(self):
        self.ready()
        (self.store / "slots/1/1").write_bytes((SAMPLES / "file-slot-1-1").read_bytes())
        answer = self.expect(self.client.get((1, 1)))
        self.assertEqual((answer.version, answer.record), (1798156900000123, SAMPLE_RECORDS[1]))

    def test_every_truncation_and_every_changed_byte_is_noticed(self):
        self.client.swap(SLOT, self.ready(), held())
        good = (self.store / KEY).read_bytes()
        with (self.store / KEY).open("r+b", buffering=0) as file:
            for i, byte in enumerate(good):
                for bad in good[:i], good[:i] + bytes([byte ^ 1]) + good[i + 1:]:
                    file.seek(0)
                    file.truncate(file.write(bad))
                    self.expect(self.client.get(SLOT), "corrupt")

    def test_a_write_is_synced_then_renamed_then_its_folder_synced(self):
        version = self.ready()
        self.expect(self.traced("-e", "fsync,/^rename").swap(SLOT, version, held()))
        trace = re.sub(r'>, "', "/", self.trace.read_text())
        calls = re.findall(r"(fsync|rename)\w*\(.*?(slots/[^>\"]*)", trace)
        self.assertEqual(calls, [("fsync", f"{KEY}.new"), ("rename", f"{KEY}.new"),
                                 ("fsync", "slots/1")])

    def test_a_failure_before_the_rename_changes_nothing(self):
        version = self.ready()
        for fault, cause in ("write:error=ENOSPC", "No space"), ("fsync:error=EIO", "Input/output"):
            client = self.traced("-P", f"{self.store}/{KEY}.new", "-e", f"inject={fault}")
            self.expect(client.swap(SLOT, version, held()), "unavailable", cause)
            answer = self.client.get(SLOT)
            self.assertEqual((answer.version, answer.record), (version, Record()))
        self.expect(self.client.swap(SLOT, version, held()))

    def test_a_failure_after_the_rename_is_an_unknown_outcome(self):
        version = self.ready()
        client = self.traced("-P", f"{self.store}/slots/1", "-e", "inject=fsync:error=EIO")
        self.expect(client.swap(SLOT, version, held()), "unknown", "Input/output")
        self.assertEqual(self.client.get(SLOT).record, held())

    def test_a_disk_that_hangs_times_out(self):
        version = self.ready()
        client = self.traced("-P", f"{self.store}/{KEY}.new", "-e", "inject=fsync:delay_exit=3s",
                             timeout_ms=HASTY_MS)
        self.expect(client.swap(SLOT, version, held()), "unknown", "timed out")
        self.assertEqual(client.get_eventually(SLOT).record, held())

    def test_a_stopped_writer_blocks_writes_only(self):
        version = self.ready()
        client = self.connect(self.url, HASTY_MS)
        with (self.store / "lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            answer = client.swap(SLOT, version, held())
            self.assertIn(answer.result, ("unavailable", "unknown"))
            self.assertIn("timed out", answer.message)
            self.assertEqual(client.get_eventually(SLOT).version, version)
        self.assertEqual((self.store / "lock").stat().st_mode & 0o077, 0)

    def test_what_cannot_be_read_is_not_missing(self):
        self.ready()
        (self.store / KEY).unlink()
        (self.store / KEY).mkdir()
        self.expect(self.client.get(SLOT), "unavailable", "Is a directory")
        self.expect(self.client.swap(SLOT, 0, held()), "unavailable", "Is a directory")

    def test_no_link_inside_the_store_leads_a_write_elsewhere(self):
        version = self.ready()
        elsewhere = self.store.parent / "elsewhere"

        def files():
            return {p: p.read_bytes() for p in [elsewhere, *elsewhere.rglob("*")] if p.is_file()}

        for name in "slots", "slots/1", KEY, "lock":
            with self.subTest(name):
                (self.store / name).rename(elsewhere)
                (self.store / name).symlink_to(elsewhere)
                before = files()
                for answer in (self.client.swap(SLOT, version, held()),
                               self.client.swap(SLOT, 0, held())):
                    self.expect(answer, "unavailable", "symbolic link")
                self.assertEqual(files(), before)
                (self.store / name).unlink()
                elsewhere.rename(self.store / name)
        (self.store / f"{KEY}.new").symlink_to(elsewhere)
        self.expect(self.client.swap(SLOT, version, held()))
        self.assertFalse(elsewhere.exists())


tap.main()
