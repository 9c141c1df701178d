#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""bench_audit.py COUNT: the memory of an audit of COUNT ids, and its CPU time beside sort's."""
import json
import os
import subprocess
import sys
import tempfile

BUILD = os.environ["SNOWFLAKE_BUILD"]
AUDIT = [f"{BUILD}/bin/snowflakectl", "audit", "--layout", "twitter", "--json"]
MAX_BYTES, MAX_RATIO, LINES = 10, 0.15, 5_000_000


def sample(count, encoding, order, output):
    return subprocess.Popen([f"{BUILD}/selftests/ctl/sample_ids", str(count), encoding, order],
                            stdout=output)


def measure(command, **options):
    """The output, peak bytes and seconds of CPU."""
    done = subprocess.run(["/usr/bin/time", "-f", "%M %U %S", *command], capture_output=True,
                          **options)
    kib, user, system = map(float, done.stderr.split()[-3:])
    return done.stdout, kib * 1024, user + system


def memory(count, encoding, order):
    with sample(count, encoding, order, subprocess.PIPE) as source:
        output, peak, seconds = measure([*AUDIT, "--encoding", encoding, "-"], stdin=source.stdout)
    found = json.loads(output)
    assert (found["ids"], found["duplicated_ids"], len(found["slots"])) == (count, 1, 32)
    met = peak / count <= MAX_BYTES
    print(f"  {encoding} {order:8} {peak / 2**20:6.0f} MiB, {peak / count:5.2f} bytes an id, "
          f"{seconds:5.1f} s of CPU  {'ok' if met else 'MISS'}", flush=True)
    return met


def speed():
    """From a file, so the audit also reads it again for the lines of the duplicate."""
    with tempfile.NamedTemporaryFile() as file:
        sample(LINES, "dec", "shuffled", file).wait()
        output, _, ours = measure([*AUDIT, file.name])
        found, _, theirs = measure(["sh", "-c", 'LC_ALL=C sort "$0" | uniq -d', file.name])
    assert [at["id"] for at in json.loads(output)["places"]] == found.decode().split() * 2
    met = ours / theirs <= MAX_RATIO
    print(f"audit of {LINES:,} shuffled lines: {ours:.2f} s of CPU; "
          f"sort | uniq -d: {theirs:.2f} s; "
          f"{ours / theirs:.3f}x, target at most {MAX_RATIO}x  {'ok' if met else 'MISS'}")
    return met


ids = int(sys.argv[1])
print(f"snowflakectl audit of {ids:,} ids; an id is 8 bytes, and the target at most {MAX_BYTES}")
sys.exit(not all([*(memory(ids, encoding, order) for encoding in ("raw", "dec")
                    for order in ("sorted", "shuffled")), speed()]))
