#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Tables and JSON, as decode and audit read them. make-exports wrote the files in exports/."""
import csv
import io
import json
import random
import resource
import subprocess
import textwrap
from pathlib import Path

import tap
from ctl import Case, objects, run

EXPORTS = Path(__file__).parent / "exports"
A, B, C, D = 1593572310593806338, 1724551110972293162, 1785223470585921538, 1785223470585921539
IDS, PARENTS = [A, A, B, C, D], [B, A]
TWITTER = ("--layout", "twitter", "--json", "-")


class Tables(Case):
    def ids(self, data, *args):
        done = self.ok("decode", *args, *TWITTER, data=data)
        return [int(value["id"]) for value in objects(done)]

    def fails(self, cause, data, *args):
        done = run("audit", *args, *TWITTER, data=data)
        self.assertEqual(done.returncode, 1, data)
        self.assertRegex(done.err, cause)


class Exports(Tables):
    def test_whole_tables(self):
        unnamed = {"psql-no-heading.csv", "mysql-no-heading.txt", "mysql-outfile.csv"}
        quoting = {"psql-copy.tsv": "none", "mysql-batch.tsv": "none", "mysql-outfile.csv": "mysql"}
        paths = [path for path in sorted(EXPORTS.iterdir())
                 if not any(word in path.name for word in ("one-column", "empty", "list"))]
        self.assertEqual(len(paths), 23)
        for path in paths:
            text = path.read_bytes().decode().replace("\r\n", "\n")
            options = ["--quoting", quoting[path.name]] if path.name in quoting else []
            first, second = (2, 3) if path.name in unnamed else ("id", "parent_id")
            for data in text, ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"):
                with self.subTest(path.name):
                    self.assertEqual(self.ids(data, "--column", first, *options), IDS)
                    self.assertEqual(self.ids(data, "--column", second, *options), PARENTS)
            with self.subTest(path.name):
                value = self.json("audit", *TWITTER[:2], "--column", second, *options, path)
                # Its Markdown does not show where a row ends.
                self.assertEqual(value["empty_cells"], 5 if "markdown" in path.name else 3)
                self.assertEqual(self.ids(text + text, "--column", first, *options), IDS * 2)

    def test_no_column_is_needed_where_it_is_plain(self):
        names = "psql.txt psql-expanded.txt mysql.txt mysql-vertical.txt sqlite-box.txt psql.jsonl"
        for path in *EXPORTS.glob("*one-column*"), *map(EXPORTS.joinpath, names.split()):
            self.assertEqual(self.ids(path.read_bytes()), IDS, path.name)

    def test_as_pasted(self):
        for name in "psql.txt", "mysql.txt", "sqlite-box.txt", "psql.jsonl":
            text = (EXPORTS / name).read_text()
            forms = [text.replace("\n", "  \n"), f"```text\n{text}```\n"]
            if name != "mysql.txt":
                forms.append(textwrap.indent(text, "    "))
            for data in forms:
                self.assertEqual(self.ids(data), IDS, data)

    def test_by_position(self):
        for name, column in [("sqlite-list.txt", 1), ("psql-one-column-tuples.txt", 1),
                             ("psql.txt", 2), ("psql.csv", 2), ("mysql.txt", 2),
                             ("sqlite-column.txt", 2)]:
            self.assertEqual(self.ids((EXPORTS / name).read_bytes(), "--column", column), IDS, name)

    def test_an_empty_table(self):
        done = run("audit", EXPORTS / "psql-empty.txt")
        self.assertEqual(done.returncode, 0)
        self.assertIn("holds no ids", done.err)

    def test_joined_tables_whose_columns_differ(self):
        data = b"".join((EXPORTS / name).read_bytes() for name in (
            "psql.txt", "psql-border-0.txt", "mysql.txt", "sqlite-box.txt", "psql-one-column.txt"))
        self.assertEqual(self.ids(data, "--column", "id"), IDS * 5)

    def test_the_shared_inputs(self):
        folder = tap.ROOT.parent / "shared/inputs"
        if not folder.exists():
            self.skipTest("optional: ../shared/inputs is absent")
        for name, count, *args in [
            ("psql-default.txt", 3), ("psql-default.txt", 3, "--column", "id"), ("url-id.txt", 1),
            ("null-cells.tsv", 1, "--column", "parent_id"), ("no-heading.csv", 3, "--column", 1),
            ("rows.jsonl", 3, "--column", "id"), ("httpd-answer.json", 2),
        ]:
            self.assertEqual(len(self.ids((folder / name).read_bytes(), *args)), count, name)
        self.fails("line 2: the quoting", (folder / "quote-hides-duplicate.tsv").read_bytes(),
                   "--column", "id")
        self.fails("digits were lost", (folder / "rounded-ids.txt").read_bytes())


