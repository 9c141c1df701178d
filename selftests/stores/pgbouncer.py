#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""PostgreSQL behind PgBouncer with transaction pooling: a switchover, and two stores."""
import signal
import socket
import subprocess

import servers
import tap
from client import HASTY_MS, Case, held
from conformance import SLOT
from servers import LOOPBACK, PASSWORD, quote
from waiting import wait_for


class Standby(servers.PostgreSQL):
    def __init__(self, primary):
        super().__init__()
        self.primary = primary

    def make_data(self):
        subprocess.run([self.clients / "pg_basebackup", "-h", self.primary.folder, "-U", "admin",
                        "-p", str(self.primary.port), "--checkpoint=fast", "--no-sync",
                        "--write-recovery-conf", "-D", "data"],
                       cwd=self.folder, check=True, env={}, **self.owner)

    def set_up(self):
        """It has the primary's users."""


class PgBouncer(servers.Server):
    name = "pgbouncer"

    def __init__(self, server, settings=""):
        super().__init__()
        self.server, self.settings = server, settings

    def prepare(self):
        self.port = self.reserve_port()
        password = PASSWORD.replace('"', '""')
        (self.folder / "users").write_text(
            "".join(f'"{user}" "{password}"\n' for user in ("snowflake", "other")))
        (self.folder / "ini").write_text(
            f"[databases]\n* = host={LOOPBACK} port={self.server.port}\n"
            f"[pgbouncer]\nlisten_addr = {LOOPBACK}\nlisten_port = {self.port}\n"
            "unix_socket_dir =\nauth_type = md5\nauth_file = users\npool_mode = transaction\n"
            f"{self.settings}\n")
        self.tree = self.leave_root(servers.unpacked("pgbouncer"))

    def command(self):
        return [str(self.tree / "usr/sbin/pgbouncer"), "ini"]

    def ready(self):
        with socket.create_connection((LOOPBACK, self.port), 5):
            return True


def url(*poolers, user="snowflake", options=""):
    return (f"postgresql://{user}:{quote(PASSWORD)}@{','.join(p.address for p in poolers)}"
            f"/postgres?sslmode=disable&options={quote(options)}")


class Switchover(Case):
    def test_it_follows_the_primary_whatever_the_poolers_have_cached(self):
        old = self.enterContext(servers.PostgreSQL())
        old.sql("CREATE SCHEMA AUTHORIZATION snowflake")
        new = self.enterContext(Standby(old))
        poolers = [self.enterContext(PgBouncer(server)) for server in (old, new)]
        # Each pooler keeps what its server said at the first login.
        self.expect(self.connect(url(poolers[1])).header(), "unavailable", "read-only")
        writer, reader = self.connect(url(*poolers)), self.connect(url(*poolers))
        self.expect(writer.init())
        version = self.expect(writer.swap(SLOT, reader.get(SLOT).version, held("old"))).version

        # A clean shutdown sends the standby everything. The old primary returns, and lags.
        wait_for("the standby", lambda: old.sql("SELECT state FROM pg_stat_replication")
                 == "streaming")
        old.process.send_signal(signal.SIGINT)
        old.process.wait()
        old.stop()
        self.assertEqual(new.sql("SELECT pg_promote()"), "t")
        (old.folder / "data/standby.signal").touch()
        (old.folder / "data/standby.signal").chmod(0o666)
        old.start()

        version = self.expect(writer.swap(SLOT, version, held("new"))).version
        for client in reader, self.connect(url(*poolers)):
            answer = self.expect(client.get(SLOT))
            self.assertEqual((answer.version, answer.record), (version, held("new")))
        self.expect(self.connect(url(poolers[0])).get(SLOT), "unavailable", "standby")

        # A pooler whose server hangs still answers a login.
        old.pause()
        wait_for("a first call that succeeds", lambda: self.connect(
            url(*poolers), 4 * HASTY_MS).get(SLOT).result == "ok", 60)


class TwoStores(Case):
    @classmethod
    def setUpClass(cls):
        cls.server = cls.enterClassContext(servers.PostgreSQL())
        cls.server.sql("CREATE SCHEMA AUTHORIZATION snowflake")

    def test_a_user_with_a_search_path_has_a_store_of_its_own(self):
        """The recipe is the one in the manual."""
        manual = (tap.ROOT / "docs/stores.md").read_text()
        recipe = next(block for block in manual.split("```") if "ALTER ROLE" in block)
        self.server.sql(recipe.removeprefix("sql").replace("'...'", f"$${PASSWORD}$$"))
        pooler = self.enterContext(PgBouncer(self.server))
        first, other = self.connect(url(pooler)), self.connect(url(pooler, user="other"))
        self.expect(first.init())
        self.expect(other.header(), "missing")
        self.expect(other.init())
        self.expect(other.swap(SLOT, other.get(SLOT).version, held()))
        self.assertNotEqual(first.get(SLOT).record, held())

    def test_a_search_path_that_the_pooler_drops_is_an_error(self):
        strict = self.enterContext(PgBouncer(self.server))
        self.expect(self.connect(url(strict, options="-csearch_path=second")).header(),
                    "unavailable", "unsupported startup parameter")
        lax = self.enterContext(PgBouncer(self.server, "ignore_startup_parameters = options"))
        for schema in "second", "snowflake2", "second,snowflake":
            self.expect(self.connect(url(lax, options=f"-csearch_path={schema}")).header(),
                        "unavailable", "did not reach the server.*ALTER ROLE")
        harmless = self.connect(url(lax, options="-c search_path=snowflake"))
        self.assertIn(harmless.header().result, ("ok", "missing"))


tap.main()
