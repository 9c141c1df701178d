#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The conformance suite on PostgreSQL, and its rules for durability."""
import functools
import subprocess
from pathlib import Path

import fetched
import servers
import tap
from client import HASTY_MS, Record, held
from conformance import KEY, SLOT, SharedStore, StoreCase
from proxy import Proxy
from servers import LOOPBACK, PASSWORD, quote
from waiting import wait_for


class PostgreSQL(SharedStore, StoreCase):
    @classmethod
    def setUpClass(cls):
        cls.server = cls.enterClassContext(servers.PostgreSQL())

    def with_settings(self, *settings):
        return self.connect(self.url + "".join(quote(f" -c{each}") for each in settings))

    def configure(self, setting, value):
        self.addCleanup(self.server.configure, setting, self.server.sql(f"SHOW {setting}"))
        self.server.configure(setting, value)

    def waiting_for(self, event):
        return self.server.sql(f"SELECT pid FROM pg_stat_activity WHERE wait_event = '{event}'")

    def test_the_oldest_libpq_and_the_last_without_sslpassword(self):
        for major in 10, 12:
            library = fetched.conda(f"libpq={major}") / "lib/libpq.so.5"
            old = self.connect(self.server.url(self.server.new_store()),
                               variables={"LD_PRELOAD": str(library),
                                          "ASAN_OPTIONS": "verify_asan_link_order=0"})
            self.assertIn(f"libpq.so.5.{major}", Path(f"/proc/{old.process.pid}/maps").read_text())
            self.expect(old.init())
            self.expect(old.swap(SLOT, old.get(SLOT).version, held(), over=Record()))

    def test_synchronous_commit_is_raised_and_never_lowered(self):
        version = self.ready()
        self.server.sql(f"""
            SET search_path = {self.store};
            CREATE TABLE seen (setting text);
            CREATE FUNCTION note() RETURNS trigger SECURITY DEFINER LANGUAGE plpgsql AS $$ BEGIN
                INSERT INTO seen VALUES (current_setting('synchronous_commit')); RETURN NULL;
            END $$;
            CREATE CONSTRAINT TRIGGER at_commit AFTER UPDATE ON snowflake_store
                INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note()""")
        for setting in "off", "local", "remote_write", "remote_apply":
            client = self.with_settings(f"synchronous_commit={setting}")
            version = self.expect(client.swap(SLOT, version, held())).version
        self.assertEqual(self.server.sql(f"SELECT * FROM {self.store}.seen").split(),
                         ["on", "on", "on", "remote_apply"])

    def test_a_commit_that_no_standby_confirmed_is_an_unknown_outcome(self):
        version = self.ready()
        self.configure("synchronous_standby_names", "absent")
        # The checkpointer is what puts the new setting into force.
        self.server.sql("CHECKPOINT")
        client = self.with_settings("synchronous_commit=off", "client_min_messages=error")
        waits = functools.partial(self.waiting_for, "SyncRep")
        for end in "pg_cancel_backend", "pg_terminate_backend":
            client.send("swap", *SLOT, version, *held(end).fields())
            self.server.sql(f"SELECT {end}({wait_for('the commit', waits)})")
            self.expect(client.receive(), "unknown", "synchronous replication")
            wait_for("the local commit", lambda: self.client.get(SLOT).record == held(end))
            version = self.client.get(SLOT).version

    def test_no_write_is_acknowledged_without_fsync(self):
        version = self.ready()
        self.configure("fsync", "off")
        self.expect(self.connect(self.url).swap(SLOT, version, held()), "unknown", "fsync = off")

    def lock_the_row(self):
        locker = self.enterContext(subprocess.Popen(self.server.psql(), text=True, env={},
                                                    stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        print(f"BEGIN; UPDATE {self.store}.snowflake_store SET version = version + 1"
              f" WHERE key = '{KEY}' RETURNING key;", file=locker.stdin, flush=True)
        self.assertEqual(locker.stdout.readline().strip(), KEY)
        return locker

    def test_a_race_is_a_conflict_under_any_default_isolation(self):
        version = self.ready()
        locker = self.lock_the_row()
        client = self.with_settings("default_transaction_isolation=serializable")
        client.send("swap", *SLOT, version, *held().fields())
        wait_for("the lock", lambda: self.waiting_for("transactionid"))
        locker.communicate("COMMIT;")
        self.expect(client.receive(), "conflict")

    def test_sessions_do_not_pile_up_behind_a_lock(self):
        version = self.ready()
        self.lock_the_row()
        client = self.connect(self.url, HASTY_MS)
        client.get_eventually(SLOT)
        self.assertRegex(client.swap(SLOT, version, held()).message, "timeout|timed out")
        wait_for("the session to give up", lambda: not self.waiting_for("transactionid"), 60)

    def test_quoting_does_not_depend_on_settings(self):
        version = self.ready()
        client = self.with_settings("standard_conforming_strings=off", "backslash_quote=off",
                                    "client_encoding=SJIS")
        self.expect(client.swap(SLOT, version, held("\\'\\")))
        self.assertEqual(client.get(SLOT).record, held("\\'\\"))

    def test_a_read_only_server_is_not_used(self):
        self.ready()
        client = self.with_settings("default_transaction_read_only=on")
        self.expect(client.get(SLOT), "unavailable", "read-only")

    def test_hosts_from_outside_the_url_are_all_tried_within_one_call(self):
        self.ready()
        hanging = self.enterContext(Proxy(self.server.port))
        hanging.arm("hold_reply")
        hosts, ports = f"{LOOPBACK},{LOOPBACK}", f"{hanging.port},{self.server.port}"
        services = self.server.folder / "services"
        services.write_text(f"[ids]\nhost={hosts}\nport={ports}\n")
        bare = self.url.replace(self.server.address, "")
        for url, variables in [
            (bare, {"PGHOST": hosts, "PGPORT": ports}),
            (f"{bare}&port={ports}", {"PGHOSTADDR": hosts}),
            (f"{bare}&service=ids", {"PGSERVICEFILE": str(services)}),
        ]:
            with self.subTest(variables):
                # Only a machine too busy to log in within a second needs a second client.
                wait_for("a first call that succeeds", lambda: self.connect(
                    url, 4 * HASTY_MS, variables=variables).header().result == "ok", 60)
        self.assertGreaterEqual(hanging.connections, 3)
        self.expect(self.connect(f"{bare}&service=other", variables=variables).header(),
                    "unavailable", '"other" not found')
        self.expect(self.connect(bare, variables={"PGHOST": LOOPBACK, "PGPORT": ports}).header(),
                    "unavailable", "differ in length")

    def test_select_and_update_are_all_that_a_host_needs(self):
        version = self.ready()
        self.server.sql(f"CREATE USER host PASSWORD $${PASSWORD}$$;"
                        f"GRANT USAGE ON SCHEMA {self.store} TO host;"
                        f"GRANT SELECT ON {self.store}.snowflake_store TO host")
        client = self.connect(self.url, user="host")
        self.expect(client.swap(SLOT, version, held()), "unavailable", "permission denied")
        self.assertEqual(client.get(SLOT).record, Record())
        self.server.sql(f"GRANT UPDATE ON {self.store}.snowflake_store TO host")
        self.expect(client.swap(SLOT, version, held()))

    def test_logins(self):
        self.ready()
        bare = self.url.replace(f"snowflake:{quote(PASSWORD)}@", "")
        self.expect(self.connect(bare, user="snowflake", password=PASSWORD).header())
        self.expect(self.connect(f"{bare}&user=snowflake&password={quote(PASSWORD)}").header())
        self.expect(self.connect(self.url, password="hunter2").header(), "unavailable",
                    "password authentication failed")

    def test_a_ca_turns_on_verified_tls(self):
        self.ready()
        url = self.url.replace("sslmode=disable&", "")
        self.expect(self.connect(url, tls_ca=self.server.folder / "ca.pem").header())
        self.expect(self.connect(url, tls_ca=self.server.folder / "stranger.pem").header(),
                    "unavailable", "certificate verify failed")
        self.expect(self.connect(f"{url}&hostaddr=127.0.0.1&host=other.invalid",
                                 tls_ca=self.server.folder / "ca.pem").header(),
                    "unavailable", "does not match host name")


tap.main()
