# SPDX-License-Identifier: MIT
"""Migrations as makemigrations writes them, run by migrate. Earlier models stand for old code."""
import importlib
import io
import shutil
import sys
import unittest
from datetime import date, timedelta
from pathlib import Path
from unittest import mock

from common import MS, NOON, POSTGRESQL, start_django

start_django("shop")

from django.core import management  # noqa: E402
from django.db import IntegrityError, connection, migrations, models  # noqa: E402
from django.db.migrations.autodetector import MigrationAutodetector  # noqa: E402
from django.db.migrations.loader import MigrationLoader  # noqa: E402
from django.db.migrations.state import ModelState, ProjectState  # noqa: E402
from django.db.migrations.writer import MigrationWriter  # noqa: E402
from snowflake_device import Generator, Unavailable, next_id, testing  # noqa: E402
from snowflake_device.django import BackfillIds, DropSequence, SnowflakeField  # noqa: E402

FOLDER = Path("shop/migrations")
HERE = Path(__file__).resolve()
SLOT = {"time_field": "made", "dc": 31, "worker": 30}


def shop(key, **more):
    """Orders, with each kind of thing that can hold their key."""
    def link(kind, to, **options):
        return kind(f"shop.{to}", on_delete=models.CASCADE, **options)

    def table(name, *bases, **fields):
        fields = fields if bases else {"id": models.BigAutoField(primary_key=True), **fields}
        return ModelState("shop", name, list(fields.items()), bases=bases)

    return [table("Order", id=key, item=models.TextField(default=""),
                  made=models.DateTimeField(null=True),
                  parent=link(models.ForeignKey, "order", null=True), **more),
            table("Rush", "shop.order", order_ptr=link(
                models.OneToOneField, "order", parent_link=True, primary_key=True)),
            table("Line", order=link(models.ForeignKey, "order", related_name="+"),
                  rush=link(models.ForeignKey, "rush"),
                  others=models.ManyToManyField("shop.rush", related_name="others"))]


def serial(kind=models.BigAutoField, **more):
    return shop(kind(primary_key=True), **more)


def sql(text):
    with connection.cursor() as cursor:
        cursor.execute(text)
        return cursor.description and cursor.fetchall()


class Project(unittest.TestCase):
    def setUp(self):
        FOLDER.mkdir()
        (FOLDER / "__init__.py").touch()
        self.addCleanup(self.forget)

    def forget(self):
        shutil.rmtree(FOLDER)
        for name in [name for name in sys.modules if name.startswith("shop.migrations")]:
            del sys.modules[name]
        with connection.constraint_checks_disabled():
            for table in connection.introspection.table_names():
                if table.startswith(("shop", "django")):
                    sql(f"DROP TABLE {table} {'CASCADE' * POSTGRESQL}")

    def loader(self):
        importlib.invalidate_caches()
        return MigrationLoader(None)

    def migrate(self, target=None):
        """Returns that version's models."""
        state = self.loader().project_state(target and [("shop", f"{target:04}_step")])
        management.call_command("migrate", "shop", *[f"{target:04}"] if target else [], verbosity=0)
        return state.apps.get_app_config("shop").models

    def write(self, *operations, atomic=True):
        graph = self.loader().graph
        migration = migrations.Migration(f"{len(graph.nodes) + 1:04}_step", "shop")
        migration.operations, migration.dependencies = operations, graph.leaf_nodes()
        self.text = MigrationWriter(migration).as_string() + f"    atomic = {atomic}\n"
        self.assertNotRegex(self.text, r"snowflake_device\S*\._")
        (FOLDER / f"{migration.name}.py").write_text(self.text)

    def changes(self, tables):
        """The operations that makemigrations finds. It may not ask for a default."""
        loader, state = self.loader(), ProjectState()
        for table in tables:
            state.add_model(table.clone())
        questioner = mock.Mock(**{"ask_not_null_addition.side_effect": AssertionError})
        found = MigrationAutodetector(loader.project_state(), state, questioner)._detect_changes()
        return [each for migration in found.get("shop", []) for each in migration.operations]

    def change(self, tables):
        self.write(*self.changes(tables))
        self.assertEqual(self.changes(tables), [])
        return self.migrate()

    def insert(self, code):
        """A row in each table. Returns the order's key."""
        rush = code["rush"].objects.create()
        rush.item, rush.parent_id = str(rush.pk), rush.pk
        rush.save()
        code["line"].objects.create(order_id=rush.pk, rush=rush).others.add(rush)
        return rush.pk

    def check_links(self, code, count):
        rows = code["line"].objects.values_list("order__item", "rush__item", "others__item",
                                                "order__parent__item")
        self.assertEqual([len(set(row)) for row in rows], [1] * count)
        connection.check_constraints()


