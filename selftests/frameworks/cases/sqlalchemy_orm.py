# SPDX-License-Identifier: MIT
"""One list of SQLAlchemy's calls on its own key and on ours, and what only ours does."""
import contextlib
import dataclasses
import types
import unittest
import warnings
from typing import Annotated

import sqlalchemy as sa
from common import NOON, POSTGRESQL, RANGES, Comparison, Counting, make_in_the_past, outcome
from snowflake_device import Generator, Unavailable, next_id, testing
from snowflake_device.sqlalchemy import made_between, mapped_snowflake, snowflake_column
from sqlalchemy import orm
from sqlalchemy.dialects import postgresql, sqlite

warnings.simplefilter("error", sa.exc.SAWarning)
TWO = sa.__version__ >= "2"
IDS = Counting()
ENGINE = sa.create_engine(
    f"postgresql+psycopg{'' if TWO else '2'}://" if POSTGRESQL else "sqlite://", future=True)
upsert = postgresql.insert if POSTGRESQL else sqlite.insert
THEIR_TYPE = sa.BigInteger if POSTGRESQL else sa.Integer


def define(name, key):
    Base = orm.declarative_base()

    class Keyed:
        id = key()
        item = sa.Column(sa.Text, unique=True)

    class Tag(Keyed, Base):
        __tablename__ = f"{name}_tags"

    tagged = sa.Table(f"{name}_tagged", Base.metadata, sa.Column("tag", sa.ForeignKey(Tag.id)),
                      sa.Column("order_id", sa.ForeignKey(f"{name}_orders.id")))

    class Order(Keyed, Base):
        __tablename__ = f"{name}_orders"
        count = sa.Column(sa.Integer, default=0)
        kind = sa.Column(sa.Text, default="order")
        tags = orm.relationship(Tag, tagged)
        __mapper_args__ = {"polymorphic_on": kind, "polymorphic_identity": "order"}

    class Rush(Order):
        __tablename__ = f"{name}_rushes"
        id = sa.Column(sa.ForeignKey(Order.id), primary_key=True)
        __mapper_args__ = {"polymorphic_identity": "rush"}

    class Line(Keyed, Base):
        __tablename__ = f"{name}_lines"
        order_id = sa.Column(sa.ForeignKey(Order.id))
        order = orm.relationship(Order, backref="lines")

    Base.metadata.create_all(ENGINE)
    return types.SimpleNamespace(**locals(), table=Order.__table__)


THEIRS = define("theirs", lambda: sa.Column(THEIR_TYPE, primary_key=True))
OURS = define("ours", lambda: (mapped_snowflake if TWO else snowflake_column)(generator=IDS))


@contextlib.contextmanager
def session():
    IDS.calls.clear()
    with orm.Session(ENGINE, future=True) as db:
        yield db


def items(m, db, *keys):
    """For each key, the item of the row that has it."""
    rows = dict(db.execute(sa.select(m.table.c.id, m.table.c.item)).all())
    return [key and rows.get(key, "no row") for key in keys]


class Calls(Comparison):
    sides = THEIRS, OURS

    def observe(self, function, m):
        with session() as db:
            db.add(old := m.Order(item="old"))
            db.flush()
            result = function(m, db, old)
            db.flush()
            db.expire_all()
            return result, [(type(order).__name__, order.item, order.count,
                             sorted(each.item for each in order.tags + order.lines))
                            for order in db.query(m.Order).order_by(m.Order.id)]


@Calls.call
def add_and_flush(m, db, old):
    db.add_all(orders := [m.Order(item=str(n), id=None) for n in range(5)])
    before = [order.id for order in orders]
    db.flush()
    orders[0].count = 2
    db.add(m.Order(id=1 << 62, item="given"))
    return before, items(m, db, *(order.id for order in orders)), db.get(m.Order, old.id) is old


@Calls.call
def merge_and_copy(m, db, old):
    merged = [db.merge(m.Order(id=old.id, item="changed")), db.merge(m.Order(item="new"))]
    db.flush()
    keys = [order.id for order in merged]
    orm.make_transient(old)
    old.id, old.item = None, "copy"
    db.add(old)
    db.flush()
    return items(m, db, *keys, old.id)


