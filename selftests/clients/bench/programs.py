#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Each language's timing program. Run by itself, this fetches their peers.

A program reads lines of "KIND SAMPLES CALLS PAUSE_MS". KIND is "peer", "uuid7" or "ours", the
package's default generator. For each sample it sleeps, and then times that many calls. It answers
with a line of the samples' nanoseconds, less those of timing no call.
"""
import contextlib
import subprocess
import sys

import fetched
from drivers import ENV, STAGE

PEERS = {"Python": "snowflake-id", "Go": "a stand-in", "Node": "@sapphire/snowflake",
         "Java": "a stand-in"}


def chosen(words):
    return [language for language in PEERS if language in words] or list(PEERS)


def command(language):
    """Python has had UUIDv7 since 3.14, and Node has loaded ES modules by require since 22."""
    if language == "Python":
        return [fetched.conda("python=3.14", "snowflake-id") / "bin/python", "-B", "bench.py"]
    if language == "Node":
        return ["env", f"NODE_PATH={fetched.npm('selftests/clients/node')}/node_modules",
                fetched.conda("nodejs=24") / "bin/node", "bench.js"]
    return {"Go": ["./bench"], "Java": ["java", "-cp", ".:snowflake-device.jar", "Bench"]}[language]


@contextlib.contextmanager
def program(language, **env):
    with subprocess.Popen(command(language), cwd=STAGE, env={**ENV, **env}, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield process


def sample(process, kind, samples, calls, pause_ms=0):
    """The nanoseconds of one call, in each sample."""
    print(kind, samples, calls, pause_ms, file=process.stdin, flush=True)
    times = process.stdout.readline().split()
    assert len(times) == samples, f"{process.args} ended"
    return [int(each) / calls for each in times]


if __name__ == "__main__":
    for each in chosen(sys.argv):
        command(each)