class Conversion(Project):
    def test_old_and_new_code_survive_forwards_and_back(self):
        old = self.change(serial())
        keys = [self.insert(old)]
        with testing.refuse():
            new = self.change(shop(SnowflakeField()))
        for _ in range(2):
            self.assertGreater(self.insert(new), 1 << 60)
            keys.append(self.insert(old))
            self.migrate(1)
            keys.append(self.insert(old))
            self.insert(new)
            self.migrate(2)

        self.write(DropSequence("order"))
        self.migrate()
        self.insert(new)
        self.assertRaises(IntegrityError, self.insert, old)
        for target in 2, 1:
            self.migrate(target)
            keys.append(self.insert(old))
        self.check_links(new, 12)
        self.assertEqual(keys, list(range(1, 8)) if POSTGRESQL else sorted(set(keys)))

    def test_a_narrow_key_and_all_that_holds_it_are_widened_for_good(self):
        old = self.change(serial(models.AutoField))
        self.insert(old)
        new = self.change(shop(SnowflakeField()))
        for target in 2, 1, 2:
            self.migrate(target)
            self.assertTrue(old["order"].objects.create().pk < 9 or not POSTGRESQL)
            self.insert(new)
        self.check_links(new, 4)

    def test_a_narrow_key_by_way_of_a_bigautofield(self):
        self.insert(self.change(serial(models.AutoField)))
        old = self.change(serial())
        new = self.change(shop(SnowflakeField()))
        self.insert(new), self.insert(old)
        self.check_links(new, 3)

    def test_a_table_that_never_had_a_sequence_gets_one(self):
        new = self.change(shop(SnowflakeField()))
        new["order"].objects.create(id=41)
        self.insert(new)
        key = self.insert(self.change(serial()))
        self.assertTrue(key == 42 or not POSTGRESQL, key)

    def test_only_our_field_loses_its_sequence(self):
        self.change(serial())
        self.write(DropSequence("order"))
        self.assertRaisesRegex(ValueError, "shop.Order is not a SnowflakeField", self.migrate)

    def test_migrations_that_the_released_field_wrote(self):
        for sample in sorted(HERE.parent.with_name("samples").iterdir()):
            shutil.copy(sample, FOLDER / sample.stem)
            code = self.migrate()
            for _ in range(2):
                code["line"].objects.create(order=code["order"].objects.create())
        self.assertEqual(len({line.ticket for line in code["line"].objects.all()}), 4)
        fields = self.loader().project_state().models["shop", "line"].fields
        self.assertEqual(fields["id"].deconstruct()[1:], (
            "snowflake_device.django.SnowflakeField", [],
            {"editable": True, "primary_key": True, "serialize": False, "verbose_name": "number"}))
        management.call_command("migrate", "shop", "zero", verbosity=0)


class NewColumn(Project):
    def columns(self):
        return {"number": SnowflakeField(primary_key=False, unique=True, db_column="n"),
                "ticket": models.BigIntegerField(default=next_id, db_index=True)}

    def test_each_row_gets_an_id(self):
        old = self.change(serial())
        self.insert(old)
        old["order"].objects.bulk_create(old["order"](parent_id=1) for _ in range(999))
        new = self.change(serial(**self.columns()))
        self.insert(new)
        rows = list(new["order"].objects.order_by("pk").values_list("number", "ticket"))
        self.assertEqual(len({id for row in rows for id in row if id > 1 << 60}), 2002)
        self.assertEqual(rows, sorted(rows))
        self.assertRaises(IntegrityError, new["order"].objects.create, number=rows[0][0])
        self.assertRaises(IntegrityError, self.insert, old)
        self.insert(self.migrate(1))

    def test_only_a_table_with_rows_needs_a_source(self):
        old = self.change(serial())
        with testing.refuse():
            self.change(serial(**self.columns()))
            self.migrate(1)
            self.insert(old)
            self.assertRaises(Unavailable, self.migrate)
        self.insert(old)


