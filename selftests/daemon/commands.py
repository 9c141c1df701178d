#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The configuration, and the commands that need no module."""
import json
import os
import pwd

import tap
from common import EPOCH_MS, FLOOR_MS, SMALL, HostCase, make_id, now_ms, small_id


class Config(HostCase):
    def setUp(self):
        super().setUp()
        del self.env["SNOWFLAKE_STORE"]

    def error(self, text, **keys):
        self.config.write_bytes(text if isinstance(text, bytes) else text.encode())
        return self.command("slots", status=1, **keys)

    def test_files_as_people_type_them(self):
        self.store = self.folder / ("a ;b #c=" + "x" * 200) / ("y" * 200)
        url = f"file:{self.store}"
        self.command("init", "--layout", SMALL, store=url)
        for name, text in {
            "plain": f'store = "{url}"\ndc = 2\n',
            "CRLF and a BOM": f'\ufeffstore = "{url}"\r\n\r\ndc = 2\r\n',
            "CR": f"# old Mac\rstore='{url}'\rdc=2\r",
            "no last newline": f"store='{url}'\ndc=2",
            "letter case": f'STORE = "{url}"\nDc = 2\nWorker = AUTO\nWINDOW = 1m\n',
            "comments": f'; one\n# two\nstore = "{url}" ; x\ndc = 2 # "y\nwindow = 5s\t; z\n',
            "a long comment": f'# {"dc = 3 " * 500}\nstore = "{url}"\ndc = 2\n',
            "indented": f'  store = "{url}"\n\tdc\t=\t02  \n   worker = 1\n',
            "no-break spaces": f'store\u00a0=\u00a0"{url}"\ndc =\u00a02\u00a0# x\n',
            "colons and a section": f'[snowflaked]\nstore: "{url}"\ndc: "2"\n',
        }.items():
            with self.subTest(name):
                self.config.write_bytes(text.encode())
                self.assertIn("dc 2 worker 1 is free", self.command("reserve", "--undo", 1))

    def test_errors_give_the_line_and_the_cause(self):
        for line, cause in {
            "wroker = 4": "unknown key 'wroker'",
            "worker 4": "expected 'key = value'",
            "worker =": "worker has no value",
            "worker = # later": "worker has no value",
            "worker = -1": "not '-1'",
            "worker = 4 5": "not '4 5'",
            "worker = 0x10": "not '0x10'",
            "worker = 4.0": "not '4.0'",
            "worker = 4294967300": "from 0 to 65535",
            "worker = 99999999999999999999999": "from 0 to 65535",
            'worker = "4': "quotes",
            'worker = "4" 5': "quotes",
            "DC = 2": "already set on line 1",
            "window = 10": "as in 10s",
            "window = 999ms": "between 1",
            "window = 2d": "between 1",
            "on_clock_behind = guess": "refuse or switch",
            "metrics_file = here.prom": "absolute path",
            "hostname = caf\u00e9": "printable ASCII",
            "[broken": "expected 'key = value'",
        }.items():
            with self.subTest(line):
                message = self.error(f"dc = 1\r\n\r\n{line}\r\nnonsense\r\n")
                self.assertIn(f"{self.config}, line 3: ", message)
                self.assertIn(cause, message)

    def test_a_bad_url_is_located(self):
        self.assertIn(", line 2: a store starts with", self.error("\nstore = redis://db"))
        self.assertIn("SNOWFLAKE_STORE: a store starts", self.error("store = file:/x", store="x"))

    def test_other_unreadable_files(self):
        self.assertIn("UTF-16", self.error("dc = 1\n".encode("utf-16")))
        self.assertIn("unknown section [db]", self.error("[db]\ndc = 1\n"))
        self.assertIn("too large", self.error("#\n" * (1 << 20)))
        self.assertNotIn("\x1b", self.error("worker = \x1b[2J"))
        self.config.unlink()
        self.assertIn("No such file", self.command("slots", status=1))

    def test_the_environment_wins_unless_it_is_empty(self):
        self.config.write_text(f"store = file:{self.store}\ndc = 1\n")
        self.init()
        self.assertIn("dc 3 ", self.command("reserve", 0, dc=3))
        self.assertIn("dc 1 ", self.command("reserve", 0, dc=""))
        self.assertIn("SNOWFLAKE_WORKER: worker must", self.command("slots", status=1, worker="x"))

    def test_no_error_shows_a_password(self):
        for text in ("store = nosuch://user:hunter2@db/x", 'store = "etcd://user:hunter2@db',
                     'store_password = "hunter2', "store_password hunter2=x", "hunter2",
                     "store postgresql://user:hunter2@db", "stor = etcd://user:hunter2@db"):
            with self.subTest(text):
                self.assertNotIn("hunter2", self.error(text))

    def test_the_password_file(self):
        path = self.folder / "password"
        self.assertIn("No such file", self.error("", store_password_file=path))
        path.write_text("\n")
        self.assertIn("is empty", self.error("", store_password_file=path))
        self.assertIn("not both", self.error("store_password = x", store_password_file=path))