@Calls.call
def a_flush_that_fails(m, db, old):
    db.add(order := m.Order(item="old"))
    seen = outcome(db.flush)
    db.rollback()
    return seen, order.id


@Calls.call
def inheritance_and_relations(m, db, old):
    tags = [m.Tag(item=item) for item in "ab"]
    rushes = [m.Rush(item=item, tags=tags, lines=[m.Line(item=item)]) for item in "xyz"]
    db.add_all(rushes)
    db.flush()
    db.delete(old)
    return items(m, db, *(rush.id for rush in rushes), rushes[1].lines[0].order_id)


@Calls.call
def core_inserts(m, db, old):
    key, = db.execute(m.table.insert().values(item="one")).inserted_primary_key
    db.execute(m.table.insert(), [{"item": item} for item in "abc"])
    db.execute(m.table.insert().values([{"item": item} for item in "def"]))
    db.execute(m.table.insert())
    return items(m, db, key)


@Calls.call
def bulk_methods(m, db, old):
    db.bulk_insert_mappings(m.Order, rows := [{"item": "a"}, {"item": "b"}], return_defaults=True)
    db.bulk_save_objects(orders := [m.Rush(item=item) for item in "cd"], return_defaults=True)
    db.bulk_save_objects([m.Order(item=item) for item in "ef"])
    return items(m, db, *(row["id"] for row in rows), *(order.id for order in orders))


@Calls.call
def upserts(m, db, old):
    rows = upsert(m.table).values([{"item": "old"}, {"item": "new"}])
    db.execute(rows.on_conflict_do_nothing())
    change = rows.on_conflict_do_update(index_elements=["item"], set_={"count": 7})
    if not (POSTGRESQL or TWO):
        return db.execute(change).rowcount
    return items(m, db, *db.execute(change.returning(m.table.c.id)).scalars())


if TWO:
    @Calls.call
    def orm_inserts(m, db, old):
        rows = db.scalars(sa.insert(m.Rush).returning(m.Rush, sort_by_parameter_order=True),
                          [{"item": item} for item in "abc"]).all()
        again = db.scalar(upsert(m.Order).values(item="old").on_conflict_do_update(
            index_elements=["item"], set_={"count": 1}).returning(m.Order))
        return items(m, db, *(row.id for row in rows)), again is old


