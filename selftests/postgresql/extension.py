#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The extension, and the plain SQL file that decodes."""
import json
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import tap
from case import CREATE, CUSTOM, PLAIN, TWITTER, Case, ctl, recipe, restart, use
from cluster import OLD_EXAMPLE

setUpModule = use


class Decoding(Case):
    def check_decoding(self, layout):
        widths, epoch = layout.split("@")
        time_bits, dc_bits, worker_bits, seq_bits = map(int, widths.split(","))
        shift = dc_bits + worker_bits + seq_bits
        top = (1 << time_bits + shift) - 1
        ids = [0, top, *(random.Random(i).randrange(top) for i in range(300))]
        rows = self.sql(f"""SELECT snowflake_time(id), snowflake_dc(id), snowflake_worker(id),
            snowflake_min_id(snowflake_time(id) + '999 us'), snowflake_max_id(snowflake_time(id))
            FROM unnest(ARRAY{ids}::bigint[]) id""").splitlines()
        for number, row in zip(ids, rows, strict=True):
            made, *numbers = row.split("|")
            self.assertEqual(datetime.fromisoformat(made), datetime.fromtimestamp(0, timezone.utc)
                             + timedelta(milliseconds=(number >> shift) + int(epoch)))
            self.assertEqual([*map(int, numbers)], [
                (number >> worker_bits + seq_bits) % (1 << dc_bits),
                (number >> seq_bits) % (1 << worker_bits),
                number >> shift << shift, number | (1 << shift) - 1])

    def check_index_use(self):
        self.sql("""CREATE TABLE orders (id bigint PRIMARY KEY, item text);
            INSERT INTO orders SELECT snowflake_min_id(now() - n * interval '1 min' + '30 s')
                FROM generate_series(1, 20000) n;
            ANALYZE orders""")
        query = recipe("Selecting by time")
        self.assertIn(len(self.sql(query).splitlines()), (59, 60))
        plan = json.loads(self.sql(f"EXPLAIN (FORMAT json) {query}"))[0]["Plan"]
        self.assertEqual(plan["Index Name"], "orders_pkey")
        self.assertNotIn("Filter", plan)


