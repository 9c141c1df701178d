# SPDX-License-Identifier: MIT
"""What the programs of this folder share. PGDATABASE chooses PostgreSQL, and its absence SQLite."""
import os
import sys
import types
import unittest
from datetime import date, datetime, timedelta, timezone

from freezegun import freeze_time
from snowflake_device import Generator, testing

POSTGRESQL = "PGDATABASE" in os.environ
NOON = datetime(2026, 3, 1, 12, tzinfo=timezone.utc)
MS = timedelta(milliseconds=1)
MIDNIGHT = NOON + timedelta(hours=12)
MADE = {"eve": NOON - timedelta(hours=12) - MS, "noon": NOON, "last": MIDNIGHT - MS,
        "next": MIDNIGHT}
# Ranges of time, and the rows of MADE that lie in each.
RANGES = [((NOON.date(), NOON.date()), "noon last"), ((NOON, NOON), "noon"),
          ((NOON + MS, None), "last next"), ((None, NOON - MS), "eve"),
          ((None, None), "eve noon last next"), ((MIDNIGHT, NOON), ""),
          ((date(1999, 1, 1), date(2000, 1, 1)), ""), ((date(2200, 1, 1), None), ""),
          ((date(1900, 1, 1), date(9999, 1, 1)), "eve noon last next"),
          ((MIDNIGHT.astimezone(timezone(timedelta(hours=9))), None), "next")]


def make_in_the_past(create):
    with testing.fake(), freeze_time(NOON) as clock:
        for name, when in MADE.items():
            clock.move_to(when)
            create(name)


class Counting(Generator):
    def __init__(self):
        super().__init__()
        self.ids, self.calls = Generator(), []

    def next_id(self):
        return self.take(1)[0]

    def take(self, count):
        self.calls.append(count)
        return self.ids.take(count)


class Comparison(unittest.TestCase):
    """Each call runs on the framework's own key and on ours, and must show the same."""
    maxDiff = None

    @classmethod
    def call(cls, function):
        def test(self):
            theirs, ours = (self.observe(function, side) for side in self.sides)
            self.assertEqual(ours, theirs)
        setattr(cls, f"test_{function.__name__}", test)


def outcome(function, *args, **keywords):
    """The class of what it raises, or None."""
    try:
        function(*args, **keywords)
    except Exception as error:
        return type(error).__name__


def start_django(*apps, contrib=(), **more):
    import django
    from django.conf import settings

    for app in apps:
        os.makedirs(app)
        sys.modules[app] = types.ModuleType(app)
        sys.modules[app].__path__ = [os.path.abspath(app)]
        open(f"{app}/models.py", "w").close()
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}
    if POSTGRESQL:
        database = {"ENGINE": "django.db.backends.postgresql", "NAME": os.environ["PGDATABASE"]}
    settings.configure(SECRET_KEY="test", USE_TZ=True, TIME_ZONE="America/Chicago",
                       DEFAULT_AUTO_FIELD="django.db.models.BigAutoField",
                       DATABASES={"default": database}, INSTALLED_APPS=[*contrib, *apps], **more)
    django.setup()
