# SPDX-License-Identifier: MIT
"""Django REST framework: what it does on BigAutoField, but with each id as a string."""
import json
import unittest

from common import Comparison
from shop import OURS, THEIRS, Parcel, Scan, rolled_back

from django.urls import path
from rest_framework import serializers
from rest_framework.renderers import JSONRenderer
from rest_framework.schemas.openapi import AutoSchema
from snowflake_device.rest_framework import IdField, ModelSerializer, StringIdsMixin

urlpatterns = [path("<int:pk>", print, name=f"{name}-detail") for name in ("order", "line")]


def serializer(model, fields="__all__", base=None, meta={}, **declared):
    base = base or (serializers.ModelSerializer if model._meta.app_label == "theirs"
                    else ModelSerializer)
    meta = type("Meta", (), {"model": model, "fields": fields, **meta})
    return type("Rows", (base,), {"Meta": meta, **declared})


def sent(data):
    return json.loads(JSONRenderer().render(data))


def leaves(data, change):
    if isinstance(data, dict):
        return {key: leaves(value, change) for key, value in data.items()}
    return [leaves(each, change) for each in data] if isinstance(data, list) else change(data)


class Calls(Comparison):
    sides = THEIRS, OURS

    def observe(self, function, m):
        """Both sides have the same large keys. One of ours that is left a number differs."""
        key = 1 << 60
        with rolled_back():
            rush = m.Rush.objects.create(id=key + 1, item="rush", count=3)
            rush.tags.create(id=key + 2, item="tag")
            m.Note.objects.create(order=rush)
            data = sent(function(m, rush.order_ptr, rush.line_set.create(
                id=key + 3, item="line", rush=rush)))
        self.assertIn(str(key)[:-2], str(data))
        if m is OURS:
            return data
        return leaves(data, lambda leaf: str(leaf) if type(leaf) is int and leaf > key else leaf)


@Calls.call
def all_fields_at_each_depth(m, order, line):
    return [serializer(model, meta={"depth": depth})(model.objects.all(), many=True).data
            for model in (m.Order, m.Rush, m.Open, m.Line, m.Note) for depth in range(3)]


@Calls.call
def other_names_for_a_key(m, order, line):
    line.rush = None
    return [serializer(m.Line, ["pk", "order_id", "rush_id", "rush"])(line).data,
            serializer(m.Order, ["line_set", "note", "rush"])(order).data,
            serializer(m.Rush, ["pk", "id", "order_ptr_id"])(order.rush).data]


@Calls.call
def declared_fields(m, order, line):
    related, slug = serializers.PrimaryKeyRelatedField, serializers.SlugRelatedField
    return serializer(
        m.Line, ["a", "b", "c", "d", "e", "f", "g", "h"],
        a=related(source="order", read_only=True),
        b=related(source="order.tags", many=True, queryset=m.Tag.objects.all()),
        c=serializers.ReadOnlyField(source="order.id"),
        d=serializers.ReadOnlyField(source="order.count"),
        e=slug("id", source="order.tags", many=True, read_only=True),
        f=slug("item", source="order", read_only=True),
        g=related(source="order.line_set", many=True, read_only=True),
        h=slug(slug_field="pk", source="rush", queryset=m.Rush.objects.all()))(line).data


@Calls.call
def writing(m, order, line):
    results = []
    for key in str(order.pk), order.pk, str(order.pk + 5), None, "x", True, [], 1.5e18:
        form = serializer(m.Line)(line, {"id": "5", "item": "changed", "order": key})
        results.append(serializer(m.Line)(form.save()).data if form.is_valid() else [*form.errors])
    form = serializer(m.Order)(data={"item": "new", "tags": [str(m.Tag.objects.get().pk)]})
    form.is_valid(raise_exception=True)
    made = form.save()
    return results, str(form.data["id"]) == str(made.pk), form.data["tags"]


class Ours(unittest.TestCase):
    def run(self, result=None):
        with rolled_back():
            return super().run(result)

    def test_columns_that_are_not_the_key(self):
        parcel = Parcel.objects.create(item="box")
        self.assertEqual(sent(serializer(Parcel)(parcel).data), {
            "id": parcel.pk, "item": "box", "number": str(parcel.number),
            "ticket": str(parcel.ticket)})
        form = serializer(Scan, ["parcel", "parcel_id"])(data={"parcel": str(parcel.number)})
        form.is_valid(raise_exception=True)
        self.assertEqual(form.save().parcel, parcel)
        self.assertEqual(sent(form.data),
                         dict.fromkeys(["parcel", "parcel_id"], str(parcel.number)))

    def test_the_mixin_on_another_base(self):
        line = OURS.Order.objects.create(item="tea").line_set.create(item="line")
        base = type("Linked", (StringIdsMixin, serializers.HyperlinkedModelSerializer), {})
        data = serializer(OURS.Line, ["id", "order"], base)(line, context={"request": None}).data
        self.assertEqual(sent(data), {"id": str(line.pk), "order": f"/{line.order_id}"})

    def test_the_schema_says_string(self):
        schema = AutoSchema().map_serializer(serializer(OURS.Line, ["id", "order"])())
        self.assertEqual([each["type"] for each in schema["properties"].values()], ["string"] * 2)

    def test_what_is_no_id(self):
        for value in "", "1e3", "9" * 19, "9" * 5000, 1.7e18, {}, "\0":
            with self.assertRaises(serializers.ValidationError):
                IdField().run_validation(value)


unittest.main()
