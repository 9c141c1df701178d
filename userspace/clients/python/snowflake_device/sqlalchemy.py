# SPDX-License-Identifier: MIT
"""A primary key for SQLAlchemy tables and models."""
from __future__ import annotations

from typing import Any

from sqlalchemy import BigInteger, Column
from sqlalchemy.exc import DontWrapMixin

from ._errors import Unavailable
from ._generator import Generator, _default


class _Unavailable(Unavailable, DontWrapMixin):
    """Reaches the caller as it is, not inside a StatementError."""


def snowflake_column(name: str | None = None, *, generator: Generator = _default,
                     **options: Any) -> Column[int]:
    """Returns a BIGINT primary key that takes an id for each row inserted without one."""
    def next_id() -> int:
        try:
            return generator.next_id()
        except Unavailable as error:
            raise _Unavailable(*error.args) from None

    options = {"primary_key": True, "autoincrement": False, "default": next_id, **options}
    return Column(name=name, type_=BigInteger, **options)