class Usage(HostCase):
    def test_bad_usage_is_status_2(self):
        self.init()
        for args, cause in {
            "": "name a command",
            "start": "unknown command 'start'",
            "slots --frob": "unknown option '--frob'",
            "slots -x": "unknown option '-x'",
            "slots 4": "does not take '4'",
            "run --json": "run does not take --json",
            "init --floor": "needs a value",
            "init --floor 01/02/2026": "--floor:",
            "init --floor now --after-id 1": "not both",
            "init --layout sonyflake": "cannot make ids",
            "init --layout seata": "cannot make ids",
            "init --layout 20,1,1,40@now-1s": "seq_bits must be 0 to 31",
            "delay --dc 1 1": "needs --floor or --after-id",
            "repair --header 1": "does not take '1'",
            "repair --layout twitter 1": "goes with --header",
            "who": "needs an id",
            "who 2.1364E+18": "is not an id",
            "reserve 1": "give --dc",
            "reserve --dc 4 1": "from 0 to 3",
            "reserve --dc 1 1 4": "from 0 to 3",
            "reserve --dc 1 2-1": "not a list",
            "reserve --dc 1 1,": "not a list",
            "reserve --dc 1 --floor now 1": "go with --undo",
        }.items():
            with self.subTest(args):
                self.assertIn(cause, self.command(*args.split(), status=2))
        self.assertEqual(self.slots(), {})

    def test_abbreviations_still_work(self):
        self.init()
        self.assertIn("reserved for x", self.command("reserve", "--d", 1, "--fo=x", 1))
        self.assertIn("is free", self.command("reserve", "--u", "--d=1", "--fl", "now", 1))
        self.assertIn("usage:", self.command("--he"))

    def test_the_manual_has_every_command_and_option(self):
        manual = (tap.ROOT / "docs/snowflaked.md").read_text()
        for line in self.command("--help").splitlines():
            if line.startswith("  ") and line[2] != " ":
                self.assertIn(f"| `{line.split()[0]}", manual)
                for option in [word.strip("[]") for word in line.split() if "--" in word]:
                    self.assertIn(option, manual)

    def test_without_a_module(self):
        self.assertIn("is the module loaded?", self.command("run", status=1, dc=1, worker=1))
        self.command("release")
        self.assertIn("cannot reach a running snowflaked", self.command("confirm-clock", status=1))


