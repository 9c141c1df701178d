#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The upgrade from the extension's first version, and the layout's way through a dump."""
import hashlib

import tap
from case import CREATE, CUSTOM, TWITTER, Case, ctl, recipe, restart, use

setUpModule = use

FIRST_SCRIPT_SHA256 = "3baaa7350abd4f5fa4af3f0d8659438d3d199dc0d800e9f19c13b24954ee2e9a"
# It sorts before the extension's table, and so is restored before it.
ROWS = """
    CREATE TABLE bills (id bigint PRIMARY KEY DEFAULT snowflake_id()
        CHECK (snowflake_time(id) > '2025-01-01'),
        made timestamptz GENERATED ALWAYS AS (snowflake_time(id)) STORED);
    CREATE INDEX ON bills (snowflake_worker(id));
    INSERT INTO bills SELECT snowflake_ids(3);"""
STATE = "SELECT snowflake_layout(), id, made, snowflake_time(id) FROM bills ORDER BY id"
SET_LAYOUT = ("CREATE OR REPLACE FUNCTION snowflake_layout() RETURNS text "
              "IMMUTABLE PARALLEL SAFE RETURN '{}';")


class Dumps(Case):
    def setUp(self):
        super().setUp()
        self.source(CUSTOM)
        self.archive = self.cluster.folder / "archive"

    def source(self, layout):
        """New sessions see it."""
        (self.cluster.folder / "ids").unlink(missing_ok=True)
        if layout:
            ctl("set", "--dc", 0, "--worker", 9, layout=layout)

    def restore(self, *options):
        return self.cluster.client("pg_restore", self.database, *options, self.archive)

    def check_travels(self, *options):
        before = self.sql(STATE)
        self.dump("-Fc", "-f", self.archive)
        self.source(None)
        self.database = self.new_database()
        done = self.restore(*options)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(self.sql(STATE), before)
        self.assertIn(CUSTOM, before)

    def test_the_released_script_is_unchanged(self):
        script, = self.cluster.folder.glob("**/extension/snowflake_id--1.sql")
        self.assertEqual(hashlib.sha256(script.read_bytes()).hexdigest(), FIRST_SCRIPT_SHA256)

    def test_an_upgrade_keeps_all_and_makes_the_layout_travel(self):
        self.sql("CREATE EXTENSION snowflake_id VERSION '1';" + ROWS)
        before = self.sql(STATE)
        self.source(None)
        self.sql(recipe("Upgrades and dumps"))
        self.assertEqual(self.sql("SELECT extversion FROM pg_extension "
                                  "WHERE extname = 'snowflake_id'"), "2")
        self.assertEqual(self.sql(STATE), before)
        self.check_travels()

    def test_a_dump_of_the_first_version_takes_the_layout_of_the_host(self):
        self.sql("CREATE EXTENSION snowflake_id VERSION '1';" + ROWS)
        before = self.sql(STATE)
        self.dump_and_restore()
        self.assertEqual(self.sql(STATE), before)
        self.check_travels()

    def test_each_way_to_restore_on_a_server_with_no_source(self):
        self.sql(CREATE + ROWS)
        for options in [], ["-j3"], ["-1", "--no-owner", "--no-acl"], ["--clean", "--if-exists"]:
            self.check_travels(*options)
        before = self.sql(STATE)
        for options in [], ["--inserts"]:
            dump = self.dump(*options)
            self.database = self.new_database()
            self.sql(CREATE + dump)
            self.assertEqual(self.sql(STATE), before)
        self.assertEqual(self.restore("--clean").returncode, 0)
        self.assertEqual(self.sql(STATE + "; TABLE snowflake_dumped_layout"), f"{before}\n{CUSTOM}")

    def test_the_schema_alone_by_a_plain_role_from_a_moved_extension(self):
        self.sql(CREATE + """CREATE SCHEMA "My ids"; CREATE ROLE reader;
            ALTER EXTENSION snowflake_id SET SCHEMA "My ids";
            GRANT ALL ON SCHEMA "My ids" TO reader; COMMENT ON EXTENSION snowflake_id IS 'ours'""")
        dumps = [self.dump("--role=reader", *options)
                 for options in ([], ["--schema-only"], ["--no-comments"])]
        self.source(None)
        for dump in dumps:
            self.database = self.new_database()
            self.sql(dump)
            self.assertEqual(self.sql("""SET ROLE reader;
                CREATE FUNCTION "My ids".one() RETURNS int RETURN 1;
                COMMENT ON FUNCTION "My ids".one IS 'one'; SELECT "My ids".snowflake_layout()"""),
                             CUSTOM)

    def test_a_layout_that_was_changed_travels(self):
        self.source(TWITTER)
        self.sql(CREATE + SET_LAYOUT.format("a slip")
                 + SET_LAYOUT.format(CUSTOM.replace(",", ", ")))
        self.dump_and_restore()
        self.assertEqual(self.sql("SELECT snowflake_layout()"), CUSTOM)

    def test_a_source_with_another_layout_is_refused(self):
        self.sql(CREATE + ROWS)
        before, dump = self.sql(STATE), self.dump()
        self.source(TWITTER)
        self.database = self.new_database()
        self.sql(CREATE)
        earlier_session = self.session()
        self.assertRegex(earlier_session("SELECT snowflake_id();"), r"^\d+\n$")
        self.sql(dump)
        self.assertEqual(self.sql(STATE), before)
        refusal = f"no id: the host has the layout {TWITTER}, and the database {CUSTOM}"
        self.assertIn(refusal, self.error("INSERT INTO bills DEFAULT VALUES"))
        self.assertIn(refusal, earlier_session("INSERT INTO bills DEFAULT VALUES;"))

    def test_a_restore_fails_if_the_layout_comes_too_late(self):
        self.sql(CREATE + ROWS)
        self.dump("-Fc", "-f", self.archive)
        self.source(TWITTER)
        for tables, options in ("", "--no-comments"), (CREATE + ROWS, "--data-only"), (
                CREATE + ROWS.replace("bills", "others"), "--schema-only"):
            self.database = self.new_database()
            self.sql(tables)
            done = self.restore(options)
            self.assertIn(f"the dump has the layout {CUSTOM}, and the database {TWITTER}",
                          done.stderr)
            self.assertEqual((done.returncode, self.sql("SELECT snowflake_layout()")), (1, TWITTER))

    def test_dropping_it_leaves_nothing(self):
        restart()
        self.assertEqual(self.sql(CREATE + """DROP EXTENSION snowflake_id;
            SELECT proname FROM pg_proc WHERE proname LIKE 'snowflake%'
            UNION SELECT relname FROM pg_class WHERE relname LIKE 'snowflake%'
            UNION SELECT evtname FROM pg_event_trigger"""), "")


if __name__ == "__main__":
    tap.main()
