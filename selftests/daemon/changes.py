#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""delay, reserve --undo, repair and init on a file store, with no daemon running."""
import os
import re
import shlex
import subprocess
import zlib

import tap
from common import EPOCH_MS, FLOOR_MS, SMALL, HostCase, now_ms, small_id

HOUR = 3600000
# An id of another layout, which this one reads as a time in 2053.
FOREIGN_ID = 5674781293195218178


def sealed(text):
    """A file of the store, with its checksum and its version."""
    text += f"crc32 {zlib.crc32(text.encode()):08x}\nversion 7 "
    return text + f"{zlib.crc32(text.encode()):08x}\n"


class Store(HostCase):
    def setUp(self):
        super().setUp()
        self.env["SNOWFLAKE_DC"] = "1"
        self.init()

    def contents(self):
        return {path: path.read_bytes() for path in self.store.rglob("*") if path.is_file()}

    def refusal(self, *args, **keys):
        before = self.contents()
        message = self.command(*args, status=1, **keys)
        self.assertEqual(self.contents(), before)
        return message

    def hold(self, worker, end_ms, renew_ms=100):
        self.record_file(1, worker).write_text(sealed(
            f"snowflake-record 1\nslot 1 {worker}\nstate held\ntoken {'1' * 32}\n"
            f'renew_ms {renew_ms}\nbooted_ms 0\ntenure {FLOOR_MS} {end_ms} "web"\n'))

    def end(self, worker):
        return self.slots()[1, worker]["end_ms"]


class Delay(Store):
    def test_it_keeps_a_reservation_that_undo_would_end(self):
        self.command("reserve", "--for", "billing", 2)
        ahead = now_ms() + HOUR
        after = "--after-id", small_id(ahead, 1, 0)
        self.assertRegex(self.refusal("reserve", "--undo", *after, "0-3"),
                         "worker 2 is reserved for billing.*snowflaked delay")
        self.command("delay", *after, "0-3")
        self.assertEqual([row["state"] for row in self.slots().values()],
                         ["released", "released", "reserved", "released"])
        self.assertIn("no longer reserved for billing", self.command("reserve", "--undo", 2))
        self.assertEqual({self.end(worker) for worker in range(4)}, {ahead + 1})

    def test_a_floor_over_a_day_ahead_needs_force_and_can_be_taken_back(self):
        self.command("reserve", "--for", "billing", 1)
        for worker, command in enumerate([["delay"], ["reserve", "--undo"]]):
            args = *command, "--after-id", FOREIGN_ID, worker
            self.assertRegex(self.refusal(*args), f"until 2053-.*layout, {SMALL}\\?.*--force")
            self.assertIn("free from 2053-", self.command(*args, "--force"))
            self.assertRegex(self.command("delay", "--undo", worker), "from 2053-.*--force")
            before = now_ms()
            self.command("delay", "--undo", "--force", worker)
            self.assertTrue(before < self.end(worker) <= now_ms() + 1)

    def test_so_can_that_of_init(self):
        self.store = self.folder / "other"
        self.env["SNOWFLAKE_STORE"] = f"file:{self.store}"
        args = "init", "--layout", SMALL, "--after-id", FOREIGN_ID
        self.assertIn("until 2053-", self.command(*args, status=1))
        self.assertFalse(self.store.exists())
        self.assertIn("floor 2053-", self.command(*args, "--force"))
        self.assertGreater(min(row["end_ms"] for row in self.slots().values()), 2.6e12)
        right = now_ms() + HOUR
        self.command("delay", "--undo", "--floor", right, "--force", "0-3")
        self.assertEqual(self.end(3), right)

    def test_an_id_that_was_named_outlasts_a_plain_undo(self):
        named = now_ms() + HOUR
        after = "--after-id", small_id(named, 1, 0)
        self.command("delay", "--floor", "now+2h", "0-3")
        self.command("delay", *after, 0)
        self.record_file(1, 1).unlink()
        self.command("repair", *after, 1)
        self.command("reserve", 2)
        self.command("reserve", "--undo", *after, 2)
        self.command("delay", "--undo", *after, 3)
        self.command("delay", "--undo", "0-3")
        self.assertEqual({self.end(worker) for worker in range(4)}, {named + 1})
        self.command("delay", "--undo", "--force", "0-3")
        self.assertLess(max(self.end(worker) for worker in range(4)), named)

    def test_undo_stops_at_what_was_granted(self):
        granted = now_ms() - HOUR
        self.hold(1, granted)
        self.command("delay", "--floor", "now+1h", 1)
        self.assertIn("watching", self.warnings)
        self.command("delay", "--undo", "--floor", FLOOR_MS, 1)
        self.assertEqual(self.end(1), granted)
        self.assertIn("web", self.command("who", small_id(granted - 1, 1, 1)))

        self.hold(2, granted + 2 * HOUR)
        self.command("delay", "--undo", 2)
        self.assertEqual(self.slots()[1, 2]["state"], "held")
        self.assertEqual(self.end(2), granted + 2 * HOUR)

    def test_one_held_slot_refuses_them_all(self):
        self.hold(3, now_ms() + HOUR)
        for args in ["delay", "--floor", "now+2h"], ["reserve"]:
            self.assertIn("held by web", self.refusal(*args, "0-3"))

    def test_no_name_can_pass_for_a_delay(self):
        for name in "x (delayed)", "x (issued)":
            self.command("reserve", "--for", name, 1, status=2)


