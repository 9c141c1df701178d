# SPDX-License-Identifier: MIT
"""Ids for Django: a model field, its lookup by time, and migration operations."""
from ._backfill import BackfillIds
from ._field import SnowflakeField
from ._schema import DropSequence

__all__ = ["BackfillIds", "DropSequence", "SnowflakeField"]

# Migrations name a class by its module, and must go on running when our files change.
for _public in BackfillIds, DropSequence, SnowflakeField:
    _public.__module__ = __name__
