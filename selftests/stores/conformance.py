# SPDX-License-Identifier: MIT
"""What userspace/daemon/store/store.h promises, as tests that each store's program inherits."""
import functools
import subprocess
import tempfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from client import HASTY_MS, HELD, RELEASED, RESERVED, TIME_MAX, Case, Header, Record, held
from proxy import Proxy
from waiting import wait_for

SAMPLES = Path(__file__).parent / "samples/v1"
SAMPLE_RECORDS = {
    0: Record(),
    1: Record(HELD, bytes.fromhex("00112233445566778899aabbccddeeff"), 20000, 1798150000000,
              (("db1.example.com", 1798156900000, 1798157500000),
               ('it\'s "db2" \\ ', 1798156800000, 1798156900000))),
    2: Record(RELEASED, bytes([255] * 16), TIME_MAX, -TIME_MAX,
              tuple((chr(ord("a") + i) * 127, TIME_MAX - i, TIME_MAX) for i in range(17))),
    3: Record(RESERVED, tenures=(("legacy node 35", 1798156800000, TIME_MAX),)),
}
SLOT = (1, 2)
KEY = "slots/1/2"


def sealed(body):
    return body + b"crc32 %08x\n" % zlib.crc32(body)


class StoreCase(Case):
    """A new store in cls.server for each test."""

    def setUp(self):
        self.store = self.server.new_store()
        self.url = self.server.url(self.store)
        self.client = self.connect(self.url)

    def ready(self):
        self.expect(self.client.init())
        return self.expect(self.client.get(SLOT)).version


