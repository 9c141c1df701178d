# SPDX-License-Identifier: MIT
"""One list of Django's calls on BigAutoField and on SnowflakeField, and what only ours does."""
import copy
import io
import json
import pickle
import re
import unittest
from datetime import datetime
from pathlib import Path

from common import NOON, POSTGRESQL, RANGES, Comparison, make_in_the_past, outcome
from shop import IDS, OURS, THEIRS, Parcel, rolled_back

import django
from django import forms
from django.contrib import admin
from django.contrib.auth.models import User
from django.core import management, serializers
from django.db import connection, models, transaction
from django.db.models import signals
from django.test import Client, override_settings
from django.test.utils import CaptureQueriesContext
from django.urls import path
from snowflake_device import Unavailable, decode, next_id, testing

RETURNS = connection.features.can_return_rows_from_bulk_insert
UPSERT = {"update_conflicts": True, "unique_fields": ["item"], "update_fields": ["count"]}

for side in THEIRS, OURS:
    admin.site.register(side.Order, search_fields=["item"], list_display=["id", "item", "count"],
                        list_editable=["count"], inlines=[type("Lines", (admin.TabularInline,), {
                            "model": side.Line, "fk_name": "order", "fields": ["item"]})])
    admin.site.register(side.Rush)
urlpatterns = [path("", admin.site.urls)]


def held(*objects):
    """For each object, the item of the row whose key it holds."""
    return [None if each.pk is None else type(each).objects.filter(pk=each.pk)
            .values_list("item", flat=True).first() or "no row" for each in objects]


def attempt(function, *args, **keywords):
    return outcome(transaction.atomic()(function), *args, **keywords)


class Calls(Comparison):
    sides = THEIRS, OURS

    def observe(self, function, m):
        with rolled_back():
            old = m.Order.objects.create(item="old")
            with CaptureQueriesContext(connection) as queries:
                result = function(m, old)
            connection.check_constraints()
            verbs = [text.split()[0] for text in (query["sql"] for query in queries)
                     if f'"{m.app}_' in text and "setval" not in text]
            return result, verbs, [list(rows) for rows in (
                m.Order.objects.order_by("pk", "tags").values_list("item", "count", "tags__item"),
                m.Rush.objects.order_by("pk").values_list("item", "fee"),
                m.Line.objects.order_by("pk").values_list("item", "order__item", "rush__item"))]


@Calls.call
def save_and_save_again(m, old):
    order = m.Order(item="tea")
    order.full_clean()
    seen = held(order), order == m.Order(item="tea"), outcome(hash, order)
    order.save()
    key, order.count = order.pk, 2
    order.save()
    return seen, held(order), order.pk == key, m.Bare.objects.create().pk == m.Bare.objects.get().pk


@Calls.call
def a_key_that_is_given(m, old):
    m.Order(id=old.pk, item="changed").save()
    new = m.Order(id=next_id() + (1 << 40), item="new")
    new.save()
    return held(old, new), attempt(m.Order.objects.create, id=old.pk, item="twice")


@Calls.call
def a_save_that_fails(m, old):
    order = m.Order(item="old")
    seen = [attempt(order.save), held(order), attempt(order.save, force_update=True),
            attempt(order.save, update_fields=["count"]), held(order)]
    order.item = "new"
    order.save(force_insert=True)
    return seen, held(order)


@Calls.call
def get_or_create(m, old):
    results = [call(item=item, defaults={"count": 5})
               for call, items in ((m.Order.objects.get_or_create, ["old", "a"]),
                                   (m.Order.objects.update_or_create, ["old", "b"]))
               for item in items]
    results.append(m.Order.objects.update_or_create(id=None, defaults={"item": "c"}))
    return [(held(order), made) for order, made in results]


@Calls.call
def bulk_create(m, old):
    orders = m.Order.objects.bulk_create((m.Order(item=str(n)) for n in range(7)), batch_size=3)
    mixed = m.Open.objects.bulk_create([m.Open(item="x"), m.Open(id=-1, item="y")])
    m.Bare.objects.bulk_create([m.Bare(), m.Bare()])
    # Where the database returns no keys, only ours are known.
    return RETURNS and held(*orders, *mixed), m.Bare.objects.count()


@Calls.call
def bulk_create_that_conflicts(m, old):
    ignored = m.Order.objects.bulk_create([m.Order(item="old"), m.Order(item="new")],
                                          ignore_conflicts=True)
    failed = [m.Order(item="newer"), m.Order(item="old")]
    return held(*ignored), attempt(m.Order.objects.bulk_create, failed), RETURNS and held(*failed)


