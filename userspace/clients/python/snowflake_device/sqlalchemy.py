# SPDX-License-Identifier: MIT
"""Ids for SQLAlchemy: a primary key for tables and models, and a condition on its time."""
from __future__ import annotations

import warnings
from datetime import date
from typing import TYPE_CHECKING, Any

from sqlalchemy import BigInteger, Column, orm
from sqlalchemy.exc import DontWrapMixin, InvalidRequestError, SAWarning

import snowflake_device
from snowflake_device import Generator, Unavailable

from ._times import id_range

if TYPE_CHECKING:
    from sqlalchemy.sql.elements import ColumnElement

__all__ = ["made_between", "mapped_snowflake", "snowflake_column"]

_ONE_ID = ("insert().from_select() gives all its rows one id. Select the id too, as "
           "func.snowflake_id() or for one row literal(next_id()), or fetch the rows and pass "
           "them to insert()")


class _Unavailable(Unavailable, DontWrapMixin):
    """Reaches the caller as it is, not inside a StatementError."""


class _NewIds:
    """A column's default. SQLAlchemy calls it for each row; the first call gets all the ids."""

    def __init__(self, generator: Generator | None, strict: bool = False) -> None:
        self.generator: Any = generator or snowflake_device
        self.strict = strict

    def __call__(self, context: Any) -> int:
        try:
            if not (ids := vars(context).setdefault("snowflake_ids", {}).get(self)):
                if (count := self._count(context)) == 1:
                    return int(self.generator.next_id())
                ids = context.snowflake_ids[self] = self.generator.take(count)[::-1]
        except Unavailable as error:
            raise _Unavailable(*error.args) from None
        return int(ids.pop())

    def _count(self, context: Any) -> int:
        if not (compiled := context.compiled):
            return 1
        if getattr(compiled.statement, "select", None) is not None and context.isinsert:
            if self.strict:
                raise InvalidRequestError(_ONE_ID)
            # It is right for one row, and users of snowflake_column() may rely on that.
            warnings.warn(_ONE_ID, SAWarning, stacklevel=2)
        # A statement with several rows in values() has the column once for each.
        ours = sum(getattr(each.default, "arg", None) is self for each in compiled.insert_prefetch)
        return max(ours * len(context.compiled_parameters), 1)


def snowflake_column(name: str | None = None, *, generator: Generator | None = None,
                     **options: Any) -> Column[int]:
    """Returns a BIGINT primary key that takes an id for each row inserted without one."""
    options = {"primary_key": True, "autoincrement": False, "default": _NewIds(generator),
               **options}
    return Column(name=name, type_=BigInteger, **options)


def mapped_snowflake(name: str | None = None, *, generator: Generator | None = None,
                     **options: Any) -> orm.MappedColumn[int]:
    """The same for a model of SQLAlchemy 2. A dataclass leaves it out of its constructor."""
    options = {"primary_key": True, "autoincrement": False, "init": False,
               "insert_default": _NewIds(generator, strict=True), **options}
    column = orm.mapped_column(name=name, type_=BigInteger, **options)
    # Or a model that is no dataclass would refuse init.
    column._has_dataclass_arguments = False
    return column


def _generator_of(column: Any) -> Any:
    """That of the table's column, or of the one that it refers to."""
    for each in column.base_columns:
        if isinstance(ids := getattr(getattr(each, "default", None), "arg", None), _NewIds):
            return ids.generator
        for key in each.foreign_keys:
            return _generator_of(key.column)
    return None


def made_between(column: Any, start: date | int | None, end: date | int | None, *,
                 generator: Generator | None = None) -> ColumnElement[bool]:
    """A condition that the id was made from start to end, of which either may be None.

    The times are those of bounds(), in the layout of the column's generator.
    """
    generator = generator or _generator_of(column.expression)
    return column.between(*id_range(generator or snowflake_device, start, end))