class EveryStore:
    def test_before_init_everything_is_missing(self):
        self.expect(self.client.header(), "missing")
        self.expect(self.client.get(SLOT), "missing", KEY)
        self.assertIn(self.client.swap(SLOT, 5, held()).result, ("missing", "conflict"))
        self.assertEqual(self.expect(self.client.list(1)).listed, [])
        self.expect(self.client.header(), "missing")

    def test_init_makes_every_slot_and_lists_keep_to_their_dc(self):
        for header in Header(dc_bits=0, worker_bits=8), Header(dc_bits=4, worker_bits=0):
            dcs = 1 << header.dc_bits
            client = self.connect(self.server.url(self.server.new_store()))
            self.expect(client.init(header))
            self.assertEqual(self.expect(client.header()).header, header)
            for dc in range(dcs):
                listed = self.expect(client.list(dc)).listed
                self.assertEqual([(worker, record) for worker, _, record in listed],
                                 [(worker, Record()) for worker in range(1 << header.worker_bits)])
                self.assertEqual(listed[-1][1], client.get((dc, listed[-1][0])).version)
            self.assertEqual(client.list(dcs).listed, [])

    def test_a_second_init_changes_nothing(self):
        self.ready()
        self.server.delete(self.store, KEY)
        self.expect(self.client.init(Header(floor_ms=7, worker_bits=3)), "conflict")
        self.assertEqual(self.client.header().header, Header())
        self.assertEqual([row[0] for row in self.client.list(1).listed], [0, 1, 3])

    def test_an_interrupted_init_is_finished_without_overwriting(self):
        version = self.expect(self.client.swap(SLOT, self.ready(), held())).version
        self.server.delete(self.store, "header")
        self.server.delete(self.store, "slots/1/3")
        self.expect(self.client.init())
        self.assertIn((2, version, held()), self.client.list(1).listed)
        self.assertEqual(self.client.get((1, 3)).record, Record())

    def test_of_racing_inits_one_wins(self):
        clients = [self.connect(self.url) for _ in range(4)]
        for floor, client in enumerate(clients):
            client.send("init", *Header(floor_ms=floor))
        results = [client.receive().result for client in clients]
        self.assertEqual(sorted(results), ["conflict"] * 3 + ["ok"])
        self.assertEqual(self.client.header().header.floor_ms, results.index("ok"))

    def test_stores_in_one_server_are_apart(self):
        self.ready()
        self.expect(self.connect(self.server.url(self.server.new_store())).header(), "missing")

    def test_each_write_has_a_greater_version_and_stale_ones_conflict(self):
        versions = [self.ready()]
        for _ in range(3):
            versions.append(self.expect(self.client.swap(SLOT, versions[-1], held())).version)
            self.assertGreater(versions[-1], versions[-2])
        for wrong in 0, *versions[:-1], versions[-1] + 1, 2**62:
            answer = self.expect(self.client.swap(SLOT, wrong, held("intruder")), "conflict")
            self.assertEqual(answer.version, wrong)
        answer = self.connect(self.url).get(SLOT)
        self.assertEqual((answer.version, answer.record), (versions[-1], held()))
        self.assertEqual(self.client.get((1, 1)).record, Record())

    def test_the_right_version_with_other_content_conflicts(self):
        """As after a restore from a backup, when versions come again."""
        longest = SAMPLE_RECORDS[2]
        for old, new in (Record(), held("it's \\")), (held("it's \\"), longest), (longest, held()):
            version = self.client.get(SLOT).version if old != Record() else self.ready()
            for wrong in held("other"), old._replace(renew_ms=7):
                self.expect(self.client.swap(SLOT, version, new, over=wrong), "conflict")
            self.assertEqual(self.client.get(SLOT).record, old)
            self.expect(self.client.swap(SLOT, version, new, over=old))

    def test_racing_writers_lose_no_update(self):
        self.ready()

        def add(client):
            won = []
            while len(won) < 15:
                seen = self.expect(client.get(SLOT))
                count = seen.record.tenures[0][2] + 1
                answer = client.swap(SLOT, seen.version, held(end_ms=count))
                self.assertIn(answer.result, ("ok", "conflict"), answer.message)
                won += [count] * (answer.result == "ok")
            return won

        with ThreadPoolExecutor(4) as pool:
            counts = sum(pool.map(add, [self.connect(self.url) for _ in range(4)]), [])
        self.assertEqual(sorted(counts), list(range(1, 61)))

    def test_a_lost_record_is_missing_and_its_versions_never_return(self):
        old = [self.ready()]
        old.append(self.client.swap(SLOT, old[0], held()).version)
        self.server.delete(self.store, KEY)
        self.expect(self.client.get(SLOT), "missing")
        self.assertIn(self.client.swap(SLOT, old[1], held()).result, ("missing", "conflict"))
        self.expect(self.client.get(SLOT), "missing")
        version = 0
        for _ in range(3):
            version = self.expect(self.client.swap(SLOT, version, held("new"))).version
            for stale in old:
                self.expect(self.client.swap(SLOT, stale, held()), "conflict")

    def test_damage_is_named_and_can_be_repaired(self):
        self.client.swap(SLOT, self.ready(), held())
        good = self.server.read(self.store, KEY)
        for value, cause in [
            (b"", "empty"),
            (good[:-9], "cut short"),
            (good.replace(b" 2000 ", b" 1000 "), "checksum"),
            (good + b"x" * 100_000, "checksum"),
            (b'{"end_ms": 0}', "does not start"),
            (sealed(good[:-15].replace(b"held", b"free")), "malformed"),
            (self.server.read(self.store, "slots/1/1"), "another slot"),
            (self.server.read(self.store, "header"), "does not start"),
        ]:
            with self.subTest(cause):
                self.server.write(self.store, KEY, value)
                answer = self.expect(self.client.get(SLOT), "corrupt", f"{KEY} .*{cause}")
                self.assertEqual([row[2] for row in self.client.list(1).listed],
                                 [Record(), Record(), None, Record()])
                self.expect(self.client.swap(SLOT, answer.version, held()))
                self.assertEqual(self.client.get(SLOT).record, held())

    def test_a_corrupt_header_is_not_an_empty_store(self):
        self.ready()
        self.server.write(self.store, "header", b"")
        self.expect(self.client.header(), "corrupt", "header")
        self.expect(self.client.init(), "conflict")

    def test_a_newer_format_is_refused_and_left_alone(self):
        self.ready()
        self.server.write(self.store, "header", b"snowflake-header 2\nwho knows\n")
        self.expect(self.client.header(), "corrupt", "newer format")
        self.server.write(self.store, KEY, b"snowflake-record 2\nwho knows\n")
        answer = self.expect(self.client.get(SLOT), "corrupt", "newer format")
        self.expect(self.client.swap(SLOT, answer.version, held()), "conflict")

    def test_foreign_keys_are_not_slots(self):
        self.ready()
        for name in "02", "2.bak", "x", "4294967298", "9" * 40:
            self.server.write(self.store, f"slots/1/{name}", b"x")
        self.assertEqual([(row[0], row[2]) for row in self.client.list(1).listed],
                         [(worker, Record()) for worker in range(4)])

    def test_hostile_host_names_stay_text(self):
        version = self.ready()
        printable = "".join(map(chr, range(32, 127)))
        for host in ["'); DROP TABLE snowflake_store; --", "\\'; --\\", '","value":"', "%s%n%m",
                     "$$", "../../header", '"', " ", "", '1 2 "x"', printable, "'" * 127]:
            version = self.expect(self.client.swap(SLOT, version, held(host))).version
            self.assertEqual(self.client.get(SLOT).record, held(host))

    def test_what_could_not_be_read_back_is_not_written(self):
        version = self.ready()
        for record in [held("a\rb"), held("\x1b[2J"), held("caf\xe9"), held("x" * 128),
                       held(end_ms=-1), held(end_ms=TIME_MAX + 1), Record(state=4)]:
            self.expect(self.client.swap(SLOT, version, record), "unavailable", "out of range")
        self.assertEqual(self.client.get(SLOT).version, version)
        self.expect(self.client.init(Header(dc_bits=9, worker_bits=8, seq_bits=1)), "unavailable")

    def test_format_1_is_read_and_written(self):
        """Never change the samples: stores in the field hold these bytes."""
        self.ready()
        self.assertEqual(self.server.read(self.store, "header"), (SAMPLES / "header").read_bytes())
        for worker, record in SAMPLE_RECORDS.items():
            key, sample = f"slots/1/{worker}", (SAMPLES / f"slot-1-{worker}").read_bytes()
            self.server.write(self.store, key, sample)
            answer = self.expect(self.client.get((1, worker)))
            self.assertEqual(answer.record, record)
            self.expect(self.client.swap((1, worker), answer.version, record))
            self.assertEqual(self.server.read(self.store, key), sample)