class NoRowIsLost(Tables):
    def test_ambiguous_quoting_names_the_line(self):
        for name, line, column in [("psql-copy.tsv", 2, "id"), ("mysql-batch.tsv", 2, "id"),
                                   ("mysql-outfile.csv", 4, 2)]:
            self.fails(f"line {line}: the quoting is ambiguous.*--quoting none",
                       (EXPORTS / name).read_bytes(), "--column", column)

    def test_true_csv_that_looks_ambiguous(self):
        self.assertEqual(self.ids(f'id,to\n{A},"Ann\n12, Main Street"\n', "--column", "id"), [A])
        data = f'id,note\n{A},"see\n{B},x"\n'
        self.fails("ambiguous", data, "--column", "id")
        self.assertEqual(self.ids(data, "--column", "id", "--quoting", "csv"), [A])

    def test_only_a_plausible_id_makes_quoting_ambiguous(self):
        for number in "JD0146000031", "1234567890123", "123456789012345", 9 * 10**18, "9" * 22:
            data = f'id,note\n{A},"tracking:\n{number},sent"\n'
            self.assertEqual(self.ids(data, "--column", "id"), [A], number)
        data = f'id,to\n,"Ann\n12, Main Street"\n{A},x\n'
        self.assertEqual(self.ids(data, "--column", "id"), [A])
        # Where the file's own ids are not plausible, nor need the hidden one be.
        for own, hidden in (5, 6), (9 * 10**18, 9 * 10**18 + 1), ("", A):
            self.fails("ambiguous", f'id,note\n{own},"see\n{hidden},x"\n', "--column", "id")

    def test_random_notes_in_each_way_of_quoting(self):
        """Every id is read, or the status is 1. With --quoting, every id is read."""
        def enclosed(cell):
            return '"' + "".join("\\" + c if c in '"\\\n' else c for c in cell) + '"'

        source = random.Random(1)
        for _ in range(150):
            place, delimiter = source.randrange(3), source.choice(",\t")
            ids = [A + i for i in range(source.randint(1, 5))]
            rows = [["".join(source.choices('""",\t\n\\ a7', k=source.randrange(5))) for _ in "ab"]
                    for _ in ids]
            for row, number in zip(rows, ids):
                row.insert(place, str(number))
            rfc = io.StringIO()
            csv.writer(rfc, delimiter=delimiter).writerows(rows)
            for quoting, between, text in [
                ("csv", delimiter, rfc.getvalue()),
                ("none", "\t", "".join("\t".join(repr(cell)[1:-1] for cell in row) + "\n"
                                       for row in rows)),
                ("mysql", delimiter, "".join(delimiter.join(map(enclosed, row)) + "\n"
                                             for row in rows)),
            ]:
                data = between.join("id" if i == place else "x" for i in range(3)) + "\n" + text
                done = run("decode", "--column", "id", *TWITTER, data=data)
                if quoting == "csv" or not done.returncode:
                    self.assertEqual([int(value["id"]) for value in objects(done)], ids, data)
                else:
                    self.assertEqual(self.ids(data, "--column", "id", "--quoting", quoting), ids)

    def test_no_heading_and_an_awkward_first_row(self):
        for data, column, *args in [
            (f'"two\nlines, x",{A}\nb,{B}\n', 2), (f'x,"a\nb",{A},7\nx,y,{B},8\n', 3),
            (f"{A}\ta, b, c\n{B}\td\n", 1), (f"Export\n\nn;key\n1;{A}\n2;{B}\n", 2),
            (f'"Big\t{A}\nb\t{B}\n', 2, "--quoting", "none"), (f"0,1\n7,{A}\n8,{B}\n", 1),
        ]:
            self.assertEqual(self.ids(data, "--column", column, *args), [A, B], data)

    def test_rows_that_cannot_be_placed(self):
        rule = "+---+" + "-" * 21 + "+\n"
        for data, column, cause in [
            (f"1,{A}\nn,id\n2,{B}\n", "id", "above the first id"),
            (f"2.1E+18,a\n{A},b\n", 1, "line 1: .*digits were lost"),
            (f" n | id\n---+----\n 1 | {A}\n(1 row)\n 2 | {B}\n", "id", "line 5: .*outside any"),
            (f" n | id\n---+----\n {A}\n", "id", "line 3: .*does not line up"),
            (f"{rule}| n | id |\n{rule}| 1 | {A} \n| 2 | {B} |\n{rule}", "id", "line 4: .*line up"),
            (f"{rule}| n | id |\n{rule}| 1 | {A} |\n| 2 | oops |\n{rule}", 2, "line 5: .*oops"),
            (f" id | id\n----+----\n {A} | {B}\n", "id", "2 columns have that name"),
            (f' id\n----\n {A}\n(1 row)\n{{"id":{B}}}\n', "id", "line 5: .*outside any"),
            (f"id = {A}\nn,id\n1,{B}\n", "id", "line 3: .*no column name"),
            (f"id = {A}\n n | id\n---+---\n a | {B}\n", "id", "line 3: .*among records"),
            (f"a\\,,,{A}\nb,,{B}\n", 3, "line 2: the first row has 4 cells"),
            (f'id,x,y\n{A},"a,b\n{B},c\\\n",d\n', "id", "line 2: the quoting"),
            (f"a,b\nc,{A}\n", 3, "this row has 2"),
        ]:
            self.fails(cause, data, "--column", column)
        self.fails("no column named id; give --column", f" a | b\n---+---\n {A} | {B}\n")

    def test_an_id_that_was_moved_is_no_empty_cell(self):
        for data, column, cause in [
            (f"a,,{A}\n", 2, "line 1: the id is in another column"),
            (f"a\\,7,{A}\nb\\,8,{B}\n", 2, "line 1: the id is in another column"),
            (f"a,b\n,{A},,z\nc,d,{B},z\n", 3, "line 2: the id is in another column"),
            (f"x,id,y\na,,{A},\n", "id", "line 2: the heading has 3 cells, and this row has 4"),
            (f"x,y,id,z\na,b,\nc,{A},\n", "id", "line 3: the heading has 4 cells"),
        ]:
            self.fails(cause, data, "--column", column)
        for data, column, *args in [
            (f"a,,{C}\nb,{A},{D}\n", 2), (f"{C},\n{D},{A}\n", 2),
            (f"a,,{C}\nb,{A},\n", 2, "--quoting", "csv"), (f"x,id,y\na,,{C}\nb,{A},\n", "id"),
            (f"n,key,id\n1,{C},,\n2,{D},{A},\n", "id"),
        ]:
            self.assertEqual(self.ids(data, "--column", column, *args), [A], data)

    def test_random_notes_with_no_quoting_at_all(self):
        """Every id is read, or the status is 1."""
        source = random.Random(2)
        for _ in range(300):
            place, ids = source.randrange(4), [A + i for i in range(source.randint(1, 2))]
            column, data = source.choice([(place + 1, ""), ("id", "x," * place + "id" +
                                                            ",x" * (3 - place) + "\n")])
            for number in ids:
                row = ["".join(source.choices(",,\n\\a7", k=source.randrange(3))) for _ in "abc"]
                data += ",".join([*row[:place], str(number), *row[place:]]) + "\n"
            done = run("decode", "--column", column, *TWITTER, data=data)
            if not done.returncode:
                self.assertLessEqual(set(ids), {int(value["id"]) for value in objects(done)}, data)

    def test_nulls_in_a_list(self):
        value = self.json("audit", "-", data=f"parent_id\nNULL\n{A}\n\\N\n(3 Zeilen)\n")
        self.assertEqual((value["ids"], value["empty_cells"]), (1, 2))

    def test_the_line_limit(self):
        self.fails("line 2: the line is longer than 64 MiB", f"id,x\n{A},{'x' * 2**26}\n",
                   "--column", "id")


