#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""snowflakectl audit."""
import array
import random
from decimal import Decimal
from pathlib import Path

import tap
from ctl import CTL, Case, make_id, objects, on_terminal, run

MS = 1700000000123
A, B, C = make_id(MS), make_id(MS, sequence=1), make_id(MS + 1, 2, 9)
AUDIT = ("audit", "--layout", "twitter")


def lines(*ids):
    return "".join(f"{number}\n" for number in ids)


def raw(ids):
    return array.array("Q", ids).tobytes()


class Findings(Case):
    def test_clean(self):
        self.assertEqual(self.json(*AUDIT, "-", data=lines(C, A, B)), {
            "duplicates": [], "future": [],
            "slots": [{"dc": 1, "worker": 4, "node": 36, "count": 2},
                      {"dc": 2, "worker": 9, "node": 73, "count": 1}],
            "layout": "twitter", "ids": 3, "distinct_ids": 3, "duplicated_ids": 0, "future_ids": 0,
            "refused": 0, "empty_cells": 0, "unread_files": 0, "first_ms": MS, "last_ms": MS + 1,
            "truncated": False})

    def test_empty(self):
        for text in "", "id\n", "[]\n":
            done = run(*AUDIT, "--json", self.file(text))
            [value] = objects(done)
            self.assertEqual((value["ids"], value["slots"], value["first_ms"]), (0, [], None))
            self.assertEqual(done.returncode, 0)
            self.assertIn("warning: it holds no ids", done.err)

    def test_places(self):
        first, second = self.file(lines(C, A, B)), self.file(f"id\n\n{A}\n{C}\n{C}\n")
        with first.open() as stdin:
            places = self.json(*AUDIT, "-", second, status=1, data=None, stdin=stdin)["places"]
        self.assertEqual([(int(at["id"]), at["file"], at["line"]) for at in places],
                         [(A, "-", 2), (A, str(second), 3),
                          (C, "-", 1), (C, str(second), 4), (C, str(second), 5)])
        shown = run(*AUDIT, first, "-", data=lines(B)).out
        self.assertRegex(shown, f"count=2\n +in +{first}, line 3\nslot")
        many = self.file(lines(*range(1500), *range(1500), *[0] * 20))
        value = self.json(*AUDIT, "--limit", "all", many, status=1)
        self.assertEqual((len(value["duplicates"]), len(value["places"])), (1500, 10 + 2 * 999))

    def test_ulids_and_uuids(self):
        ulid, uuid7 = "01HF7YAT3VABCDEFGHJKMNPQRS", "018bcfe5-687c-7abc-8def-0123456789ab"
        uuid4, late = "f47ac10b-58cc-4372-a567-0e02b2c3d479", "7" + ulid[1:]
        path = self.file(lines(uuid4, ulid, A, A, uuid7, late, ulid.lower(), uuid4.upper()))
        value = self.json(*AUDIT, path, status=1)
        self.assertEqual([item["id"] for item in value["duplicates"]], [str(A), ulid, uuid4])
        self.assertEqual([item["id"] for item in value["future"]], [late])
        self.assertEqual([at["line"] for at in value["places"]], [3, 4, 2, 7, 1, 8])
        self.assertEqual((value["ids"], value["distinct_ids"], value["first_ms"]), (8, 5, MS))
        value = self.json("audit", "-", data=lines(uuid4, uuid7))
        self.assertEqual((value["first_ms"], value["last_ms"]), (MS + 1, MS + 1))
        same = "01J2VZHEW5GATWJGM56CS5Q64A", "0190b7f8-bb85-82b5-c942-8533325b988a"
        value = self.json("audit", "--layout", "ulid", "-", data=lines(*same), status=1)
        self.assertEqual(value["duplicates"][0]["time"], "2024-07-15T19:57:29.861Z")

    def test_the_time_below_the_slot(self):
        ids = [worker << 53 | ms << 12 for worker, ms in ((1, 2**41 - 1), (2, 7), (3, 5))]
        value = self.json("audit", "--layout", "seata", "-", data=lines(*ids), status=1)
        self.assertEqual(([item["id"] for item in value["future"]], value["first_ms"]),
                         ([str(ids[0])], 1588435200005))

    def test_slots_too_wide_for_a_table(self):
        value = self.json("audit", "--layout", "time:20,host:40@0", "-",
                          data=lines(2**39, 2**40 + 5, 2**41 + 2**39))
        self.assertEqual(value["slots"], [{"host": 5, "count": 1}, {"host": 2**39, "count": 2}])

    def test_rounded_ids(self):
        true = [make_id(MS + 7919 * i) for i in range(200)]
        self.ok(*AUDIT, "-", data=lines(*true))
        spreadsheet = [round(number, -4) for number in true]
        javascript = [int(Decimal(repr(float(number + 1000)))) for number in true]
        for ids in spreadsheet, javascript, true + spreadsheet[:1] * 2:
            self.assertRegex(run(*AUDIT, "-", data=lines(*ids)).err, "warning: .*digits were lost")

    def test_ids_that_went_through_a_double(self):
        busy = [make_id(MS + i // 700, sequence=i % 700) for i in range(2000)]
        quiet = [make_id(MS + 7919 * (i // 3), sequence=i % 3) for i in range(200)]
        for true in busy, quiet:
            self.ok(*AUDIT, "-", data=lines(*true))
            self.ok("decode", "-", data=lines(*true))
            self.assertEqual(run(*AUDIT, "-", data=lines(*true, true[0])).err, "")
            self.assertRegex(run(*AUDIT, "-", data=lines(*(int(float(n)) for n in true))).err,
                             r"\A.*warning: .*digits were lost.*float.*\n\Z")
        for ids in [int(float(n)) for n in busy], [round(n, -4) for n in quiet], [round(A, -4)]:
            for done in run("decode", "-", data=lines(*ids)), run("decode", *ids):
                self.assertEqual((done.returncode, done.out.count("\n")), (0, len(ids)))
                self.assertRegex(done.err, "warning: .*digits were lost")

    def test_a_duplicate_across_files(self):
        files = self.file(lines(C, A)), self.file(lines(B, C, C))
        self.assertEqual(self.json(*AUDIT, *files, status=1)["duplicates"], [
            {"id": str(C), "unix_ms": MS + 1, "time": "2023-11-14T22:13:20.124Z",
             "dc": 2, "worker": 9, "node": 73, "count": 3}])
        shown = run(*AUDIT, *files).out
        self.assertRegex(shown, f"duplicate +{C} +2023-11-14T22:13:20.124Z +dc=2 worker=9 .*=3\n")
        self.assertIn("5 (3 distinct)", shown)

    def test_future(self):
        value = self.json(*AUDIT, "--now", MS, "-", data=lines(A, B, C), status=1)
        self.assertEqual([item["id"] for item in value["future"]], [str(C)])
        self.ok(*AUDIT, "--now", MS + 1, "-", data=lines(A, B, C))
        value = self.json(*AUDIT, "-", data=lines(A, 2**63 - 1), status=1)
        self.assertEqual(value["future_ids"], 1)

    def test_slots_below_the_sequence(self):
        value = self.json("audit", "--layout", "sonyflake", "-", data=lines(7, 1 << 16 | 7, 8))
        self.assertEqual(value["slots"], [{"machine": 7, "count": 2}, {"machine": 8, "count": 1}])

    def test_limit(self):
        data = lines(*range(1500), *range(1500))
        for args, listed in ((), 1000), (("--limit", 0), 0), (("--limit", "all"), 1500):
            value = self.json(*AUDIT, *args, "-", data=data, status=1)
            self.assertEqual((len(value["duplicates"]), value["duplicated_ids"]), (listed, 1500))
            self.assertEqual(value["truncated"], listed < 1500)

    def test_memory(self):
        count, source = 2**21, random.Random(1)
        args = "audit", "--layout", "discord", "--encoding", "raw", "-"
        small = self.peak_bytes(*args, chunks=[bytes(8)])
        large = self.peak_bytes(*args, chunks=[source.randbytes(8 * count)])
        # ThreadSanitizer keeps several bytes of its own for each of ours.
        limit = 100 if b"__tsan_init" in Path(CTL).read_bytes() else 10
        self.assertTrue(7 * count < large - small <= limit * count, large - small)

    def test_progress_only_on_a_terminal(self):
        path = self.file(lines(A, B))
        self.assertRegex(on_terminal(*AUDIT, path), r"\A\rreading: [^\n]*\r +\rslot")
        self.ok(*AUDIT, path)


class Input(Case):
    def test_refusals_fail_the_audit(self):
        path = self.file(lines(A, "2.1364E+18", 2**63, f"https://example.com/{C}", B))
        done = run(*AUDIT, "--json", path)
        self.assertEqual((done.returncode, objects(done)[0]["ids"]), (1, 2))
        self.assertRegex(done.err, f"{path}: line 2: .*lost.*\n.*3: .*too large.*\n.*4: .*text")

    def test_unreadable_files(self):
        path = self.file(lines(A))
        for bad, cause in (path.parent / "absent", "No such file"), (path.parent, "directory"):
            done = run(*AUDIT, bad, path)
            self.assertEqual(done.returncode, 1)
            self.assertRegex(done.err, f"{bad}: .*{cause}")
            self.assertIn("incomplete", done.out)

    def test_raw(self):
        args = *AUDIT, "--encoding", "raw", "-"
        value = self.json(*args, data=raw([A, B, A]), status=1)
        self.assertEqual(value["duplicates"][0]["id"], str(A))
        self.assertIn("id 2: it has only 7 of", run(*args, data=raw([A, B])[:-1]).err)
        self.assertIn("decimal text", run(*args, data=lines(A, B)).err)
        self.assertIn("--encoding raw", run(*AUDIT, "-", data=raw([A, B])).err)

    def test_tables(self):
        for text in [
            f"id\n{A}\n{A}\n",
            f'user_id,id,note\n1,{A},"a,\n""b"""\n2,"{A}",\n',
            f'\ufeff"id";"x,y"\r\n{A};1,5\r\n;\r\n{A};2\r\n',
            f"sep=;\nExport of posts\n\nn; Id \n1; {A} \n\n2; \"{A}\"",
            f"ID\tid\r1\t{A}\r2\t{A}\r",
            f" n | id\n 1 | {A}\n 2 | {A}\n",
            f"n,id\n1,{A},,\nn,id\n2,'{A}\n",
            f'n,id\n1,="{A}"\n2,"=""{A}"""\n',
            f'note,id\n"{"x" * 200000}",{A}\n5" disk,{A}\n',
        ]:
            for charset in "utf-8", "utf-16-le":
                with self.subTest(text[:60], charset=charset):
                    value = self.json(*AUDIT, "--column", "id", "-", data=text.encode(charset),
                                      status=1)
                    self.assertEqual((value["ids"], value["refused"], value["duplicates"][0]["id"]),
                                     (2, 0, str(A)))

    def test_empty_cells_are_counted(self):
        value = self.json(*AUDIT, "--column", "id", "-", data=f"n,id\n1,\n2,{A}\n")
        self.assertEqual((value["ids"], value["empty_cells"]), (1, 1))

    def test_bad_tables(self):
        for text, cause in [
            (f"n,key\n1,{A}\n", "--column 'id': no heading"), ("", "no heading"),
            (f"id,id\n{A},{B}\n", "2 columns have that name"),
            (f"price,id\n1,50,{A}\n", "line 2: the heading has 2 cells, and this row has 3"),
            (f'n,id\n"a\nb",{A}\n3\n', "line 4: .*this row has 1"),
            (f'n,id\n1,{A}\n"2,{B}\n3,{C}\n', "line 3: a quote is never closed"),
            (f"n,id\n1,{'1' * 65537}\n", "line 2: .*64 KiB"),
        ]:
            done = run(*AUDIT, "--column", "id", "-", data=text)
            self.assertEqual(done.returncode, 1)
            self.assertRegex(done.err, cause)
        self.assertIn("needs --column", run(*AUDIT, "-", data=f"n,id\n1,{A}\n").err)


tap.main()
