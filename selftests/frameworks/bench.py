#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Gives old rows ids on PostgreSQL, in plain SQL and with Django. The time must be linear."""
import sys
import time
import types

import django
import tap
from django.conf import settings
from django.db import connection, migrations, models
from package import WHEEL

sys.path += [str(WHEEL), str(tap.ROOT / "selftests/postgresql")]
from case import BACKFILL, PLAIN  # noqa: E402
from cluster import Cluster  # noqa: E402
from snowflake_device import testing  # noqa: E402
from snowflake_device.django import BackfillIds, SnowflakeField  # noqa: E402

SIZES = 100_000, 1_000_000
TARGET = 2
TIMES = {"spread over a year": "(n::bigint * 7919 % 31536000) * interval '1 s'",
         "all of one time": "interval '0'"}


def with_sql(db):
    db.execute("CALL snowflake_backfill('shop_order', 'sid', 'made', 31, 30)")


def with_django(db):
    state = migrations.state.ProjectState()
    migrations.CreateModel("Order", [
        ("id", models.BigAutoField(primary_key=True)), ("made", models.DateTimeField()),
        ("sid", SnowflakeField(primary_key=False, unique=True, null=True))
    ]).state_forwards("shop", state)
    with testing.fake():
        BackfillIds("order", "sid", "made", 31, 30).database_forwards(
            "shop", types.SimpleNamespace(connection=connection), state, state)


def seconds(db, fill, age, rows):
    db.execute(f"""DROP TABLE IF EXISTS shop_order;
        CREATE TABLE shop_order (id bigint PRIMARY KEY, sid bigint UNIQUE, made timestamptz);
        INSERT INTO shop_order SELECT n, NULL, now() - {age} FROM generate_series(1, {rows}) n;
        ANALYZE shop_order""")
    start = time.monotonic()
    fill(db)
    took = time.monotonic() - start
    db.execute("SELECT count(*) FROM shop_order WHERE sid >> 12 & 1023 = 1022")
    assert db.fetchone() == (rows,)
    return took


def main(cluster):
    cluster.start(buffers="128MB")
    settings.configure(USE_TZ=True, DATABASES={"default": {
        "ENGINE": "django.db.backends.postgresql", "NAME": "postgres", "USER": "admin",
        "HOST": str(cluster.folder), "PORT": 5432}})
    django.setup()
    db = connection.cursor()
    db.execute(PLAIN + BACKFILL)
    print(f"\nOld rows: {SIZES[1]:,} of them, and the cost of one against that in {SIZES[0]:,}")
    missed = False
    for name, fill in ("SQL", with_sql), ("Django", with_django):
        for kind, age in TIMES.items():
            few, many = (seconds(db, fill, age, rows) for rows in SIZES)
            ratio = many / few * SIZES[0] / SIZES[1]
            missed |= ratio > TARGET
            print(f"  {name + ', ' + kind:32} {many:6.1f} s {ratio:6.2f} x  at most {TARGET}:",
                  "MISSED" if ratio > TARGET else "ok", flush=True)
    return missed


with Cluster() as server:
    sys.exit(main(server))
