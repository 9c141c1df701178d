#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Where snowflakectl metrics writes."""
import os
import resource
import signal
import subprocess
import tempfile
from pathlib import Path

import tap
from ctl import CTL, Case


class Output(Case):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.file = self.folder / "snowflake.prom"

    def metrics(self, *options, **popen):
        return subprocess.run([CTL, "metrics", *options], text=True,
                              env={**os.environ, "SNOWFLAKE_DEVICE": "/nonexistent"},
                              capture_output=True, **popen)

    def test_standard_output(self):
        done = self.metrics()
        self.assertEqual(done.returncode, 0)
        self.assertIn("\nsnowflake_device_up 0\n", done.stdout)
        self.assertIn("/nonexistent", done.stderr)

    def test_file_is_readable_by_all_and_replaced_whole(self):
        self.assertEqual(self.metrics("--output", self.file, umask=0o077).stdout, "")
        self.assertEqual(self.file.stat().st_mode & 0o777, 0o644)
        self.file.write_text("old")
        with self.file.open() as reader:
            self.metrics("--output", self.file)
            self.assertEqual(reader.read(), "old")
        self.assertIn("snowflake_device_up 0\n", self.file.read_text())
        self.assertEqual(list(self.folder.iterdir()), [self.file])

    def test_failed_write_leaves_the_old_file(self):
        def no_room():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        self.file.write_text("old")
        done = self.metrics("--output", self.file, preexec_fn=no_room)
        self.assertEqual((done.returncode, self.file.read_text()), (1, "old"))
        self.assertIn("File too large", done.stderr)
        self.assertEqual(list(self.folder.iterdir()), [self.file])

    def test_link_stays_a_link(self):
        self.file.touch()
        (self.folder / "link").symlink_to(self.file)
        self.metrics("--output", self.folder / "link")
        self.assertIn("snowflake_device_up", self.file.read_text())

    def test_links_that_others_could_have_made_are_refused(self):
        self.file.write_text("old")
        shared = self.folder / "shared"
        shared.mkdir()
        shared.chmod(0o777)
        (shared / "file").symlink_to(self.file)
        (shared / "folder").symlink_to("..")
        (self.folder / "own").symlink_to("shared/file")
        for target in shared / "file", shared / "folder" / self.file.name, self.folder / "own":
            done = self.metrics("--output", target)
            self.assertEqual(done.returncode, 1)
            self.assertIn("symbolic link that another user controls", done.stderr)
        self.assertEqual(self.file.read_text(), "old")

    def test_bad_targets(self):
        os.mkfifo(self.file)
        (self.folder / "loop").symlink_to("loop")
        for target, cause in ((self.file, "not a regular file"),
                              (self.folder, "not a regular file"),
                              (self.folder / "loop", "Too many levels"),
                              (self.folder / "no/such", "No such file")):
            done = self.metrics("--output", target)
            self.assertEqual(done.returncode, 1)
            self.assertIn(cause, done.stderr)


tap.main()
