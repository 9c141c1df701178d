# SPDX-License-Identifier: MIT
"""Unique, time-ordered 64-bit ids, from the source that SNOWFLAKE_DEVICE names."""
from ._errors import ConfigError, Unavailable
from ._generator import Generator, bounds, decode, next_id, take
from ._layout import Decoded

__all__ = ["ConfigError", "Decoded", "Generator", "Unavailable",
           "bounds", "decode", "next_id", "take"]