class Json(Tables):
    def test_shapes(self):
        rows = [{"meta": {"id": 5}, "id": A, "by": {"id": str(C)}}, {"id": str(B), "by": None}]
        for data, *args in [
            (f"[{A}, {B}]",), (f'["{A}",null,"{B}"]\n',), (json.dumps({"ids": [A, B]}),),
            (json.dumps(rows, indent=2),), ("\n" + "\n".join(map(json.dumps, rows)),),
            (json.dumps({"data": rows}), "--column", "data.id"),
            (json.dumps(rows), "--column", "ID"),
            (json.dumps([{"id": A, "cut": "\ud83d"}, {"id": B, "whole": "\U0001f600"}]),),
        ]:
            self.assertEqual(self.ids(data, *args), [A, B], data)
        self.assertEqual(self.ids(json.dumps(rows), "--column", "by.id"), [C])

    def test_no_digit_is_lost(self):
        data = f'{{"a": "\\\\", "b": "\\" 1 }}", "c": [1e999, NaN, {10**30}], "id": {2**64 - 1}}}'
        [value] = objects(self.ok("decode", "--layout", "discord", "--json", "-", data=data))
        self.assertEqual(value["id"], str(2**64 - 1))
        self.assertEqual(run("decode", "-", data=f"[{A}").out, "")

    def test_a_build_without_jansson(self):
        for data, status, cause in (f"[{A}]", 1, "JSON input was left out"), (f"{A}", 0, "^$"):
            done = subprocess.run([tap.BUILD / "selftests/ctl/without-jansson", "decode", "-"],
                                  input=data, text=True, capture_output=True)
            self.assertEqual(done.returncode, status)
            self.assertRegex(done.stderr, cause)

    def test_text_above_it_is_named(self):
        rows = [{"id": A, "n": 1}, {"id": B, "n": 2}]
        for text in json.dumps(rows), json.dumps(rows, indent=2), "\n".join(map(json.dumps, rows)):
            for above in "// orders\n\n", " row_to_json\n-------------\n":
                self.fails("line 3 starts JSON; remove the text", above + text, "--column", "id")

    def test_what_only_starts_like_json(self):
        self.assertEqual(self.ids(f'orders\n{{"rows": 1}}\nn,id\n1,{A}\n', "--column", "id"), [A])
        self.assertEqual(self.ids(f"[2026-03-01] made {A}\n[{B}]\n"), [A, B])

    def test_refusals(self):
        for data, cause in [
            (f'{{"data": [{{"id": {A}}}]}}', "no object.*try --column 'data.id'"),
            (f'{{"id": {A}}}\n{{"id": {B}', "line 2: the JSON is cut short"),
            (f'{{"id": {A}}}\n\n{{"id" {B}}}', "line 3: the JSON is not valid: ':' expected"),
            (f'{{"id": {A}, "id": {B}}}', "duplicate object key"), (f"[{A}, {B}", "cut short"),
            (f"[{A},\n{B}\n", "cut short"), ('{"a":' * 9999, "maximum parsing depth"),
            (f'{{"x": "{"y" * 2**26}"}}', "line 1: .*longer than 64 MiB"),
            ('{"a": \u009b}', r"invalid token near '\?\?'"),
            (f'{{"id": {A}, "ID": {B}}}', "two keys"), ('{"id": 1.59e18}', "digits were lost"),
            (f'{{"id": {{"$numberLong": "{A}"}}}}', "is an object"),
            (f'["{"1" * 999}"]', "too long"), ("[" * 257, "cut short"),
        ]:
            self.fails(cause, data)
        self.assertEqual(self.ids("[" * 256 + str(A) + "]" * 256), [A])

    def test_twitters_archive(self):
        def part(number, *ids):
            rows = [{"tweet": {"entities": {"id": "5"}, "id_str": str(n), "id": n}} for n in ids]
            return f"window.YTD.tweets.part{number} = {json.dumps(rows, indent=2)}"

        for data in part(0, A, B), f"\ufeff{part(0, A, B)};\r\n", part(0, A) + part(1, B):
            for args in [], ["--column", "id_str"], ["--column", "tweet.id"]:
                self.assertEqual(self.ids(data, *args), [A, B], (data, args))
        self.fails("try --column 'tweetId'",
                   f'window.YTD.like.part0 = [{{"like": {{"tweetId": "{A}"}}}}]')
        for cut in 20, -1:
            self.fails("cut short", part(0, A)[:cut])

    def test_a_row_that_needs_too_much_memory(self):
        def capped(mib):
            return run("audit", "-", data=row, preexec_fn=lambda: resource.setrlimit(
                resource.RLIMIT_AS, (mib << 20, mib << 20))).err

        if tap.sanitized():
            self.skipTest("optional: a sanitizer needs more address space")
        row = b'{"rows": [' + b"{}," * 10**7 + b"{}]}"
        self.assertRegex(capped(600), "line 1: .* needs over 512 MiB of memory.*JSON Lines")
        self.assertRegex(capped(100), "out of memory in one JSON value")

    def test_one_line_of_any_length_in_constant_memory(self):
        self.assertEqual(self.ids(json.dumps([A + i for i in range(9000)]))[-1], A + 8999)
        for args in [], ["--column", "id"]:
            small = self.peak_bytes("decode", *args, "-", chunks=[b'[{"id": 1}]'])
            large = self.peak_bytes("decode", *args, "-",
                                    chunks=[b"[", *[b'{"x": "%b"},' % (b"y" * 999)] * 2**14,
                                            b'{"id": 1}]'])
            self.assertLess(large - small, 2**21)


tap.main()