class Init(HostCase):
    def test_it_needs_no_slot_and_no_module_and_may_be_repeated(self):
        self.assertIn(f"41,5,5,12@{EPOCH_MS}", self.command("init"))
        header = (self.store / "header").read_bytes()
        self.assertIn("already exists", self.command("init"))
        self.assertIn("earlier floor", self.command("init", "--floor", "now+1h", status=1))
        message = self.command("init", "--layout", "41,5,5,12@1420070400000", status=1)
        self.assertIn(f"@{EPOCH_MS}, not 41,5,5,12@1420070400000", message)
        self.assertEqual((self.store / "header").read_bytes(), header)
        self.assertEqual(len(self.slots("--all")), 1024)

    def test_layouts(self):
        for number, (given, stored) in enumerate({
            "41,3,12@2020-01-01": "41,0,3,12@1577836800000",
            "41,0,3,12@0": "41,0,3,12@0",
            "41,3,0,12@0": "41,3,0,12@0",
            "time:41,sequence:12@0": "41,0,0,12@0",
        }.items()):
            with self.subTest(given):
                self.assertIn(f"layout {stored},", self.command(
                    "init", "--layout", given, store=f"file:{self.store}{number}"))
        self.assertIn("ran out at 2020-01-01", self.command(
            "init", "--layout", "20,1,1,12@2020-01-01", "--floor", "2020-01-01", status=1))
        self.assertIn("16 bits", self.command("init", "--layout", "41,9,8,5@0", status=1))

    def test_no_other_command_creates_a_store(self):
        for args in ["slots"], ["who", 1], ["reserve", 1], ["repair", 1], ["delay", "--undo", 1]:
            self.assertIn("snowflaked init", self.command(*args, status=1, dc=1))
        self.assertFalse(self.store.exists())

    def test_only_a_fresh_folder_changes_owner(self):
        self.init()
        user = os.geteuid() or pwd.getpwnam("nobody").pw_uid
        self.assertEqual({path.stat().st_uid for path in self.store.rglob("*")}, {user})
        if user != os.geteuid():
            self.command("init", store=f"file:{self.folder}", status=1)
        self.assertEqual(self.folder.stat().st_uid, os.geteuid())


class Slots(HostCase):
    def setUp(self):
        super().setUp()
        self.env["SNOWFLAKE_DC"] = "1"
        self.init()

    def test_reserve_and_give_back(self):
        name = 'old "billing" \\ <b>%s'
        self.command("reserve", "--for", name, "0-1,3")
        self.assertEqual({slot: (row["state"], row["host"]) for slot, row in self.slots().items()},
                         {(1, worker): ("reserved", name) for worker in (0, 1, 3)})
        self.assertIn("and 13 unused", self.command("slots"))
        self.assertIn("already reserved", self.command("reserve", "--for", "x", 1, status=1))

        before = now_ms()
        self.command("reserve", "--undo", 0)
        self.assertGreater(self.slots()[1, 0]["end_ms"], before)
        ahead = before + 3600000
        self.command("reserve", "--undo", "--after-id", small_id(ahead, 1, 1), "--force", "1-2")
        self.command("reserve", "--undo", "--floor", "now", "1-2")
        for worker in 1, 2:
            row = self.slots("--dc", 1)[1, worker]
            self.assertEqual((row["state"], row["end_ms"]), ("released", ahead + 1))

    def test_who(self):
        self.command("reserve", "--for", "first", 2)
        self.command("reserve", "--undo", "--floor", FLOOR_MS + 1000, 2)
        self.command("reserve", "--for", "second", 2)
        for ms, host in (FLOOR_MS, "first"), (FLOOR_MS + 999, "first"), (FLOOR_MS + 1000, "second"):
            number = small_id(ms, 1, 2)
            self.assertEqual(json.loads(self.command("who", "--json", number)),
                             {"id": str(number), "dc": 1, "worker": 2, "unix_ms": ms, "host": host})
        self.assertIn("floor", self.command("who", small_id(FLOOR_MS - 1, 1, 2), status=1))
        self.assertIn("no lease", self.command("who", small_id(FLOOR_MS, 1, 3), status=1))
        self.assertIn("too large", self.command("who", make_id(EPOCH_MS + 2**41, 0, 0), status=1))

    def test_a_lost_record_is_not_an_unused_slot_until_it_is_repaired(self):
        self.command("reserve", 0)
        self.record_file(1, 1).unlink()
        os.truncate(self.record_file(1, 2), 10)
        self.assertIn("missing or corrupt records: 2", self.command("slots", status=1))
        self.command("reserve", 1, status=1)

        before = now_ms()
        self.assertIn("worker 0 is intact", self.command("repair", "0-2", window="1h"))
        slots = self.slots()
        self.assertEqual(slots[1, 0]["state"], "reserved")
        for worker in 1, 2:
            self.assertGreaterEqual(slots[1, worker]["end_ms"], before + 3600000)


tap.main()
