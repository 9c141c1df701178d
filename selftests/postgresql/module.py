#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The extension on the real module, after an upgrade from the function that read the text node."""
import re
import subprocess
import time
import unittest

import tap
from cluster import OLD_EXAMPLE, Cluster

INSERT = "INSERT INTO orders (item) SELECT 'tea' FROM generate_series(1, 100) RETURNING id;"


class Module(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        subprocess.run(["insmod", "/snowflake.ko", "dc=1", "worker=4"], check=True)
        cls.cluster = cls.enterClassContext(Cluster())
        cls.upgrade = cls.cluster.alone(
            OLD_EXAMPLE.read_text(), "CREATE ROLE app; GRANT ALL ON orders TO app;", INSERT,
            "CREATE EXTENSION snowflake_id;", "SET ROLE app;", INSERT,
            "SELECT prosrc FROM pg_proc WHERE proname = 'snowflake_id';")

    def test_ids_go_on_across_the_upgrade_for_a_plain_role(self):
        self.assertNotRegex(self.upgrade.stderr, "ERROR|WARNING")
        self.assertIn('prosrc = "pg_snowflake_id"', self.upgrade.stdout)
        ids = [int(x) for x in re.findall(r'id = "(\d+)"', self.upgrade.stdout)]
        self.assertEqual(len(ids), 200)
        self.assertEqual(ids, sorted(set(ids)))
        self.assertEqual({x >> 12 & 1023 for x in ids}, {1 << 5 | 4})

    def test_a_refusal_fails_the_insert(self):
        time.clock_settime(time.CLOCK_REALTIME, time.time() - 3600)
        done = self.cluster.alone("INSERT INTO orders (item) VALUES ('jam');",
                                  "SELECT count(*) FROM orders WHERE item = 'jam';")
        self.assertIn("ERROR:  55000: no id: clock_behind\n", done.stderr)
        self.assertRegex(done.stderr, r"HINT:  Retry in \d{7} ms")
        self.assertIn('count = "0"', done.stdout)


tap.main()
