#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The Node package among bundlers, test runners and ORMs, with its README's recipes as written."""
import shutil
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

import fetched
import tap

sys.path += [str(tap.ROOT / "selftests" / name) for name in ("clients", "stores")]
import readme  # noqa: E402
import servers  # noqa: E402
from drivers import ENV, FAKETIME, PATIENT, STAGE, now_ms  # noqa: E402
from endpoints import Replica  # noqa: E402

WORK = Path(tempfile.mkdtemp())


def setUpModule():
    global SERVICE
    unittest.addModuleCleanup(shutil.rmtree, WORK)
    SERVICE = unittest.enterModuleContext(Replica(4)).url
    shutil.copytree(Path(__file__).with_name("cases"), WORK, dirs_exist_ok=True)
    shutil.copytree(STAGE / "node_modules", WORK / "node_modules")
    for code in readme.blocks("node", "js") + readme.blocks("node", "ts"):
        if code.startswith("// "):
            (WORK / code.split()[1]).write_text(code)


def run(*command, cwd=WORK, **env):
    done = subprocess.run(command, cwd=cwd, text=True, capture_output=True, timeout=500, env={
        **ENV, "SERVICE": SERVICE, "STARTED_MS": str(now_ms()), "TMPDIR": str(WORK),
        "SNOWFLAKE_TIMEOUT_MS": str(PATIENT["timeout_ms"]), **env})
    assert not done.returncode, done.stdout + done.stderr
    return done.stdout


class Calls(unittest.TestCase):
    def test_a_blocking_call_during_a_waiting_one_leaves_later_ids_larger(self):
        run("node", "calls.js", "order")

    def test_blocking_requests_leave_no_memory_behind(self):
        run("node", "--expose-gc", "calls.js", "memory")

    def test_the_async_forms_never_block(self):
        run("node", "calls.js", "loop")

    def test_waits_end_when_both_clocks_stand_still(self):
        run("node", "calls.js", "stopped", **FAKETIME | {
            "FAKETIME": time.strftime("%F %T", time.gmtime()),
            "FAKETIME_DONT_FAKE_MONOTONIC": "0"})

    def test_the_thread_loads_nothing_of_the_applications(self):
        (WORK / "preload.js").write_text('require("fs").writeSync(1, "loaded ")')
        self.assertRegex(run("node", "-p", 'require("snowflake-device").nextId()',
                             NODE_OPTIONS="--require ./preload.js", SNOWFLAKE_DEVICE=SERVICE),
                         r"\Aloaded \d+n\n\Z")

    def test_the_recipe_for_json(self):
        output = run("node", "--input-type=module", "-e", """
            import { toJson } from "./json.mjs";
            console.log(toJson({ ids: [1724551110972293162n], count: 1 }));""")
        self.assertEqual(output, '{"ids":["1724551110972293162"],"count":1}\n')


class Current(unittest.TestCase):
    """On a current Node, which Debian's is not, with npm's packages."""

    @classmethod
    def setUpClass(cls):
        cls.node = fetched.conda("nodejs=24") / "bin/node"
        for package in (fetched.npm("selftests/clients/node") / "node_modules").iterdir():
            if not (link := WORK / "node_modules" / package.name).exists():
                link.symlink_to(package)


class Tools(Current):
    def test_a_bundle_starts_once_and_gets_ids(self):
        # Away from node_modules, as a deployed one is.
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        run(self.node, "bundle.js", folder)
        self.assertEqual(len(bundles := sorted(folder.glob("*js"))), 8)
        for bundle in bundles:
            with self.subTest(bundle.name):
                (folder / "starts").write_text("")
                self.assertRegex(run(self.node, bundle, cwd=folder, SNOWFLAKE_DEVICE=SERVICE),
                                 r"\A(\d{19}\s){5}\Z")
                self.assertEqual((folder / "starts").read_text(), "started\n")

    def test_jest(self):
        self.assertIn('"numPassedTests":3,', run(
            self.node, "node_modules/jest/bin/jest.js", "--json", "--runInBand", "--config",
            '{"watchman": false}'))

    def test_nodes_own_mock_timers(self):
        self.assertIn("# pass 2\n", run(self.node, "--test-reporter=tap", "mock-timers.js"))


class Keys(Current):
    """Each prints the calls that differ from those on the ORM's own key."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.server = cls.enterClassContext(servers.PostgreSQL())

    def differences(self, program):
        run(self.node, "node_modules/esbuild/bin/esbuild", program, "--bundle", "--platform=node",
            "--format=esm", "--packages=external", "--outfile=built.mjs",
            '--tsconfig-raw={"compilerOptions": {"experimentalDecorators": true}}')
        self.server.sql(f"CREATE DATABASE {(database := self.server.new_store())}")
        return run(self.node, "built.mjs", SNOWFLAKE_DEVICE="loan+" + SERVICE, PGUSER="admin",
                   PGHOST=str(self.server.folder), PGPORT=str(self.server.port),
                   PGDATABASE=database).splitlines()

    def test_typeorm(self):
        self.assertEqual(self.differences("use-typeorm.ts"), [])

    def test_drizzle(self):
        self.assertEqual(self.differences("use-drizzle.ts"), [])

    def test_sequelize(self):
        self.assertEqual(self.differences("use-sequelize.mjs"), [])

    def test_prisma(self):
        self.assertEqual(self.differences("use-prisma.mjs"), [])


tap.main()
