# SPDX-License-Identifier: MIT
"""What the tests of snowflakectl share."""
import json
import os
import pty
import subprocess
import tempfile
import unittest
from pathlib import Path

import tap

CTL = str(tap.BUILD / "bin/snowflakectl")
EPOCH = 1288834974657

# Outside a guest, no test may reach a device that the machine really has.
if not os.environ.get("SNOWFLAKE_GUEST"):
    os.environ["SNOWFLAKE_DEVICE"] = "/nonexistent/snowflake"


def make_id(ms, dc=1, worker=4, sequence=0):
    return (ms - EPOCH) << 22 | dc << 17 | worker << 12 | sequence


def run(*args, data=b"", **options):
    options.setdefault("stdout", subprocess.PIPE)
    done = subprocess.run([CTL, *map(str, args)], stderr=subprocess.PIPE, timeout=300,
                          input=data.encode() if isinstance(data, str) else data, **options)
    done.out = (done.stdout or b"").decode(errors="replace")
    done.err = done.stderr.decode(errors="replace")
    return done


def on_terminal(*args):
    ours, theirs = pty.openpty()
    with subprocess.Popen([CTL, *map(str, args)], stdout=theirs, stderr=theirs):
        os.close(theirs)
        shown = b""
        try:
            while chunk := os.read(ours, 65536):
                shown += chunk
        except OSError:
            pass
    os.close(ours)
    return shown.decode().replace("\r\n", "\n")


def objects(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


class Case(unittest.TestCase):
    def ok(self, *args, **options):
        done = run(*args, **options)
        self.assertEqual((done.returncode, done.err), (0, ""), args)
        return done

    def json(self, *args, status=0, **options):
        done = run(*args, "--json", **options)
        self.assertEqual(done.returncode, status, done.err)
        [value] = objects(done)
        return value

    def refused(self, pattern, *args, status=1, **options):
        """One line on stderr, and nothing on stdout."""
        done = run(*args, **options)
        self.assertEqual((done.returncode, done.out), (status, ""), (args, done.err))
        self.assertRegex(done.err, r"\Asnowflakectl: [^\n]*\n\Z")
        self.assertRegex(done.err, pattern)

    def file(self, data, name="ids"):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        path = Path(folder.name, name)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    def peak_bytes(self, *args, chunks):
        """Through time(1), because a child of ours would count our own memory too."""
        # ASan would keep what was freed.
        asan = os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0"
        with subprocess.Popen(["/usr/bin/time", "-f", "%M", CTL, *args], stdin=subprocess.PIPE,
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
                              env=os.environ | {"ASAN_OPTIONS": asan}) as child:
            for chunk in chunks:
                child.stdin.write(chunk)
            child.stdin.close()
            return int(child.stderr.read().split()[-1]) * 1024