class Backfill(Project):
    def start(self, *times):
        self.Order = self.change(serial(sid=SnowflakeField(primary_key=False, null=True,
                                                           unique=True)))["order"]
        self.add(*times)

    def add(self, *times):
        self.Order.objects.bulk_create(self.Order(made=time, item="old") for time in times)
        self.Order.objects.filter(item="old").update(sid=None, item="")

    def backfill(self, name="sid", **options):
        self.write(BackfillIds("order", name, **{**SLOT, **options}), atomic=False)
        try:
            return self.migrate()
        except BaseException:
            newest = max(FOLDER.glob("0*"))
            newest.unlink()
            del sys.modules[f"shop.migrations.{newest.stem}"]
            raise

    def places(self, name="sid", ids=Generator()):
        """Each row's millisecond after noon, and its sequence."""
        rows = [*map(ids.decode, self.Order.objects.order_by("made", "pk")
                     .values_list(name, flat=True))]
        self.assertEqual({row.fields["node"] for row in rows}, {1022})
        return [((row.time - NOON) // MS, row.fields["sequence"]) for row in rows]

    def test_it_never_leaves_the_slot_and_resumes(self):
        self.start(NOON + 9 * MS, NOON + MS, *[NOON] * 4200)
        updates = []

        def cut(execute, statement, *args):
            updates.extend([statement] * statement.startswith("UPDATE"))
            if len(updates) == 20:
                raise KeyboardInterrupt
            return execute(statement, *args)

        with connection.execute_wrapper(cut), self.assertRaises(KeyboardInterrupt):
            self.backfill(batch_size=400)
        self.assertEqual(self.Order.objects.exclude(sid=None).count(), 3600)
        self.backfill()
        self.assertEqual(self.places(), [divmod(n, 4096) for n in range(4201)] + [(9, 0)])

        self.add(NOON, NOON + 5 * MS)
        self.backfill()
        self.assertEqual(self.places()[4200:], [(1, 105), (1, 104), (5, 0), (9, 0)])
        self.migrate(1)

    def test_old_keys_are_replaced_with_all_that_holds_them(self):
        old = self.change(serial())
        for number in range(5):
            old["order"].objects.filter(pk=self.insert(old)).update(made=NOON - number * MS)
        new = self.change(shop(SnowflakeField()))
        issued = self.insert(new)
        self.assertRaisesRegex(ValueError, "replace_below", self.backfill, "id")
        self.write(BackfillIds("order", "id", replace_below=1 << 32, batch_size=2, **SLOT),
                   DropSequence("order"))
        self.migrate()
        self.check_links(new, 6)
        new["order"].objects.get(pk=issued, item=issued).delete()
        self.Order = new["order"]
        self.assertEqual(self.places("id"), [(ms, 0) for ms in range(-4, 1)])
        self.assertEqual(self.Order.objects.get(id__made_between=(NOON, None)).item, "1")

    def test_what_is_refused_changes_no_row(self):
        self.start(NOON, NOON, NOON)
        for made, said in [(NOON.replace(year=2010), "2 is from 2010.* before the epoch.*2010-11"),
                           (NOON.replace(year=2081), "after the last"), (None, "row 2 has None")]:
            self.Order.objects.filter(pk=2).update(made=made)
            self.assertRaisesRegex(ValueError, said, self.backfill, batch_size=1)
        self.Order.objects.filter(pk=2).update(made=NOON)
        for options, said in [({"worker": 32}, "no dc 31 worker 32"), ({"dc": -1}, "no dc -1"),
                              ({"name": "item"}, "must be a SnowflakeField"),
                              ({"time_field": "item"}, "'' for a creation time")]:
            self.assertRaisesRegex(ValueError, said, self.backfill, **options)
        with testing.refuse():
            self.assertRaises(Unavailable, self.backfill)
        self.assertFalse(self.Order.objects.exclude(sid=None))
        text = io.StringIO()
        self.write(BackfillIds("order", "sid", **SLOT))
        self.loader()
        management.call_command("sqlmigrate", "shop", "0002", stdout=text)
        self.assertIn("CANNOT BE WRITTEN AS SQL", text.getvalue())

    def test_another_layout_and_times_with_no_zone(self):
        layout = "41,10,3@2020-01-01"
        self.Order = self.change(serial(sid=models.BigIntegerField(null=True, unique=True),
                                        day=models.DateField(default=date(2026, 3, 1))))["order"]
        self.add(*[NOON] * 9)
        ids = Generator(layout=layout)
        with mock.patch("snowflake_device.django._backfill.generator_of", return_value=ids):
            self.backfill(dc=0, worker=1022, time_field="day")
        # Midnight in Chicago.
        self.assertEqual(self.places(ids=ids), [divmod(n - 6 * 3600_000 * 8, 8) for n in range(9)])

    @unittest.skipUnless(POSTGRESQL, "it compares with PostgreSQL's")
    def test_the_plain_sql_gives_the_same_ids(self):
        self.start(*(NOON + timedelta(microseconds=n * n % 3001) for n in range(500)))
        self.backfill()
        ours = self.places()
        self.Order.objects.update(sid=None)
        sql((HERE.parents[3] / "userspace/clients/postgresql/snowflake_backfill.sql").read_text())
        sql("CALL snowflake_backfill('shop_order', 'sid', 'made', 31, 30)")
        self.assertEqual(self.places(), ours)


unittest.main()