class Extension(Decoding):
    def setUp(self):
        super().setUp()
        ctl("set", "--dc", 1, "--worker", 4)

    def test_the_first_example(self):
        row = self.sql(recipe("Install")).split("|")
        self.assertEqual(int(row[0]) >> 12 & 1023, 1 << 5 | 4)
        self.assertEqual(row[2:], ["1", "4"])

    def test_ids_increase_within_a_session_and_differ_between_sessions(self):
        self.sql(CREATE + "CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_id(), n int)")
        insert = "INSERT INTO t (n) SELECT generate_series(1, 20000) RETURNING id"
        many = "INSERT INTO t SELECT snowflake_ids(20000) RETURNING id"
        with ThreadPoolExecutor() as pool:
            for said in pool.map(self.sql, [insert, insert, many, many]):
                ids = [*map(int, said.split())]
                self.assertEqual(len(ids), 20000)
                self.assertEqual(ids, sorted(ids))

    def test_ids_increase_when_calls_take_turns(self):
        self.sql(CREATE)
        cursors = "".join(f"DECLARE {name} CURSOR FOR SELECT snowflake_ids(9999);" for name in "ab")
        calls = ["FETCH a;", "FETCH 300 a;", "FETCH 5 b;", "SELECT snowflake_id();",
                 "SELECT * FROM snowflake_ids(3);"]
        before = json.loads(ctl("stats", "--json"))["ids_issued"]
        said = self.sql(f"BEGIN; {cursors} {''.join(random.Random(1).choices(calls, k=60))}"
                        "SELECT snowflake_ids(1000), snowflake_id()")
        ids = [*map(int, re.split(r"[|\n]", said))]
        self.assertEqual(ids, sorted(set(ids)))
        self.assertLess(json.loads(ctl("stats", "--json"))["ids_issued"] - before, 2 * len(ids))

    def test_counts(self):
        self.sql(CREATE)
        before = json.loads(ctl("stats", "--json"))["ids_issued"]
        for count in 0, 1, 256, 257:
            self.assertEqual(self.sql(f"SELECT count(*) FROM snowflake_ids({count})"), str(count))
        self.assertEqual(json.loads(ctl("stats", "--json"))["ids_issued"] - before, 514)
        self.assertEqual(self.sql("SELECT count(*) FROM snowflake_ids(NULL)"), "0")
        self.assertIn("22023", self.error("SELECT snowflake_ids(-1)"))

    def test_a_backend_opens_once_and_recovers_from_a_refusal(self):
        self.sql(CREATE)
        ask = self.session()
        self.assertRegex(ask("SELECT snowflake_id();"), r"^\d{19}\n$")
        ctl("revoke")
        self.assertIn("55000: no id: unconfigured\n", self.error("SELECT snowflake_ids(5)"))
        self.assertIn("no id: unconfigured", ask("SELECT snowflake_id();"))
        ctl("set", "--dc", 1, "--worker", 5)
        (self.cluster.folder / "ids").chmod(0)
        self.addCleanup((self.cluster.folder / "ids").chmod, 0o666)
        self.assertEqual(ask("SELECT snowflake_worker(snowflake_id());"), "5\n")
        self.assertRegex(self.error("SELECT snowflake_id()"),
                         "55000: no id: unavailable\nDETAIL:  cannot open shm:.*denied")

    def test_a_wait_can_be_cancelled(self):
        self.addCleanup(restart)
        self.sql(CREATE)
        ctl("set", "--dc", 1, "--worker", 4, "--not-before", time.time_ns() // 10**6 + 59000)
        self.assertIn("57014", self.error("SET statement_timeout = 200; SELECT snowflake_id()"))

    def test_decoding_and_bounds(self):
        self.sql(CREATE)
        self.check_decoding(TWITTER)
        self.assertEqual(self.sql("""SELECT snowflake_time(-1), snowflake_dc(-1),
            snowflake_worker(NULL), snowflake_min_id(NULL), snowflake_max_id(NULL)"""), "||||")
        self.assertEqual(self.sql("""SELECT snowflake_min_id(t), snowflake_max_id(t)
            FROM unnest('{-infinity,2000-01-01,2100-01-01,infinity}'::timestamptz[]) t""").split(),
                         ["0|-1"] * 2 + [f"{2**63 - 1}|{2**63 - 1}"] * 2)

    def test_a_time_range_uses_the_primary_key(self):
        self.sql(CREATE)
        self.check_index_use()

    def test_a_generated_column_and_an_index_survive_a_dump(self):
        self.sql(recipe("Install") + recipe("Functions")
                 + "CREATE INDEX ON orders (snowflake_worker(id))")
        before = self.sql("SELECT * FROM orders")
        self.dump_and_restore()
        self.assertEqual(self.sql("SELECT * FROM orders"), before)
        self.assertEqual(self.sql("INSERT INTO orders (item) VALUES ('jam') "
                                  "RETURNING made = snowflake_time(id)"), "t")

    def test_it_takes_over_the_old_example_also_in_a_dump(self):
        self.sql(OLD_EXAMPLE.read_text() + "CREATE VIEW fresh AS SELECT snowflake_id();")
        self.sql(recipe("From the function that read the text device"))
        for _ in range(2):
            self.assertEqual(self.sql("""INSERT INTO orders (item) VALUES ('tea')
                RETURNING snowflake_worker(id); SELECT count(*) FROM fresh;
                SELECT prosecdef, proconfig FROM pg_proc WHERE proname = 'snowflake_id'"""),
                             "4\n1\nf|")
            self.dump_and_restore()

    def test_it_leaves_another_function_of_that_name_alone(self):
        self.sql("CREATE FUNCTION snowflake_id() RETURNS bigint RETURN 7")
        self.assertIn("snowflake_id(), of another origin", self.error(CREATE))
        self.assertEqual(self.sql("""CREATE SCHEMA "My ids";
            CREATE EXTENSION snowflake_id SCHEMA "My ids";
            SELECT snowflake_id(), "My ids".snowflake_worker("My ids".snowflake_id())"""), "7|4")

    def test_it_takes_over_the_plain_file_with_its_layout(self):
        self.sql("CREATE ROLE owner; GRANT ALL ON SCHEMA public TO owner; SET ROLE owner;"
                 + PLAIN.replace(TWITTER, CUSTOM, 1))
        self.assertIn("does not belong to a superuser", self.error(CREATE))
        self.sql("REASSIGN OWNED BY owner TO admin;" + CREATE)
        self.check_decoding(CUSTOM)

        error = self.error("SELECT snowflake_id()")
        self.assertIn(f"55000: no id: the host has the layout {TWITTER}, and the database {CUSTOM}",
                      error)
        self.sql(re.search("run: (.*)", error)[1])
        self.assertEqual(self.sql("SELECT snowflake_worker(snowflake_id())"), "4")


class NoSource(Decoding):
    def test_an_assumed_layout_is_warned_of(self):
        restart()
        self.assertIn("assuming Twitter's layout", self.psql(CREATE).stderr)
        self.check_decoding(TWITTER)
        self.assertIn("55000: no id: unavailable", self.error("SELECT snowflake_id()"))

    def test_the_database_keeps_the_layout_of_the_variable(self):
        restart(SNOWFLAKE_LAYOUT="41,4,8@2020-01-01")
        self.assertEqual(self.psql(CREATE).stderr, "")
        restart()
        self.check_decoding(CUSTOM)
        ctl("set", "--worker", 9, layout=CUSTOM)
        self.assertEqual(self.sql("SELECT snowflake_worker(snowflake_id())"), "9")

    def test_a_layout_that_no_source_can_have(self):
        for layout in "sonyflake", "seata", "discord", "nonsense":
            restart(SNOWFLAKE_LAYOUT=layout)
            self.assertRegex(self.error(CREATE), "22023: .*(SNOWFLAKE_LAYOUT|is not a layout)")


class PlainFile(Decoding):
    def test_it_needs_no_privilege_makes_no_table_and_can_run_again(self):
        self.sql("CREATE ROLE app; GRANT ALL ON SCHEMA public TO app; SET ROLE app;" + PLAIN * 2)
        self.assertEqual(self.sql(
            "SELECT count(*) FROM pg_class WHERE relnamespace = 'public'::regnamespace"), "0")
        self.dump_and_restore()
        self.check_decoding(TWITTER)
        self.check_index_use()

    def test_another_layout_as_an_editor_saves_it(self):
        self.sql(PLAIN.replace(TWITTER, "41, 0, 4, 8 @ 1577836800000", 1).replace("\n", "\r\n"))
        self.check_decoding(CUSTOM)
        self.assertEqual(self.sql(f"SELECT snowflake_time({1 << 53})"), "")

    def test_a_bad_layout_is_refused_and_changes_nothing(self):
        self.sql(PLAIN)
        for layout in "41,10,12@0", "41,5,5,12@2020-01-01", "42,5,5,12@0", "discord":
            self.assertIn("is not a layout", self.error(PLAIN.replace(TWITTER, layout, 1)))
            self.assertEqual(self.sql("SELECT snowflake_layout()"), TWITTER)


if __name__ == "__main__":
    tap.main()