class Ours(unittest.TestCase):
    def test_a_bulk_insert_takes_its_ids_in_one_call(self):
        def rows(count):
            return [{"count": number} for number in range(count)]

        with session() as db:
            db.add_all(OURS.Order(**row) for row in rows(2500))
            db.flush()
            db.execute(sa.insert(OURS.Order), rows(1500))
            db.execute(OURS.table.insert().values(rows(30)))
            db.bulk_insert_mappings(OURS.Order, rows(20))
            # On SQLite, the flush of SQLAlchemy 1.4 has a statement for each object.
            flush = [2500] if TWO or POSTGRESQL else [1] * 2500
            self.assertEqual(IDS.calls, [*flush, 1500, 30, 20])
            self.assertEqual(db.query(OURS.Order).count(), 4050)

    def test_a_refusal_is_not_wrapped(self):
        for count in 1, 2:
            with session() as db, testing.refuse("expired"), self.assertRaises(Unavailable) as got:
                db.execute(OURS.table.insert(), [{"count": 1}] * count)
            self.assertEqual(got.exception.state, "expired")

    def test_from_select(self):
        tags, orders = OURS.Tag.__table__, OURS.table
        with session() as db:
            db.execute(tags.insert(), [{"item": item} for item in "abc"])
            copy = upsert(orders).from_select(["item"], sa.select(tags.c.item).where(sa.true()))
            for statement in (copy, copy.on_conflict_do_nothing()) if TWO else ():
                with self.assertRaisesRegex(sa.exc.SQLAlchemyError, "all its rows one id"):
                    db.execute(statement)
            db.execute(orders.insert(), db.execute(sa.select(tags.c.item)).mappings().all())
            db.execute(orders.insert().from_select(["id"], sa.select(sa.literal(next_id()))))
            if POSTGRESQL:
                db.execute(orders.insert().from_select(["id", "item"], sa.select(
                    sa.func.snowflake_id(), tags.c.item + "2")))
            self.assertEqual(db.query(OURS.Order).count(), 7 if POSTGRESQL else 4)

    def test_a_column_still_takes_one_selected_row(self):
        table = sa.Table("one", sa.MetaData(), snowflake_column("id"), sa.Column("n", sa.Integer))
        with session() as db:
            table.create(db.connection())
            with self.assertWarnsRegex(sa.exc.SAWarning, "all its rows one id"):
                db.execute(table.insert().from_select(["n"], sa.select(sa.literal(7))))
            self.assertEqual(db.execute(sa.select(table.c.n).where(table.c.id > 0)).all(), [(7,)])

    def test_the_differences_that_the_readme_names(self):
        with session() as db:
            statement = upsert(OURS.table).values(item="tea").on_conflict_do_nothing()
            keys = [db.execute(statement).inserted_primary_key[0] for _ in range(2)]
            self.assertEqual(items(OURS, db, *keys), ["tea", "no row"])

    def test_queries_by_time(self):
        with session() as db:
            make_in_the_past(lambda item: (db.add(OURS.Rush(item=item, lines=[OURS.Line()])),
                                           db.flush()))
            twin = orm.aliased(OURS.Order)
            for times, wanted in RANGES:
                for rows, column in [
                        (db.query(OURS.Order.item), OURS.table.c.id),
                        (db.query(OURS.Rush.item), OURS.Rush.id), (db.query(twin.item), twin.id),
                        (db.query(OURS.Order.item).join(OURS.Line), OURS.Line.order_id)]:
                    rows = rows.filter(made_between(column, *times)).order_by(column)
                    self.assertEqual([item for item, in rows], wanted.split(), times)
        self.assertRaisesRegex(ValueError, "no zone", made_between, OURS.Order.id,
                               NOON.replace(tzinfo=None), None)

    def test_a_query_uses_the_layout_of_the_column(self):
        ids = Generator(layout="41,10,12@2020-01-01")
        table = sa.Table("t", sa.MetaData(), snowflake_column("id", generator=ids))
        other = sa.Table("u", table.metadata, sa.Column("t", sa.ForeignKey(table.c.id)))
        for condition in (made_between(table.alias().c.id, NOON, NOON),
                          made_between(other.c.t, NOON, NOON),
                          made_between(sa.column("id"), NOON, NOON, generator=ids)):
            self.assertEqual(tuple(condition.compile().params.values()), ids.bounds(NOON, NOON))

    @unittest.skipUnless(TWO, "dataclasses came with SQLAlchemy 2")
    def test_dataclasses_and_annotations(self):
        class Data(orm.MappedAsDataclass, orm.DeclarativeBase):
            pass

        class Plain(orm.DeclarativeBase):
            pass

        class Keyed(orm.MappedAsDataclass):
            id: orm.Mapped[int] = mapped_snowflake()

        class Bill(Data):
            __tablename__ = "bills"
            id: orm.Mapped[int] = mapped_snowflake("number")
            item: orm.Mapped[str]

        class Payment(Keyed, Data):
            __tablename__ = "payments"
            bill_id: orm.Mapped[int] = orm.mapped_column(sa.ForeignKey("bills.number"))

        class Receipt(Plain):
            __tablename__ = "receipts"
            id: orm.Mapped[Annotated[int, mapped_snowflake()]]

        for base in Data, Plain:
            base.metadata.create_all(ENGINE)
        with session() as db:
            db.add_all(rows := [Bill("tea"), Bill(item="jam"), Receipt(), Receipt()])
            self.assertEqual(dataclasses.asdict(rows[0]), {"id": None, "item": "tea"})
            db.flush()
            db.add(payment := Payment(rows[0].id))
            db.flush()
            self.assertEqual(len({row.id for row in [*rows, payment] if row.id > 1 << 60}), 5)
        self.assertIsInstance(Payment.bill_id.type, sa.BigInteger)


unittest.main()
