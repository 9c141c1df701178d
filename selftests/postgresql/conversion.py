#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Follows the manual's conversions, statement by statement, while old and new code write."""
import contextlib
import itertools
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg2
import tap
from case import BACKFILL, CREATE, PLAIN, Case, ctl, recipe, use
from waiting import wait_for

sys.path.append(str(tap.ROOT / "userspace/clients/python"))
from snowflake_device import Generator  # noqa: E402

setUpModule = use

# Each line has its order's item, so that a line on the wrong order shows.
TABLES = """
    CREATE TABLE orders (id {} PRIMARY KEY, item text, created_at timestamptz DEFAULT now());
    CREATE TABLE lines (id bigserial PRIMARY KEY, item text,
        order_id bigint NOT NULL REFERENCES orders);
    INSERT INTO orders (item, created_at) SELECT n, now() - (n % 1000 + 1) * interval '1 day'
        FROM generate_series(1, 12000) n;
    INSERT INTO lines (order_id, item) SELECT id, item FROM orders;"""
# A statement ends with a line, outside $$ and BEGIN.
STATEMENT = r"(?ms)^BEGIN;.*?^COMMIT;$|^CREATE FUNCTION.*?\$\$;$|^\S.*?(?:;|\\gexec)$"


class Code:
    """One version of the application. It adds orders with lines, and moves lines of old ones."""
    numbers = itertools.count()

    def __init__(self, case, key, reference, ids=None):
        self.key, self.reference, self.ids = key, reference, ids
        self.link = psycopg2.connect(host=str(case.cluster.folder), port=5432, user="admin",
                                     dbname=case.database)
        self.items, self.stopping = {}, threading.Event()
        self.pool = ThreadPoolExecutor(1)
        self.outcome = self.pool.submit(self.run)

    def run(self):
        key, reference = self.key, self.reference
        with contextlib.closing(self.link):
            while not self.stopping.wait(0.005):
                item = f"item {next(self.numbers)}"
                with self.link, self.link.cursor() as db:
                    value = self.ids.next_id() if self.ids else "DEFAULT"
                    db.execute(f"INSERT INTO orders ({key}, item) VALUES ({value}, %s) "
                               f"RETURNING {key}", [item])
                    order, = db.fetchone()
                    db.execute(f"INSERT INTO lines ({reference}, item) VALUES (%s, %s)",
                               [order, item])
                    db.execute(f"UPDATE lines SET {reference} = %s, item = %s WHERE id = %s",
                               [order, item, next(self.numbers) * 7 % 12000 + 1])
                self.items[str(order)] = item

    def goes_on(self):
        done = len(self.items)
        wait_for("two more orders", lambda: self.outcome.done() or len(self.items) > done + 1)
        if self.outcome.done():
            self.outcome.result()

    def stop(self):
        self.stopping.set()
        self.pool.shutdown()
        self.outcome.result()


class Deployment(Case):
    def setUp(self):
        super().setUp()
        self.running, self.all = [], []
        self.ids = self.enterContext(Generator(device="local", layout="twitter"))

    def deploy(self, *args):
        code = Code(self, *args)
        self.addCleanup(code.stop)
        self.running.append(code)
        self.all.append(code)
        code.goes_on()
        return code

    def retire(self, code):
        code.stop()
        self.running.remove(code)

    def follow(self, text):
        statements = re.findall(STATEMENT, text)
        self.assertEqual("".join("".join(statements).split()), "".join(text.split()))
        for statement in statements:
            if re.match("BEGIN|ALTER|CREATE TRIGGER", statement):
                statement = f"SET lock_timeout = '100ms';\n{statement}"

            def tried():
                done = self.psql(statement)
                self.assertTrue(not done.returncode or "55P03" in done.stderr, done.stderr)
                return not done.returncode

            wait_for(statement, tried)
            for code in self.running:
                code.goes_on()

    def audit_lines(self, *keys):
        for key in keys:
            self.assertEqual(self.sql(f"""SELECT count(*) FROM lines l LEFT JOIN orders o
                ON o.{key} = l.order_{key} WHERE l.item IS DISTINCT FROM o.item"""), "0")

    def audit_orders(self):
        """Each order that any version was told of is there, under the key that it was told."""
        for code in list(self.running):
            self.retire(code)
        for code in self.all:
            rows = self.sql(f"SELECT {code.key}, item FROM orders").splitlines()
            self.assertLessEqual(code.items.items(), dict(row.split("|") for row in rows).items())
        self.assertEqual(int(self.sql("SELECT count(*) FROM orders")),
                         12000 + sum(len(code.items) for code in self.all))


class NewKey(Deployment):
    """migration.md, with no extension."""

    def test_there_and_back(self):
        first, second, switch = (recipe(heading, "migration.md") for heading in (
            "Give the orders ids", "Keep both foreign keys filled", "Switch"))
        self.sql(PLAIN + BACKFILL + TABLES.format("bigserial"))
        old = self.deploy("id", "order_id")
        self.follow(first + second)
        new = self.deploy("sid", "order_sid", self.ids)
        old.goes_on()
        self.audit_lines("id", "sid")

        # Back before the switch, and forwards again.
        self.retire(new)
        old.goes_on()
        self.deploy("sid", "order_sid", self.ids)
        self.retire(old)
        self.follow(switch)
        self.audit_lines("sid")
        self.assertEqual(self.sql("""SELECT pg_get_constraintdef(oid) FROM pg_constraint
                WHERE conrelid = 'orders'::regclass AND contype = 'p';
            SELECT count(*) FROM orders WHERE item NOT LIKE 'item%' AND sid BETWEEN
                snowflake_min_id(created_at) AND snowflake_max_id(created_at)"""),
                         "PRIMARY KEY (sid)\n12000")
        self.assertIn("23502", self.error("INSERT INTO orders (item) VALUES ('no id')"))

        self.follow("ALTER TABLE orders " + re.search("ALTER sid SET DEFAULT.*\n", first)[0])
        keys = {"order_id": "order_sid", "SELECT id": "SELECT sid", "id =": "sid =",
                "orders (id)": "orders (sid)"}
        keys |= {value: key for key, value in keys.items()}
        self.follow(re.sub("|".join(map(re.escape, keys)), lambda found: keys[found[0]], second))
        self.deploy("id", "order_id")
        self.audit_lines("id", "sid")
        self.audit_orders()


class SameKey(Deployment):
    """postgresql.md, where the old rows keep their keys."""

    def setUp(self):
        super().setUp()
        ctl("set", "--dc", 1, "--worker", 4)

    def test_bigserial_and_back(self):
        self.sql(CREATE + TABLES.format("bigserial"))
        code = self.deploy("id", "order_id")
        step = recipe("Keeping the old keys")
        self.follow(step)
        self.assertEqual(int([*code.items][-1]) >> 12 & 1023, 1 << 5 | 4)
        self.follow(step.replace("snowflake_id()", "nextval('orders_id_seq')"))
        self.assertLess(int([*code.items][-1]), 1 << 32)
        self.audit_lines("id")
        self.audit_orders()

    def test_an_identity_column(self):
        self.sql(CREATE + "CREATE TABLE orders (id bigint GENERATED ALWAYS AS IDENTITY);" + recipe(
            "Keeping the old keys").replace("ALTER id", "ALTER id DROP IDENTITY, ALTER id"))
        self.assertEqual(self.sql("INSERT INTO orders DEFAULT VALUES RETURNING id > 2 ^ 60"), "t")


if __name__ == "__main__":
    tap.main()
