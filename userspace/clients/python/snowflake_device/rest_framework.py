# SPDX-License-Identifier: MIT
"""Serializers for Django REST framework that send ids as strings, since JavaScript rounds them."""
from __future__ import annotations

from typing import Any

from django.core.exceptions import FieldDoesNotExist
from rest_framework import serializers

from .django._field import holds_new_ids

__all__ = ["IdField", "ModelSerializer", "StringIdsMixin"]


class IdField(serializers.CharField):
    """An id as a string of digits. It also accepts an integer."""

    _number = serializers.IntegerField(min_value=-1 << 63, max_value=(1 << 63) - 1)

    def to_internal_value(self, data: Any) -> Any:
        return self._number.run_validation(data)


class _SlugIdField(serializers.SlugRelatedField):
    """A foreign key with a to_field."""

    def to_internal_value(self, data: Any) -> Any:
        return super().to_internal_value(IdField().to_internal_value(data))

    def to_representation(self, obj: Any) -> str | None:
        id = super().to_representation(obj)
        return None if id is None else str(id)


def _follow(model: Any, source: str) -> Any:
    """The model's field that a source such as "order.id" names, or None."""
    field = None
    for name in source.split("."):
        if not model:
            return None
        opts = model._meta
        reverse = {each.get_accessor_name(): each for each in opts.related_objects}
        try:
            field = opts.pk if name == "pk" else reverse.get(name) or opts.get_field(name)
        except FieldDoesNotExist:
            return None
        model = field.related_model
    return field


def _holds_ids(field: Any) -> bool:
    while field and field.is_relation and field.concrete:
        field = field.target_field
    return holds_new_ids(field)


class StringIdsMixin:
    """Put it before a ModelSerializer, or a subclass of one, in a serializer's bases."""

    def build_standard_field(self, field_name: str, model_field: Any) -> tuple[Any, Any]:
        parent: Any = super()
        kind, options = parent.build_standard_field(field_name, model_field)
        if issubclass(kind, serializers.IntegerField) and _holds_ids(model_field):
            kind = IdField
            for name in "min_value", "max_value":
                options.pop(name, None)
        return kind, options

    def build_nested_field(self, *args: Any) -> tuple[Any, Any]:
        parent: Any = super()
        kind, options = parent.build_nested_field(*args)
        if not issubclass(kind, StringIdsMixin):
            kind = type(kind.__name__, (StringIdsMixin, kind), {})
        return kind, options

    def get_fields(self) -> dict[str, Any]:
        """Sees to relations and read-only attributes, whether declared or built."""
        parent: Any = super()
        fields: dict[str, Any] = parent.get_fields()
        for name, field in fields.items():
            column = _follow(getattr(self, "Meta").model, field.source or name)
            one = getattr(field, "child_relation", field)
            queryset = getattr(one, "queryset", None)
            related = getattr(queryset, "model", None) or column and column.related_model
            if isinstance(one, serializers.PrimaryKeyRelatedField):
                if not one.pk_field and _holds_ids(related._meta.pk if related else column):
                    one.pk_field = IdField()
            elif type(one) is serializers.SlugRelatedField:
                if _holds_ids(_follow(related, one.slug_field.replace("__", "."))):
                    fields[name] = _SlugIdField(one.slug_field, many=one is not field,
                                                **_options(field, "slug_field"))
            elif type(field) is serializers.ReadOnlyField and _holds_ids(column):
                fields[name] = IdField(**{**_options(field), "read_only": True})
        return fields


def _options(field: Any, *without: str) -> dict[str, Any]:
    """The keywords with which the field was made."""
    options = {**getattr(field, "child_relation", field)._kwargs, **field._kwargs}
    return {name: value for name, value in options.items()
            if name not in ("child_relation", "many", *without)}


class ModelSerializer(StringIdsMixin, serializers.ModelSerializer):
    """Ids, and foreign keys to them, are strings."""