class Repair(Store):
    def truncate(self, worker, length=20):
        os.truncate(self.record_file(1, worker), length)

    def test_the_time_of_the_damaged_file(self):
        written = now_ms() + 30000
        self.truncate(1)
        os.utime(self.record_file(1, 1), ns=(0, written * 1000000))
        self.command("repair", 1)
        self.assertRegex(self.warnings, "clock is .* behind the time at which the store")
        self.assertGreaterEqual(self.end(1), written + 10000)

    def test_other_records_in_any_dc(self):
        self.hold(2, end := now_ms() + HOUR)
        self.record_file(0, 1).unlink()
        self.command("repair", "--dc", 0, 1)
        self.assertIn("behind the record of dc 1 worker 2", self.warnings)
        self.assertGreater(self.slots()[0, 1]["end_ms"], end)

    def test_what_is_left_of_the_text(self):
        self.hold(1, end := now_ms() + HOUR)
        self.truncate(1, self.record_file(1, 1).read_text().index("crc32"))
        self.command("repair", 1)
        self.assertNotIn("reserved", self.warnings)
        self.assertGreaterEqual(self.end(1), end)

    def test_evidence_from_the_far_future_is_shown_first(self):
        self.hold(2, now_ms() + 730 * 24 * HOUR)
        self.truncate(1)
        self.assertIn("the record of dc 1 worker 2", self.refusal("repair", 1))
        self.command("repair", "--floor", "now+1h", 1)
        self.assertLess(self.end(1), now_ms() + 2 * HOUR)

    def test_a_delay_of_another_slot_is_no_evidence(self):
        self.command("delay", "--after-id", FOREIGN_ID, "--force", 2)
        self.truncate(1)
        self.command("repair", 1)
        self.assertLess(self.end(1), now_ms() + HOUR)

    def test_an_earlier_floor_is_warned_of_and_cannot_be_undone_further(self):
        self.truncate(1)
        self.command("repair", "--floor", floor := now_ms() + 1000, 1, window="1h")
        self.assertIn("ids can repeat", self.warnings)
        self.command("delay", "--undo", "--floor", FLOOR_MS, 1)
        self.assertEqual(self.end(1), floor)

    def test_an_id_does_not_lower_the_floor_below_a_grant_that_may_be_in_force(self):
        self.truncate(1)
        self.command("repair", "--after-id", small_id(before := now_ms(), 1, 1), 1, window="1h")
        self.assertGreaterEqual(self.end(1), before + HOUR)

    def test_reservations(self):
        self.command("reserve", "--for", "billing", "1-3")
        self.truncate(1, self.record_file(1, 1).read_text().index("crc32"))
        self.truncate(2)
        self.truncate(3)
        self.assertIn("reserved for billing", self.command("repair", 1))
        self.assertIn("reserved for billing", self.command("repair", "--for", "billing", 2))
        self.assertEqual(self.warnings, "")
        self.command("repair", 3, window="1s")
        self.assertIn("if dc 1 worker 3 was reserved", self.warnings)
        self.command("reserve", "--for", "billing", 3)
        self.assertEqual({row["state"] for row in self.slots().values()}, {"reserved"})

    def test_a_damaged_format_number_is_corrupt_and_a_true_one_is_newer(self):
        path = self.record_file(1, 1)
        text = path.read_text().replace("record 1", "record 3")
        path.write_text(sealed(text[:text.index("crc32")]))
        self.assertIn("newer format", self.refusal("repair", 1))
        path.write_text(text)
        self.assertIn("is corrupt", self.refusal("reserve", 1))
        self.assertIn("is repaired", self.command("repair", 1))


