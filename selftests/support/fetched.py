# SPDX-License-Identifier: MIT
"""Folders of the download cache. A test that asks for one that cannot be had is skipped."""
import functools
import subprocess
import unittest
from pathlib import Path

import tap

UNAVAILABLE = 77


@functools.cache
def _folder(script, *args):
    done = subprocess.run([tap.ROOT / "scripts" / script, *args], text=True, capture_output=True)
    if done.returncode == UNAVAILABLE:
        raise unittest.SkipTest(f"optional: {done.stderr.strip()}")
    assert done.returncode == 0, done.stderr
    return Path(done.stdout.strip())


def conda(*specs):
    """An environment with these packages of conda-forge."""
    return _folder("conda", *specs)


def released(commit):
    """The tree of a released commit, with build/bin and build/lib."""
    return _folder("released", commit)


def npm(folder):
    """A folder whose node_modules has what the lock file in this folder of the tree names."""
    return _folder("npm", tap.ROOT / folder)
