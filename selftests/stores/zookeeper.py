#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The conformance suite on ZooKeeper, and its digest logins."""
import re

import servers
import tap
from client import held
from conformance import SLOT, SharedStore, StoreCase
from servers import PASSWORD, quote


class ZooKeeper(SharedStore, StoreCase):
    @classmethod
    def setUpClass(cls):
        cls.server = cls.enterClassContext(servers.ZooKeeper())

    def test_a_login_keeps_others_out(self):
        url = self.server.url(f"{self.store}/deep/down")
        owner = self.connect(url.replace("//", f"//snowflake:{quote(PASSWORD)}@"))
        self.expect(owner.init())
        version = owner.get(SLOT).version
        for other in self.connect(url), self.connect(url, user="snowflake", password="hunter2"):
            self.expect(other.header(), "unavailable", "permission denied")
            self.expect(other.list(1), "unavailable", "permission denied")
            self.expect(other.swap(SLOT, version, held()), "unavailable", "permission denied")
        same = self.connect(url, user="snowflake", password=PASSWORD)
        self.expect(same.swap(SLOT, version, held()))
        self.expect(self.connect(self.server.url(f"{self.store}/deep/beside")).init())

    def test_a_read_first_catches_up_with_the_leader(self):
        self.ready()
        proxy, client = self.proxied()
        self.expect(client.get(SLOT))
        proxy.requests = []
        self.expect(client.get(SLOT))
        sync, get_data, ping = 9, 4, 11
        opcodes = [int.from_bytes(frame[4:8]) for frame in frames(b"".join(proxy.requests))]
        self.assertEqual([code for code in opcodes if code != ping], [sync, get_data])


class Acls(StoreCase):
    """On a release in which exists() needs the right to read."""

    @classmethod
    def setUpClass(cls):
        cls.server = cls.enterClassContext(servers.ZooKeeper("libzookeeper-java/trixie"))

    def login(self, password="OLD", below=""):
        return self.connect(self.url + below, user="snowflake", password=password)

    def test_init_under_a_parent_that_cannot_be_read(self):
        self.server.zkcli(f"create /{self.store} x world:anyone:c")
        with self.assertRaisesRegex(OSError, "-102"):
            self.server.must(self.server.EXISTS, servers.jute(f"/{self.store}") + b"\0")
        for client in self.login(below="/ours"), self.connect(f"{self.url}/open"):
            self.expect(client.init())
            self.expect(client.swap(SLOT, client.get(SLOT).version, held()))

    def test_an_open_root_is_refused_until_it_is_closed_as_the_message_says(self):
        self.server.zkcli(f"create /{self.store}")
        owner = self.login()
        refusal = self.expect(owner.init(), "unavailable", "lets anyone delete").message
        self.assertEqual(self.expect(owner.list(1)).listed, [])
        self.server.zkcli(f"addauth digest snowflake:OLD\n{refusal.partition('run: ')[2]}")
        self.expect(owner.init())
        with self.assertRaisesRegex(OSError, "-102"):
            self.server.delete(self.store, "header")

    def test_the_manuals_way_to_change_the_password(self):
        manual = (tap.ROOT / "docs/stores.md").read_text().replace("/snowflake", f"/{self.store}")
        both, only_new = re.findall(r"```\n(addauth.*?)```", manual, re.S)
        old, new = self.login("OLD"), self.login("NEW")
        self.expect(old.init())
        version = old.get(SLOT).version
        self.server.zkcli(both)
        for client in old, new:
            version = self.expect(client.swap(SLOT, version, held())).version
        self.server.zkcli(only_new)
        self.expect(old.swap(SLOT, version, held()), "unavailable", "permission denied")
        self.expect(new.swap(SLOT, version, held()))


def frames(data):
    while data:
        end = 4 + int.from_bytes(data[:4])
        yield data[4:end]
        data = data[end:]


tap.main()