class Header(Store):
    OTHER = "41,2,2,18@1420070400000"

    def test_init_refuses_and_repair_restores_the_copy(self):
        header = self.store / "header"
        text = header.read_text().rsplit("version", 1)[0]
        header.unlink()
        for layout in SMALL, self.OTHER, f"41,1,2,19@{EPOCH_MS}":
            self.assertIn("repair --header", self.refusal("init", "--layout", layout))
        self.assertIn(f"{SMALL}, not", self.refusal("repair", "--header", "--layout", self.OTHER))
        self.assertIn("from its copy", self.command("repair", "--header"))
        self.assertTrue(header.read_text().startswith(text))
        os.truncate(header, 9)
        self.assertIn("repair --header", self.refusal("slots"))
        self.command("repair", "--header")
        self.assertIn("intact", self.command("repair", "--header"))

    def test_with_no_copy(self):
        self.hold(1, now_ms())
        (self.store / "header").unlink()
        (self.store / "memo").unlink()
        self.assertIn("repair --header", self.refusal("init", "--layout", self.OTHER))
        self.assertIn("give --layout", self.refusal("repair", "--header"))
        for layout in "41,1,2,19", "41,2,1,19", "41,3,2,17", "41,2,3,17":
            self.assertIn("are not those of", self.refusal(
                "repair", "--header", "--layout", f"{layout}@{EPOCH_MS}"))
        self.command("repair", "--header", "--layout", SMALL)
        self.assertEqual(self.slots()[1, 1]["host"], "web")

    def test_an_interrupted_init_may_be_repeated(self):
        for name in "header", "memo", "slots/3/3":
            (self.store / name).unlink()
        self.init()
        self.assertEqual(len(self.slots("--all")), 16)

    def test_repair_makes_no_store(self):
        self.assertIn("snowflaked init", self.command(
            "repair", "--header", "--layout", SMALL, status=1, store=f"file:{self.folder}/none"))


class Identity(Store):
    OTHER = "0" * 32

    def store_id(self, *args, **keys):
        return re.search("^store id ([0-9a-f]{32})$", self.command(*args, **keys), re.M)[1]

    def test_each_store_has_its_own_and_keeps_it(self):
        ours = self.store_id("slots")
        self.assertEqual(self.store_id("init"), ours)
        self.assertEqual(self.store_id("check", worker=1, store_id=ours.upper()), ours)
        self.assertEqual(self.slots("--all")[0, 0]["store_id"], ours)
        self.assertNotEqual(self.store_id("init", "--layout", SMALL,
                                          store=f"file:{self.folder}/other"), ours)

    def test_store_id_refuses_another_store_and_makes_none(self):
        missing = self.folder / "missing"
        for args in (["init"], ["check"], ["slots"], ["reserve", 1], ["repair", 1],
                     ["delay", "--floor", "now+1h", 1]):
            for store in self.store, missing:
                self.assertIn("snowflaked migrate", self.refusal(
                    *args, store=f"file:{store}", store_id=self.OTHER, worker=1))
        self.assertIn("snowflaked migrate", self.refusal("repair", "--header", store_id=self.OTHER))
        self.assertFalse(missing.exists())
        for wrong in "abc", self.OTHER + "0", "g" * 32:
            self.assertIn("32 hex digits", self.refusal("slots", store_id=wrong))

    def test_a_store_without_one_gets_one_but_not_from_check(self):
        (self.store / "identity").unlink()
        before = self.contents()
        self.assertIn("no id yet", self.command("check", worker=1))
        self.assertIn("is missing, not 0000", self.refusal("slots", store_id=self.OTHER))
        self.assertEqual(self.contents(), before)
        self.assertEqual(self.store_id("slots"), self.store_id("slots"))

    def test_a_damaged_one_is_repaired_from_store_id(self):
        ours = self.store_id("slots")
        os.truncate(self.store / "identity", 30)
        self.assertIn("repair --header", self.refusal("slots"))
        self.assertEqual(self.store_id("repair", "--header", store_id=ours), ours)

    def test_format_1_of_a_store_that_has_moved(self):
        """Never change the samples: stores in the field hold these bytes."""
        for name, path in [("identity", self.store / "identity"),
                           ("closed-slot-1-1", self.record_file(1, 1))]:
            text = (tap.ROOT / "selftests/stores/samples/v1" / name).read_text()
            path.write_text(sealed(text[:text.index("crc32")]))
        self.assertEqual(self.store_id("slots"), "5c1e0d9f7a3b4c68912e7f60b4d8a3c5")
        self.assertEqual(self.slots("--all")[1, 1]["state"], "moved")
        self.assertIn("web", self.command("who", small_id(FLOOR_MS, 1, 1)))
        self.assertIn("moving to another",
                      self.refusal("migrate", "--to", f"file:{self.folder}/other"))

    def test_check_names_what_run_would_refuse(self):
        self.command("reserve", "--for", "billing", 2)
        self.assertIn("set dc and worker", self.refusal("check"))
        self.assertIn("does not fit", self.refusal("check", worker=4))
        self.assertIn("reserved for billing", self.refusal("check", worker=2))
        self.assertIn(f"are {SMALL}", self.refusal("check", worker=1, layout="twitter"))


class Pages(HostCase):
    def test_the_commands_of_migration_md(self):
        page = (tap.ROOT / "docs/migration.md").read_text()
        lines = re.findall(r"^(?:\$ )?(snowflake(?:d|ctl) .*)$", page, re.M)
        self.assertGreater(len(lines), 5)
        for program, *args in map(shlex.split, lines):
            if program == "snowflaked":
                self.command(*args)
            else:
                subprocess.run([tap.BUILD / "bin" / program, *args], env=self.env, check=True,
                               stdout=subprocess.DEVNULL)
        self.assertEqual([slot for slot, row in self.slots().items() if row["state"] == "reserved"],
                         [(1, 20)])


tap.main()
