# SPDX-License-Identifier: MIT
"""What the migration operations share to give existing rows ids."""
from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from django.apps import apps
from django.core.exceptions import FieldDoesNotExist
from django.db.migrations.state import ProjectState

import snowflake_device

T = TypeVar("T")

BATCH_SIZE = 10_000
# A row takes three parameters, and an old SQLite allows 999.
_ROWS_PER_STATEMENT = 333


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(items)
    while batch := list(itertools.islice(rest, size)):
        yield batch


def generator_of(field: Any) -> Any:
    """A migration does not record a field's generator, so this asks today's model."""
    try:
        return apps.get_model(field.model._meta.label)._meta.get_field(field.name).generator
    except (LookupError, FieldDoesNotExist, AttributeError):
        return snowflake_device


def fresh(state: Any) -> Any:
    """A copy of a migration's state, in which Django may have left distant relations stale."""
    models = {key: model.clone() for key, model in state.models.items()}
    return ProjectState(models, state.real_apps)


def references(field: Any) -> Iterator[Any]:
    """The foreign keys that hold this field's values, also by way of other foreign keys."""
    for relation in field.model._meta.get_fields(include_parents=False, include_hidden=True):
        if relation.auto_created and not relation.concrete and not relation.many_to_many:
            key = relation.field
            if key.concrete and key.target_field == field:
                yield key
                yield from references(key)


def store(connection: Any, field: Any, key: Any, ids: list[tuple[Any, int]],
          only_null: bool = False) -> None:
    """For each pair in ids, sets field to the second where the column key holds the first."""
    table, column, key_column = map(connection.ops.quote_name,
                                    (field.model._meta.db_table, field.column, key.column))
    condition = f"AND {column} IS NULL" if only_null else ""
    with connection.cursor() as cursor:
        for some in batches(ids, _ROWS_PER_STATEMENT):
            pairs = [(key.get_db_prep_value(row, connection), id) for row, id in some]
            cursor.execute(
                f"UPDATE {table} SET {column} = CASE {key_column} "
                f"{'WHEN %s THEN %s ' * len(pairs)}END "
                f"WHERE {key_column} IN ({', '.join(['%s'] * len(pairs))}) {condition}",
                [*itertools.chain.from_iterable(pairs), *(row for row, _ in pairs)])


def settle(connection: Any) -> None:
    """PostgreSQL alters no table while the transaction has checks of foreign keys to come."""
    if connection.vendor == "postgresql" and connection.in_atomic_block:
        connection.check_constraints()
