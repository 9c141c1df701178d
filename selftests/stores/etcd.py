#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The conformance suite on etcd, and its clusters, TLS and users."""
import contextlib
import os
import time
from unittest import mock

import servers
import tap
from client import Case, held
from conformance import SLOT, SharedStore, StoreCase
from proxy import Proxy
from servers import PASSWORD, b64, quote
from waiting import wait_for


class Etcd(SharedStore, StoreCase):
    WRITE = b'"request_put"'

    @classmethod
    def setUpClass(cls):
        cls.server = cls.enterClassContext(servers.Etcd())

    def test_a_write_that_libcurl_sent_twice_is_no_conflict(self):
        version = self.ready()
        proxy, client = self.proxied()
        self.expect(client.get(SLOT))
        proxy.arm("lose_reply", self.WRITE, once=True)
        self.expect(client.swap(SLOT, version, held()), "unknown", "reply was lost")
        self.assertEqual(proxy.count(self.WRITE), 2)

    def test_a_write_that_went_to_two_endpoints_is_no_conflict(self):
        version = self.ready()
        proxy = self.enterContext(Proxy(self.server.port))
        proxy.arm("lose_reply", self.WRITE)
        client = self.connect(self.server.url(self.store, proxy.address, self.server.address))
        self.expect(client.swap(SLOT, version, held()), "unknown", "reply was lost")

    def test_compaction_changes_no_version(self):
        version = self.ready()
        revision = self.server.call("kv/put", key=b64("other"))["header"]["revision"]
        self.server.call("kv/compaction", revision=revision, physical=True)
        self.expect(self.client.swap(SLOT, version, held()))

    def test_a_proxy_in_the_environment_is_ignored(self):
        self.ready()
        proxy = self.enterContext(Proxy(self.server.port))
        with mock.patch.dict(os.environ, http_proxy=f"http://{proxy.address}", no_proxy="",
                             NO_PROXY=""):
            self.expect(self.connect(self.url).header())
        self.assertEqual(proxy.connections, 0)

    def test_a_login_is_accepted_before_users_are_enabled(self):
        self.ready()
        self.expect(self.connect(self.url, user="snowflake", password=PASSWORD).header())


class Cluster(Case):
    def test_failover_and_the_loss_of_quorum(self):
        members = servers.etcd_cluster(self.enterContext(contextlib.ExitStack()), 3)
        statuses = {member: member.call("maintenance/status") for member in members}
        members.sort(key=lambda m: statuses[m]["leader"] != statuses[m]["header"]["member_id"])
        client = self.connect(members[0].url("store", *(m.address for m in members)), 4000)
        wait_for("init", lambda: client.init().result in ("ok", "conflict"))

        def write(host):
            return client.swap(SLOT, client.get_eventually(SLOT).version, held(host)).result == "ok"

        wait_for("a write", lambda: write("three"))
        members[0].stop()
        self.assertEqual(client.get_eventually(SLOT).record, held("three"))
        wait_for("a write without the leader", lambda: write("two"))

        version = client.get_eventually(SLOT).version
        members[1].stop()
        self.assertIn(client.swap(SLOT, version, held("one")).result, ("unknown", "unavailable"))
        self.expect(client.get(SLOT), "unavailable")
        members[0].start()
        self.assertIn(client.get_eventually(SLOT).record, (held("two"), held("one")))
        wait_for("a write with a quorum again", lambda: write("again"))


