# SPDX-License-Identifier: MIT
"""The model field.

Django never asks the database for a key that an object already has. So a new object gets its id
only inside the INSERT, and learns its key from RETURNING, as it does with a BigAutoField.
"""
from __future__ import annotations

import functools
import threading
from datetime import datetime
from typing import Any
from weakref import WeakKeyDictionary

import django
from django.conf import settings
from django.db import connections, models
from django.db.models.lookups import Range
from django.utils import timezone

import snowflake_device

from .._times import id_range

_DEFAULTS = {"primary_key": True, "editable": False, "blank": True, "default": None}


class _Waiting(threading.local):
    """The objects that this thread is about to insert, so that one call gets ids for them all."""

    def __init__(self) -> None:
        # By their state, since an object with no key cannot be hashed.
        self.ids: WeakKeyDictionary[Any, int | None] = WeakKeyDictionary()

    def add(self, instance: models.Model) -> None:
        self.ids[instance._state] = None

    def discard(self, instance: models.Model) -> None:
        self.ids.pop(instance._state, None)

    def pop(self, instance: models.Model, generator: Any) -> int | None:
        if self.ids.setdefault(instance._state) is None:
            states = [state for state, id in list(self.ids.items()) if id is None]
            self.ids.update(zip(states, generator.take(len(states))))
        return self.ids.pop(instance._state)


class _NewId:
    """Stands for an object's id while bulk_create() builds its statement."""

    def __init__(self, field: SnowflakeField, instance: models.Model) -> None:
        self.field, self.instance = field, instance

    def take(self) -> int | None:
        return self.field._waiting.pop(self.instance, self.field.generator)

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[int | None]]:
        """For an id that the database will not return. A row that conflicts does not get it."""
        id, query = self.take(), compiler.query
        if not (getattr(query, "on_conflict", None) or getattr(query, "ignore_conflicts", None)):
            setattr(self.instance, self.field.attname, id)
        return "%s", [id]


class SnowflakeField(models.BigIntegerField):
    """A bigint that is None until save() or bulk_create() takes an id for it.

    It is the primary key, unless primary_key=False.
    """

    def __init__(self, *args: Any, generator: snowflake_device.Generator | None = None,
                 **kwargs: Any) -> None:
        super().__init__(*args, **{**_DEFAULTS, **kwargs})
        self.generator: Any = generator or snowflake_device
        self._waiting = _Waiting()

    def deconstruct(self) -> tuple[str, str, list[Any], dict[str, Any]]:
        name, path, args, kwargs = super().deconstruct()
        for key, usual in _DEFAULTS.items():
            kwargs.pop(key, None)
            if getattr(self, key) != usual:
                kwargs[key] = getattr(self, key)
        return name, path, args, {**kwargs, "primary_key": self.primary_key}

    def has_default(self) -> bool:
        # With a default, save() would not try an UPDATE. Without one, makemigrations, which sees
        # the field apart from any model, would ask for a value to give all existing rows.
        # Django 3 has no such conflict: its save() looks at the default itself.
        return self.default is not None or django.VERSION < (4, 0) or not hasattr(self, "model")

    def get_default(self) -> Any:
        """A db_default is for rows that bypass the ORM."""
        return None if self.default is None else super().get_default()

    @property
    def db_returning(self) -> bool:
        return bool(self.primary_key or super().db_returning)

    def get_pk_value_on_save(self, instance: models.Model) -> None:
        """bulk_create() calls this for all its objects before it builds the first statement."""
        self._waiting.add(instance)

    def pre_save(self, model_instance: models.Model, add: bool) -> Any:
        if (id := getattr(model_instance, self.attname)) is not None:
            return id
        if not add:
            return models.F(self.attname)  # The row may have an id that this object has not seen.
        if not self.primary_key:
            self._waiting.add(model_instance)
        return _NewId(self, model_instance)

    def get_db_prep_save(self, value: Any, connection: Any) -> Any:
        if not isinstance(value, _NewId):
            return super().get_db_prep_save(value, connection)
        if self.primary_key and connection.features.can_return_rows_from_bulk_insert:
            return value.take()
        return value

    def contribute_to_class(self, cls: Any, name: str, **kwargs: Any) -> None:
        super().contribute_to_class(cls, name, **kwargs)
        # A field has no hook for a fixture's row, or for what save() does with the result.
        if not cls._meta.abstract:
            cls._do_insert = functools.partialmethod(_insert_one, self, cls._do_insert)


def _insert_one(instance: models.Model, field: SnowflakeField, insert: Any, manager: Any,
                using: str, fields: list[Any], *args: Any, **kwargs: Any) -> Any:
    """Runs the INSERT of a save()."""
    if not any(each is field for each in fields):
        return insert(instance, manager, using, fields, *args, **kwargs)
    field._waiting.discard(instance)
    before = getattr(instance, field.attname)
    if before is None:
        setattr(instance, field.attname, field.generator.next_id())
    try:
        returned = insert(instance, manager, using, fields, *args, **kwargs)
    except BaseException:
        setattr(instance, field.attname, before)
        raise
    # Without RETURNING, Django would take the database's own row number for the key.
    if field.primary_key and not connections[using].features.can_return_columns_from_insert:
        return []
    return returned


@SnowflakeField.register_lookup
class MadeBetween(Range):
    """id__made_between=(start, end), as a range of ids that the index can serve."""

    lookup_name = "made_between"

    def __init__(self, lhs: Any, rhs: Any) -> None:
        if not isinstance(rhs, (tuple, list)) or len(rhs) != 2:
            raise TypeError("made_between takes a pair of times, of which either may be None")
        super().__init__(lhs, id_range(lhs.output_field.generator, *map(_with_zone, rhs)))


def _with_zone(when: Any) -> Any:
    if isinstance(when, datetime) and timezone.is_naive(when) and not settings.USE_TZ:
        return timezone.make_aware(when)
    return when


def holds_new_ids(field: Any) -> bool:
    """Whether each new row gets an id in this column."""
    return isinstance(field, SnowflakeField) or (
        isinstance(field, models.BigIntegerField) and field.default is snowflake_device.next_id)
