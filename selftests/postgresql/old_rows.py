#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""snowflake_backfill.sql, as a role with no privilege on a database with no extension."""
import tap
from case import BACKFILL, CUSTOM, PLAIN, TWITTER, Case, recipe, use

setUpModule = use

NOON = "timestamptz '2024-05-01 12:00Z'"
NOON_MS = 1714564800000
CALL = "CALL snowflake_backfill('orders', 'sid', 'created_at', 0, 15, batch_size => 100);"


class OldRows(Case):
    set_role = ""

    def start(self, layout=CUSTOM):
        """With 256 ids in a millisecond."""
        role = f"{self.database}_owner"
        self.sql(f"CREATE ROLE {role}; GRANT ALL ON SCHEMA public TO {role}")
        self.set_role = f"SET ROLE {role};"
        self.sql(PLAIN.replace(TWITTER, layout, 1) + BACKFILL * 2 + """CREATE TABLE orders
            (id bigserial PRIMARY KEY, sid bigint UNIQUE, created_at timestamptz)""")

    def psql(self, text, database=None):
        return super().psql(self.set_role + text, database)

    def add(self, *rows):
        """Each is the milliseconds after noon, and a number of rows."""
        self.sql("".join(f"INSERT INTO orders (created_at) SELECT {NOON} + '{ms} ms' "
                         f"FROM generate_series(1, {count});" for ms, count in rows))

    def places(self):
        """Each row's millisecond after noon and sequence, once its slot has been checked."""
        ids = [*map(int, self.sql("SELECT sid FROM orders ORDER BY created_at, id").split())]
        self.assertEqual({id >> 8 & 15 for id in ids}, {15})
        return [((id >> 12) + 1577836800000 - NOON_MS, id & 255) for id in ids]

    def test_the_example(self):
        self.start(TWITTER)
        self.sql("INSERT INTO orders (created_at) SELECT now() - n * interval '25 hours 1 us' "
                 "FROM generate_series(1, 999) n;" + recipe("Old rows"))
        self.assertEqual(self.sql("""SELECT snowflake_dc(sid), snowflake_worker(sid), count(*)
            FROM orders WHERE snowflake_time(sid) = date_trunc('milliseconds', created_at)
            GROUP BY 1, 2"""), "31|30|999")

    def test_rows_of_one_time_go_on_in_the_next_millisecond_of_the_slot(self):
        self.start()
        self.add((9, 1), (1, 2), (0, 600))
        self.sql(CALL)
        self.assertEqual(self.places(), [divmod(n, 256) for n in range(602)] + [(9, 0)])

    def test_a_run_that_was_cut_off_resumes_with_the_same_result(self):
        self.start()
        self.add((0, 700), (1, 5), (7, 300))
        self.sql("ALTER TABLE orders ADD CONSTRAINT cut CHECK (sid IS NULL OR id <> 650)")
        self.assertIn("cut", self.error(CALL))
        self.assertEqual(self.sql("SELECT count(sid) FROM orders"), "600")
        self.sql("ALTER TABLE orders DROP CONSTRAINT cut;" + CALL * 2)
        self.assertEqual(self.places(), [divmod(n, 256) for n in range(705)]
                         + [divmod(7 * 256 + n, 256) for n in range(300)])

    def test_late_rows_and_issued_ids(self):
        self.start()
        self.add((0, 2), (5, 256), (50, 1))
        self.sql(CALL)
        issued = self.sql(f"""INSERT INTO orders (sid, created_at) VALUES
            (snowflake_slot_id({NOON} + '6 ms', 0, 15, 0), {NOON} + '6 ms') RETURNING sid""")
        self.add((0, 1), (3, 1), (5, 1))
        self.sql(CALL)
        self.assertEqual(self.places(), [(0, 0), (0, 1), (0, 2), (3, 0),
                                         *((5, n) for n in range(256)), (6, 1), (6, 0), (50, 0)])
        self.assertEqual(self.sql("SELECT sid FROM orders WHERE id = 260"), issued)

    def test_old_keys_are_replaced_only_on_request(self):
        self.start()
        self.add((0, 150), (2, 1))
        self.sql("""CREATE TABLE lines (id bigint REFERENCES orders ON UPDATE CASCADE);
            UPDATE orders SET sid = id; INSERT INTO lines VALUES (151);"""
                 + CALL.replace("sid", "id"))
        self.assertEqual(self.sql("SELECT max(id) FROM orders"), "151")
        self.sql(CALL.replace("sid", "id").replace("15,", "15, replace_below => 1000,") * 2)
        self.assertEqual(self.sql("""SELECT count(*) FROM orders
                WHERE id = snowflake_slot_id(created_at, 0, 15, (sid - 1) % 150);
            SELECT sid FROM orders JOIN lines USING (id)"""), "151\n151")

    def test_awkward_names_and_a_key_of_two_columns(self):
        self.start()
        self.assertEqual(self.sql("""CREATE TABLE "Old %s rows" (n text, made uuid, "My id" bigint
                UNIQUE, "key 100%" date, PRIMARY KEY (made, n));
            INSERT INTO "Old %s rows" SELECT n % 2, md5((n / 2)::text)::uuid, NULL, '2024-05-01'
                FROM generate_series(1, 9) n;
            SET timezone = 'Asia/Tokyo';
            CALL snowflake_backfill('"Old %s rows"', 'My id', 'key 100%', 0, 15);
            SELECT snowflake_time("My id"), count(*) FROM "Old %s rows" GROUP BY 1"""),
                         "2024-05-01 00:00:00+09|9")

    def test_what_is_refused_changes_no_row(self):
        self.start()
        self.add((0, 250))
        for time, said in [("'2019-12-31 23:59:59.9995Z'", "before the epoch of the ids, 2020"),
                           ("'-infinity'", "before the epoch"), ("'infinity'", "after the last"),
                           ("'2090-01-01'", "after the last"), ("NULL", "is NULL in 1 rows")]:
            self.assertIn(said, self.error(
                f"UPDATE orders SET created_at = {time} WHERE id = 250; {CALL}"))
        self.sql("DELETE FROM orders WHERE id = 250")
        for old, new, said in [("0, 15", "0, 16", "has no dc 0 worker 16"),
                               ("0, 15", "1, 15", "has no dc 1"), ("0, 15", "0, -1", "has no dc"),
                               ("0, 15", "0, NULL", "give a dc"), ("100", "0", "batch_size"),
                               ("'sid'", "'created_at'", "no bigint column created_at with"),
                               ("created_at", "born", "t.born does not exist"),
                               ("CALL", "BEGIN; CALL", "invalid transaction termination")]:
            self.assertIn(said, self.error(CALL.replace(old, new)))
        self.assertIn("no primary key", self.error(
            "ALTER TABLE orders DROP CONSTRAINT orders_pkey;" + CALL))
        self.assertEqual(self.sql("SELECT count(sid) FROM orders"), "0")

    def test_the_table_is_scanned_once_however_many_batches(self):
        self.start()
        self.add((0, 3000))
        scans = "SELECT seq_scan FROM pg_stat_user_tables WHERE relname = 'orders';"
        flush = "RESET ROLE; SELECT FROM pg_stat_force_next_flush();"
        before, after = self.sql(f"ANALYZE orders; {flush} {scans} {CALL} {flush} {scans}").split()
        self.assertLessEqual(int(after) - int(before), 3)


if __name__ == "__main__":
    tap.main()
