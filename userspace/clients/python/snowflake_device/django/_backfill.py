# SPDX-License-Identifier: MIT
"""Ids for old rows, from their creation times. snowflake_backfill.sql gives the same ids."""
from __future__ import annotations

import math
import os
from datetime import date, datetime, timedelta, timezone
from typing import Any

from django.db import models, transaction
from django.db.migrations.operations.base import Operation
from django.utils.timezone import get_default_timezone, is_naive, make_aware

import snowflake_device

from .._times import id_range
from ._rows import BATCH_SIZE, batches, fresh, generator_of, references, settle, store

_1970 = datetime(1970, 1, 1, tzinfo=timezone.utc)
_MS = timedelta(milliseconds=1)


def _unix_ms(when: date) -> int:
    moment = when if isinstance(when, datetime) else datetime(when.year, when.month, when.day)
    if is_naive(moment):
        moment = make_aware(moment, get_default_timezone())
    return (moment - _1970) // _MS


class _Slot:
    """Hands out the ids of one slot in increasing order, past those that a column holds."""

    def __init__(self, generator: Any, dc: int, worker: int, column: Any, floor: int) -> None:
        # With no source, decode() would assume a layout.
        if generator is snowflake_device and not os.environ.get("SNOWFLAKE_LAYOUT"):
            generator.next_id()
        self.epoch_ms: int = generator.decode(0).unix_ms
        self.shift: int = generator.bounds(self.epoch_ms, self.epoch_ms)[1].bit_length()
        self.end_ms = generator.decode(id_range(generator, None, None)[1]).unix_ms
        largest = generator.decode((1 << self.shift) - 1).fields
        if "dc" in largest:
            largest.pop("node", None)
        limits: list[int] = [0, 0, *largest.values()]
        last_dc, last_worker, self.last_sequence = limits[-3:]
        if not (0 <= dc <= last_dc and 0 <= worker <= last_worker):
            raise ValueError(f"the layout has no dc {dc} worker {worker}")
        self.slot = (dc * (last_worker + 1) + worker) * (self.last_sequence + 1)
        self.column = column
        self.next = ((floor + (1 << self.shift) - 1) >> self.shift << self.shift) + self.slot
        # The column holds nothing from our last id up to here.
        self.taken: float = 0

    def check(self, key: Any, when: Any) -> None:
        if not isinstance(when, date):
            raise ValueError(f"the row {key} has {when!r} for a creation time")
        if _unix_ms(when) < self.epoch_ms:
            raise ValueError(f"the row {key} is from {when}, before the epoch of the ids, "
                             f"{_1970 + self.epoch_ms * _MS}")
        if _unix_ms(when) > self.end_ms:
            raise ValueError(f"the row {key} is from {when}, after the last time of the ids")

    def _after(self, id: int) -> int:
        if id & self.last_sequence < self.last_sequence:
            return id + 1
        return id - self.last_sequence + (1 << self.shift)

    def take(self, when: date) -> int:
        id = max(self.next, (_unix_ms(when) - self.epoch_ms << self.shift) + self.slot)
        while id >= self.taken:
            rest = self.column.filter(snowflake__gte=id)
            self.taken = min(rest.order_by("snowflake")[:1], default=math.inf)
            if self.taken == id:
                ours = rest.filter(snowflake__lte=id | self.last_sequence)
                id = self._after(ours.order_by("-snowflake").first() or id)
        if self.epoch_ms + (id >> self.shift) > self.end_ms:
            raise ValueError("the slot has no ids left")
        self.next = self._after(id)
        return id


class BackfillIds(Operation):
    """Gives each row that has no id in the field name an id of the time in time_field.

    dc and worker name a reserved slot that has never issued an id. A value under replace_below
    counts as no id; it is replaced in the foreign keys too. In a migration with atomic = False,
    each batch is committed, and a run that was cut off goes on where it stopped.
    """

    reduces_to_sql = False
    atomic = False

    def __init__(self, model_name: str, name: str, time_field: str, dc: int, worker: int,
                 replace_below: int = 0, batch_size: int = BATCH_SIZE) -> None:
        if batch_size < 1 or replace_below < 0:
            raise ValueError("batch_size must be positive, and replace_below cannot be negative")
        self.model_name, self.name, self.time_field = model_name, name, time_field
        self.dc, self.worker = dc, worker
        self.replace_below, self.batch_size = replace_below, batch_size

    def describe(self) -> str:
        return f"Give the old rows of {self.model_name} ids in {self.name}"

    def state_forwards(self, app_label: str, state: Any) -> None:
        pass

    def database_backwards(self, app_label: str, editor: Any, before: Any, after: Any) -> None:
        """The rows keep their ids."""

    def database_forwards(self, app_label: str, editor: Any, before: Any, after: Any) -> None:
        model = fresh(after).apps.get_model(app_label, self.model_name)
        field, connection = model._meta.get_field(self.name), editor.connection
        if not (isinstance(field, models.BigIntegerField) and field.unique):
            raise ValueError(f"{field} must be a SnowflakeField that is the key or unique")
        if not (field.null or self.replace_below):
            raise ValueError(f"{field} has a value in each row; name the old ones by replace_below")
        if not self.allow_migrate_model(connection.alias, model):
            return
        old = model._base_manager.using(connection.alias).filter(
            models.Q(**{f"{self.name}__isnull": True})
            | models.Q(**{f"{self.name}__lt": self.replace_below}))
        rows = old.order_by(self.time_field, field.model._meta.pk.attname).values_list(
            "pk", self.time_field, self.name)
        if not rows.exists():
            return

        column = field.model._base_manager.using(connection.alias).annotate(
            snowflake=models.F(self.name)).values_list("snowflake", flat=True)
        slot = _Slot(generator_of(field), self.dc, self.worker, column, self.replace_below)
        # NULL sorts to one of the ends too.
        for key, when, _ in *rows[:1], *rows.reverse()[:1]:
            slot.check(key, when)
        for batch in batches(rows.iterator(), self.batch_size):
            with transaction.atomic(connection.alias):
                self._fill(connection, field, slot, batch)
        settle(connection)

    @staticmethod
    def _fill(connection: Any, field: Any, slot: _Slot, rows: list[tuple[Any, Any, Any]]) -> None:
        added, replaced = [], []
        for key, when, old_id in rows:
            if old_id is None:
                added.append((key, slot.take(when)))
            else:
                replaced.append((old_id, slot.take(when)))
        store(connection, field, field.model._meta.pk, added, only_null=True)
        for each in field, *references(field):
            store(connection, each, each, replaced)