class SharedStore(EveryStore):
    # Bytes that are in a write on the wire, and in no other request.
    WRITE = b"snowflake-record"

    def proxied(self, timeout_ms=120_000):
        proxy = self.enterContext(Proxy(self.server.port))
        return proxy, self.connect(self.server.url(self.store, proxy.address), timeout_ms)

    def swap_through(self, proxy, client, fault, version):
        """Returns the answer to the first try that got as far as sending the write."""
        def attempt():
            client.get_eventually(SLOT)
            proxy.arm(fault, self.WRITE)
            answer = client.swap(SLOT, version, held())
            if answer.result == "unavailable":
                self.assertEqual(proxy.count(self.WRITE), 0, "a write was sent")
                return None
            wait_for("the write", lambda: proxy.count(self.WRITE), 30)
            proxy.arm("")
            return answer

        return wait_for("a write", attempt)

    def wait_for_the_write(self):
        wait_for("the write", lambda: self.client.get(SLOT).record == held())

    def test_a_lost_reply_is_an_unknown_outcome(self):
        version = self.ready()
        proxy, client = self.proxied()
        self.expect(self.swap_through(proxy, client, "lose_reply", version), "unknown")
        answer = self.expect(client.get(SLOT))
        self.assertEqual(answer.record, held())
        self.expect(client.swap(SLOT, answer.version, held()))

    def test_a_reply_that_never_comes_is_an_unknown_outcome(self):
        version = self.ready()
        proxy, client = self.proxied(HASTY_MS)
        self.expect(self.swap_through(proxy, client, "hold_reply", version), "unknown", "timed out")
        self.wait_for_the_write()
        self.assertEqual(client.get_eventually(SLOT).record, held())

    def test_a_write_can_land_after_its_time_out(self):
        version = self.ready()
        proxy, client = self.proxied(HASTY_MS)
        self.expect(self.swap_through(proxy, client, "hold_request", version), "unknown")
        self.assertEqual(client.get_eventually(SLOT).record, Record())
        proxy.deliver()
        self.wait_for_the_write()

    def test_a_late_write_cannot_undo_a_newer_one(self):
        version = self.ready()
        proxy, client = self.proxied(HASTY_MS)
        self.expect(self.swap_through(proxy, client, "hold_request", version), "unknown")
        self.expect(self.client.swap(SLOT, version, held("newer")))
        proxy.deliver()
        self.assertTrue(proxy.answered.wait(120))
        self.assertEqual(self.client.get(SLOT).record, held("newer"))

    def test_a_connection_that_was_closed_while_idle_costs_no_call(self):
        version = self.ready()
        proxy, client = self.proxied()
        self.expect(client.get(SLOT))
        proxy.cut()
        self.expect(client.swap(SLOT, version, held()))

    def test_a_renewal_is_one_write_of_a_size_that_ignores_the_fleet(self):
        traffic = []
        for worker_bits in 2, 8:
            self.store = self.server.new_store()
            proxy, client = self.proxied()
            self.expect(client.init(Header(worker_bits=worker_bits)))
            version = client.get(SLOT).version
            connections, proxy.requests, proxy.reply_bytes = proxy.connections, [], 0
            self.expect(client.swap(SLOT, version, held()))
            self.assertEqual((proxy.count(self.WRITE), proxy.connections), (1, connections))
            traffic.append(sum(map(len, proxy.requests)) + proxy.reply_bytes)
        self.assertAlmostEqual(*traffic, delta=64)

    def test_a_paused_server_times_out_every_call(self):
        version = self.ready()
        warm, cold = self.connect(self.url, HASTY_MS), self.connect(self.url, HASTY_MS)
        warm.get_eventually(SLOT)
        self.server.pause()
        try:
            self.expect(warm.get(SLOT), "unavailable", "timed out")
            for call in (cold.header, cold.init, functools.partial(cold.list, 1)):
                self.expect(call(), "unavailable", "timed out")
            answer = warm.swap(SLOT, version, held())
        finally:
            self.server.resume()
        self.assertIn(answer.result, ("unknown", "unavailable"))
        cold.get_eventually(SLOT)
        if answer.result == "unavailable":
            self.assertEqual(warm.get_eventually(SLOT).version, version)

    def test_a_crash_refuses_calls_and_loses_no_acknowledged_write(self):
        version = self.expect(self.client.swap(SLOT, self.ready(), held())).version
        self.server.stop()
        try:
            self.expect(self.client.get(SLOT), "unavailable")
            self.expect(self.client.header(), "unavailable", "refused|connect")
            self.expect(self.client.list(1), "unavailable")
            self.expect(self.client.swap(SLOT, version, held("down")), "unavailable")
            self.expect(self.client.init(), "unavailable")
        finally:
            self.server.start()
        answer = self.client.get_eventually(SLOT)
        self.assertEqual((answer.version, answer.record), (version, held()))
        self.expect(self.client.swap(SLOT, version, held("up")))

    def test_a_dead_address_is_passed_over(self):
        version = self.ready()
        dead = f"127.0.0.1:{self.server.reserve_port()}"
        client = self.connect(self.server.url(self.store, dead, self.server.address))
        self.expect(client.swap(SLOT, version, held()))

    def test_the_message_covers_every_address(self):
        ports = [self.server.reserve_port() for _ in range(2)]
        client = self.connect(self.server.url(self.store, *(f"127.0.0.1:{p}" for p in ports)))
        self.expect(client.header(), "unavailable", f"{ports[0]}.*; .*{ports[1]}")

    def test_an_address_that_hangs_is_passed_over_and_then_avoided(self):
        self.ready()
        proxy = self.enterContext(Proxy(self.server.port))
        proxy.arm("hold_reply")
        client = self.connect(self.server.url(self.store, proxy.address, self.server.address), 4000)
        client.get_eventually(SLOT)
        connections = proxy.connections
        self.assertGreater(connections, 0)
        if all(client.get(SLOT).result == "ok" for _ in range(3)):
            self.assertEqual(proxy.connections, connections)

    def behind_one_name(self, hanging):
        """Connects to a name with two addresses, of which number @hanging never answers."""
        if subprocess.run(["unshare", "-rm", "true"], stderr=subprocess.DEVNULL).returncode:
            self.skipTest("optional: an /etc/hosts of its own needs user namespaces")
        addresses, port = ["127.0.0.2", "127.0.0.3"], self.server.reserve_port()
        proxies = [self.enterContext(Proxy(self.server.port, (a, port))) for a in addresses]
        proxies[hanging].arm("hold_reply")
        hosts = Path(self.enterContext(tempfile.TemporaryDirectory())) / "hosts"
        hosts.write_text("".join(f"{address} store.test\n" for address in addresses))
        wrapper = "unshare", "-rm", "sh", "-c", 'mount --bind "$0" /etc/hosts && exec "$@"', hosts
        return self.connect(self.server.url(self.store, f"store.test:{port}"), 2 * HASTY_MS,
                            wrapper=wrapper, variables={"RESOLV_MULTI": "on"})

    def test_one_name_for_several_servers_gets_past_one_that_hangs(self):
        self.ready()
        for hanging in 0, 1:
            self.behind_one_name(hanging).get_eventually(SLOT)

    def test_a_server_of_another_protocol_is_not_an_empty_store(self):
        proxy, client = self.proxied(HASTY_MS)
        proxy.canned = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: close\r\n\r\n{}"
        self.expect(client.header(), "unavailable")
        self.expect(client.init(), "unavailable")
        self.assertIn(client.swap(SLOT, 5, held()).result, ("unavailable", "unknown"))