if django.VERSION >= (4, 1):
    @Calls.call
    def upsert(m, old):
        orders = [m.Order(item=item, count=7) for item in ("new", "old", "newer")]
        return held(*m.Order.objects.bulk_create(orders, **UPSERT), old)


@Calls.call
def bulk_update_and_lookups(m, old):
    new = m.Order.objects.create(item="new")
    old.count, new.count = 1, 2
    m.Order.objects.bulk_update([old, new], ["count"])
    return (held(*m.Order.objects.in_bulk([new.pk]).values(), m.Order.objects.latest("pk"),
                 m.Order.objects.get(pk=str(old.pk))), outcome(m.Order.objects.filter, pk="x"),
            m.Order.objects.aggregate(last=models.Max("id"))["last"] == new.pk)


@Calls.call
def copies(m, old):
    twins = [copy.copy(old), copy.deepcopy(old), pickle.loads(pickle.dumps(old))]
    for number, twin in enumerate(twins):
        twin.pk, twin.item, twin._state.adding = None, str(number), number == 1
        twin.save()
    old.delete()
    seen = held(old)
    old.save()
    return seen, held(*twins, old)


@Calls.call
def inheritance(m, old):
    rush = m.Rush.objects.create(item="rush", fee=1)
    rush.line_set.create(item="line", rush=rush)
    twin = m.Rush.objects.get()
    twin.pk = twin.id = None
    twin.item = "twin"
    twin.save()
    m.Rush(order_ptr=old, item="promoted", fee=2).save()
    return held(rush, twin, m.Open.objects.create(item="proxy")), rush.id == rush.order_ptr_id


@Calls.call
def relations(m, old):
    tags = [old.tags.create(item=item) for item in "abc"]
    old.tags.set(tags[1:])
    order = m.Order(item="late")
    line = m.Line(item="line", order=order)
    seen = [attempt(line.save), attempt(m.Line.objects.bulk_create, [line]), held(line),
            outcome(lambda: order.tags)]
    order.save()
    line.save()
    note = m.Note.objects.create(order=order)
    return seen, note.pk == order.pk, held(*m.Order.objects.prefetch_related("tags")
                                           .get(item="old").tags.order_by("pk"))


@Calls.call
def what_signals_see(m, old):
    seen = []

    def listen(instance, created=None, **_):
        seen.append((held(instance), created))

    for signal in signals.pre_save, signals.post_save:
        signal.connect(listen, m.Order)
    m.Order.objects.create(item="new")
    return seen


@Calls.call
def fixtures(m, old):
    m.Rush.objects.create(item="rush").line_set.create(item="line").order.tags.create(item="tag")
    for form in "json", "xml":
        text = io.StringIO()
        management.call_command("dumpdata", m.app, format=form, stdout=text)
        m.Order.objects.all().delete()
        Path(f"all.{form}").write_text(text.getvalue())
        management.call_command("loaddata", f"all.{form}", verbosity=0)
    rows = json.dumps([{"model": f"{m.app}.order", "fields": {"item": item}} for item in "ab"])
    loaded = list(serializers.deserialize("json", rows))
    for each in loaded:
        each.save()
    return held(old, *(each.object for each in loaded))


@Calls.call
def model_forms(m, old):
    form = forms.modelform_factory(m.Line, fields="__all__")({"item": "x", "order": str(old.pk)})
    edit = forms.modelformset_factory(m.Order, fields=["item"])({
        "form-TOTAL_FORMS": 2, "form-INITIAL_FORMS": 1, "form-0-id": str(old.pk),
        "form-0-item": "renamed", "form-1-item": "added"})
    return list(form.fields), held(form.save()), edit.is_valid(), held(*edit.save())


@Calls.call
def the_admin(m, old):
    client = Client()
    client.force_login(User.objects.create(username="boss", is_staff=True, is_superuser=True))
    url = f"/{m.app}/order/"
    lines = {"count": 1, "line_set-TOTAL_FORMS": 1, "line_set-INITIAL_FORMS": 0}
    answers = [client.post(f"{url}add/", {**lines, "item": "new", "line_set-0-item": "line"})]
    line = m.Line.objects.get()
    page = client.get(f"{url}{line.order_id}/change/").content.decode()
    answers += [
        client.post(f"{url}{line.order_id}/change/", {
            **lines, "item": "newer", "line_set-INITIAL_FORMS": 1, "line_set-0-id": line.pk,
            "line_set-0-order": line.order_id, "line_set-0-item": "changed"}),
        client.post(url, {"form-TOTAL_FORMS": 1, "form-INITIAL_FORMS": 1, "form-0-id": old.pk,
                          "form-0-count": 9, "_save": 1}),
        client.post(f"/{m.app}/rush/add/", {"item": "rush", "count": 0, "fee": 3}),
        client.get(f"{url}?q=old&id__exact={old.pk}"), client.get(f"{url}{old.pk}/history/")]
    return [each.status_code for each in answers], re.findall(r'<input[^>]* name="([^"]*)', page)


