#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The real module in a shared pool, whose other hosts run on shm: and have the same name."""
import sys

import tap
from common import Case
from machine import Machine

sys.path.insert(0, str(tap.ROOT / "selftests/stores"))
import servers  # noqa: E402
from shm_host import LAYOUT, ShmHost, worker_of  # noqa: E402


class Pool(Case):
    def join(self, url, number):
        host = ShmHost(self.folder, f"host{number}", store=url, hostname="web", window="24s")
        self.addCleanup(host.kill)
        host.command("init", "--layout", LAYOUT)
        host.start()
        return worker_of(host.take_id())

    def test_a_store_down_at_boot_equal_names_and_a_full_pool(self):
        server = self.enterContext(servers.Etcd())
        url = server.url(server.new_store())
        workers = {self.join(url, number) for number in range(3)}
        server.stop()
        guest = Machine(self, ["selftests/daemon/scenes", "pool", "snowflaked"],
                        "--reach", str(server.port), "--env", f"SNOWFLAKE_STORE={url}")
        self.assertIn("No data available", guest.hear("refused"))
        self.assertEqual(guest.hear("cause"), "1")
        server.start()
        worker = worker_of(int(guest.hear("id")))
        self.assertEqual(workers | {worker}, {0, 1, 2, 3})

        guest.hear("released")
        self.assertEqual(self.join(url, 3), worker)
        self.assertIn("the pool is full: of 4 slots, 4 are held", guest.hear("full"))
        self.assertIn("No data available", guest.hear("refused"))
        self.assertEqual(guest.process.wait(), 0)


tap.main()
