#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Inserting rows with snowflake_id() and with bigserial, in a guest that counts instructions."""
import re
import subprocess
import sys

from cluster import Cluster

ROWS = 100_000
TARGET = 1.0
KEYS = {"bigserial": "bigserial", "snowflake_id()": "bigint DEFAULT snowflake_id()"}


def measure(key):
    """The first row is not timed: it loads the extension and fills the caches."""
    return [f"CREATE TABLE orders (id {key} PRIMARY KEY, item text NOT NULL);",
            "INSERT INTO orders (item) VALUES ('first');", "CHECKPOINT;",
            f"""DO $$ DECLARE start timestamptz := clock_timestamp(); BEGIN
                INSERT INTO orders (item) SELECT 'item ' || n FROM generate_series(1, {ROWS}) n;
                RAISE WARNING 'took %', extract(epoch FROM clock_timestamp() - start);
            END $$;"""]


def cost(key):
    with Cluster() as cluster:
        log = cluster.alone("CREATE EXTENSION snowflake_id;", *measure(key)).stderr
    assert "ERROR" not in log, log
    return float(re.search(r"took ([\d.]+)", log)[1]) * 1e9 / ROWS


subprocess.run(["insmod", "/snowflake.ko", "dc=1", "worker=4"], check=True)
print(f"\nPostgreSQL: a row of an INSERT of {ROWS:,}, with its primary key")
costs = {name: cost(key) for name, key in KEYS.items()}
for name, each in costs.items():
    print(f"  {name:52} {each:10.2f} instructions")
ratio = costs["snowflake_id()"] / costs["bigserial"]
print(f"  {'against bigserial':52} {ratio:10.2f} {'x':13} at most {TARGET:g}:",
      "ok" if ratio <= TARGET else "MISSED")
sys.exit(ratio > TARGET)
