# SPDX-License-Identifier: MIT
"""load.py WAY...: an application that takes ids in each way, and keeps them in /mnt/load/WAY.ids.

Each failure is a line of WAY.failed.
"""
import json
import os
import sys
import threading
import time
import urllib.request

from snowflake_device import Generator

SERVICE = "http://ids.snowflake-service:7669"
COUNT = 100


def request_once(count):
    """With no second attempt, as from a caller that has no language package."""
    with open(os.environ["SNOWFLAKE_TOKEN_FILE"]) as file:
        headers = {"Authorization": f"Bearer {file.readline().strip()}"}
    request = urllib.request.Request(f"{SERVICE}/internal/ids", b'{"count": %d}' % count, headers)
    with urllib.request.urlopen(request, timeout=60) as answer:
        return json.load(answer)["ids"]


def run(way):
    source = {"loan": f"loan+{SERVICE}", "http": SERVICE, "device": "/dev/snowflake"}.get(way)
    take = Generator(device=source, timeout_ms=60_000).take if source else request_once
    while True:
        try:
            suffix, text = "ids", "".join(f"{id_}\n" for id_ in take(COUNT))
        except Exception as error:
            suffix, text = "failed", f"{time.strftime('%T')} {error!r}\n"
        with open(f"/mnt/load/{way}.{suffix}", "ab", buffering=0) as file:
            file.write(text.encode())
        time.sleep(1)


for each in sys.argv[1:]:
    threading.Thread(target=run, args=[each]).start()
