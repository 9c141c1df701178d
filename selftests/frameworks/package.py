# SPDX-License-Identifier: MIT
"""Our package as it was built, and the releases of conda-forge that it is tested with."""
import tap

VERSION = (tap.ROOT / "VERSION").read_text().strip()
WHEEL = tap.BUILD / f"clients/snowflake_device-{VERSION}-py3-none-any.whl"

_TOOLS = "psycopg", "freezegun", "pytest"
NEWEST = "django=6.0", "djangorestframework=3.17", "sqlalchemy=2.1", "python=3.13", *_TOOLS
_OLDER = "djangorestframework", "sqlalchemy=2.0", *_TOOLS
BETWEEN = {"Django4": ("django=4.2", "python=3.12", *_OLDER),
           "Django5": ("django=5.2", "python=3.13", *_OLDER)}
