# SPDX-License-Identifier: MIT
"""A primary key for Django models."""
from __future__ import annotations

from typing import Any

from django.db import models

from ._generator import Generator, _default


def _not_saved() -> None:
    """With a default, Django inserts a new object without trying an UPDATE first."""


_DEFAULTS = {"primary_key": True, "editable": False, "blank": True, "default": _not_saved}


class SnowflakeField(models.BigIntegerField):
    """A bigint primary key that is None until save() or bulk_create() takes an id for it."""

    def __init__(self, *args: Any, generator: Generator = _default, **kwargs: Any) -> None:
        super().__init__(*args, **{**_DEFAULTS, **kwargs})
        if not self.primary_key:
            raise ValueError("a SnowflakeField is a primary key; for another column, "
                             "use BigIntegerField(default=snowflake_device.next_id)")
        self.generator = generator

    def get_pk_value_on_save(self, instance: models.Model) -> int:
        return self.generator.next_id()

    def deconstruct(self) -> tuple[str, str, list[Any], dict[str, Any]]:
        name, path, args, kwargs = super().deconstruct()
        for key, usual in _DEFAULTS.items():
            kwargs.pop(key, None)
            if getattr(self, key) != usual:
                kwargs[key] = getattr(self, key)
        return name, path, args, {**kwargs, "primary_key": True}