class Ours(unittest.TestCase):
    def run(self, result=None):
        with rolled_back():
            return super().run(result)

    def test_a_bulk_insert_takes_its_ids_in_one_call(self):
        orders = [OURS.Order(item=str(n), id=7 if n == 5 else None) for n in range(2501)]
        OURS.Order.objects.bulk_create(orders, batch_size=400)
        self.assertEqual(IDS.calls, [2500])
        self.assertEqual({order.pk: order.item for order in orders},
                         dict(OURS.Order.objects.values_list("pk", "item")))

    def test_ids_that_a_failure_left_over_are_not_used(self):
        orders = [OURS.Order(item=item) for item in "aabc"]
        self.assertEqual(attempt(OURS.Order.objects.bulk_create, orders, batch_size=2),
                         "IntegrityError")
        later = IDS.next_id()
        OURS.Order.objects.bulk_create(orders[2:])
        self.assertEqual(OURS.Order.objects.filter(pk__gt=later).count(), 2)

    def test_a_refusal_leaves_no_key_and_no_row(self):
        order = OURS.Order(item="tea")
        for call in order.save, lambda: OURS.Order.objects.bulk_create([order]):
            with testing.refuse(), self.assertRaises(Unavailable), transaction.atomic():
                call()
            self.assertEqual((order.pk, OURS.Order.objects.count()), (None, 0))

    def test_a_column_that_is_not_the_key(self):
        parcels = [Parcel.objects.create(item="one"),
                   *Parcel.objects.bulk_create(Parcel(item=str(n)) for n in range(50))]
        self.assertEqual(IDS.calls, [1, 50])
        numbers = [parcel.number for parcel in parcels]
        Parcel(pk=parcels[0].pk, item="renamed").save()
        twin, = Parcel.objects.bulk_create([Parcel(item="renamed")], ignore_conflicts=True)
        self.assertIsNone(twin.number)
        self.assertEqual([*Parcel.objects.order_by("pk").values_list("number", flat=True)], numbers)

    def test_queries_by_time(self):
        make_in_the_past(
            lambda item: OURS.Rush.objects.create(item=item).line_set.create(item=item))
        for times, items in RANGES:
            for rows in (OURS.Order.objects.filter(pk__made_between=times),
                         OURS.Rush.objects.filter(id__made_between=list(times)),
                         OURS.Line.objects.filter(order__id__made_between=times),
                         OURS.Order.objects.filter(line__id__made_between=times)):
                self.assertEqual([row.item for row in rows.order_by("pk")], items.split(), times)
            self.assertEqual(OURS.Order.objects.exclude(line__id__made_between=times).count(),
                             4 - len(items.split()))
        rows = OURS.Order.objects.filter(id__made_between=(NOON, NOON))
        self.assertEqual(decode(pickle.loads(pickle.dumps(rows)).get().pk).time, NOON)
        if POSTGRESQL:
            connection.cursor().execute("SET LOCAL enable_seqscan = off")
        self.assertRegex(rows.explain(), r"Index Cond: \(\(id >=|INDEX .*\(id>\? AND id<\?\)")

        naive = datetime(2026, 3, 1, 6)
        with override_settings(USE_TZ=False):
            self.assertEqual(OURS.Order.objects.get(id__made_between=(naive, naive)).item, "noon")
        for times, said in [((naive, None), "no zone"), (NOON, "a pair"),
                            (("2026", None), "a time")]:
            with self.assertRaisesRegex((TypeError, ValueError), said):
                OURS.Order.objects.filter(id__made_between=times)

    def test_the_differences_that_the_readme_names(self):
        self.assertNotIn("id", forms.model_to_dict(OURS.Tag.objects.create(item="tag")))
        with self.assertRaisesRegex(Exception, "non-editable"):
            forms.modelform_factory(OURS.Tag, fields=["id"])
        self.assertIs(type(OURS.Order.tags.through._meta.pk), models.BigAutoField)
        self.assertEqual([problem for model in (OURS.Order, OURS.Rush, Parcel)
                          for problem in model.check()], [])


unittest.main()