class Secured(StoreCase):
    """TLS with client certificates, and users whose tokens last a second."""

    @classmethod
    def setUpClass(cls):
        cls.server = cls.enterClassContext(servers.Etcd("--auth-token-ttl=1", tls=True))
        cls.server.enable_users()

    def connect(self, url, timeout_ms=120_000, **options):
        folder = self.server.folder
        options = {"tls_ca": folder / "ca.pem", "tls_cert": folder / "client.pem",
                   "tls_key": folder / "client.key", **options}
        return super().connect(url, timeout_ms, **{k: v for k, v in options.items() if v})

    def test_an_expired_token_costs_no_call(self):
        version = self.ready()
        login = {"name": "snowflake", "password": PASSWORD}
        later = {"Authorization": self.server.post("auth/authenticate", login, {})["token"]}

        def expired():
            # Using a token renews it.
            time.sleep(2.5)
            try:
                return not self.server.post("kv/range", {"key": b64("/store")}, later)
            except OSError as error:
                return "invalid auth token" in str(error)

        wait_for("a token to expire", expired)
        self.expect(self.client.swap(SLOT, version, held()))
        self.expect(self.client.swap(SLOT, version, held()), "conflict")

    def test_a_change_to_the_users_costs_no_call(self):
        version = self.ready()
        self.server.call("auth/user/add", name="another", password="x")
        self.expect(self.client.swap(SLOT, version, held()))

    def test_logins(self):
        version = self.ready()
        bare = self.url.replace(f"snowflake:{quote(PASSWORD)}@", "")
        self.expect(self.connect(bare, user="snowflake", password=PASSWORD).header())
        self.expect(self.connect(bare).header(), "unavailable", "user name is empty|permission")
        wrong = self.connect(self.url, password="hunter2")
        self.expect(wrong.swap(SLOT, version, held()), "unavailable", "authentication failed")
        outside = self.connect(self.server.url("elsewhere"))
        self.expect(outside.header(), "unavailable", "permission denied")
        self.expect(outside.swap(SLOT, 0, held()), "unavailable", "permission denied")

    def test_certificates_are_checked_both_ways(self):
        self.ready()
        secure = self.url.replace("etcd:", "etcds:")
        self.expect(self.connect(secure).header())
        for url, options, cause in [
            (self.url, {"tls_ca": self.server.folder / "stranger.pem"}, "certificate problem"),
            (secure, {"tls_ca": None, "tls_cert": None, "tls_key": None}, "certificate"),
            (self.url.replace("127.0.0.1", "localhost"), {}, "host ?name|subject name"),
            (self.url, {"tls_cert": None, "tls_key": None}, ""),
            (self.url, {"tls_ca": self.server.folder / "absent.pem"}, "absent.pem"),
            (self.url, {"tls_cert": self.server.folder / "ca.pem",
                        "tls_key": self.server.folder / "ca.key"}, "CommonName"),
        ]:
            with self.subTest(cause):
                self.expect(self.connect(url, **options).header(), "unavailable", cause)


class Misconfigured(Case):
    NEWER = "etcd-server/trixie"

    def test_a_server_certificate_that_is_not_for_clients_too(self):
        class Broken(servers.Etcd):
            def ready(self):
                return "serving client" in self.log()

        for package in "etcd-server", self.NEWER:
            server = self.enterContext(Broken(
                "--cert-file=server-only.pem", "--key-file=server-only.key", tls=True,
                package=package))
            client = self.connect(server.url("store"), tls_ca=server.folder / "ca.pem",
                                  tls_cert=server.folder / "client.pem",
                                  tls_key=server.folder / "client.key")
            self.expect(client.header(), "unavailable", "certificate needs the clientAuth")

    def test_a_port_that_serves_only_grpc(self):
        server = servers.Etcd(package=self.NEWER)
        self.addCleanup(server.close)
        http = f"127.0.0.1:{server.reserve_port()}"
        server.flags.append(f"--listen-client-http-urls=http://{http}")
        server.spawn()
        client = self.connect(server.url("store", http))
        wait_for("init", lambda: client.init().result in ("ok", "conflict"))
        self.expect(client.swap(SLOT, client.get(SLOT).version, held()))
        # etcd closes the connection at once, which may discard its answer.
        wrong = self.connect(server.url("store"))
        wait_for("the cause", lambda: "--listen-client-http-urls" in wrong.header().message, 30)


tap.main()
