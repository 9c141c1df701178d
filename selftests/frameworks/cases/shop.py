# SPDX-License-Identifier: MIT
"""A Django project with one set of models twice: on BigAutoField, and on SnowflakeField."""
import contextlib
import types

from common import Counting, start_django

start_django(
    "theirs", "ours", "post", ROOT_URLCONF="__main__", ALLOWED_HOSTS=["*"], STATIC_URL="/static/",
    contrib=[f"django.contrib.{name}"
             for name in ("admin", "auth", "contenttypes", "messages", "sessions")],
    MIDDLEWARE=["django.contrib.sessions.middleware.SessionMiddleware",
                "django.contrib.auth.middleware.AuthenticationMiddleware",
                "django.contrib.messages.middleware.MessageMiddleware"],
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True,
                "OPTIONS": {"context_processors": [
                    "django.template.context_processors.request",
                    "django.contrib.auth.context_processors.auth"]}}])

from django.apps import apps  # noqa: E402
from django.db import connection, models, transaction  # noqa: E402
from snowflake_device import next_id  # noqa: E402
from snowflake_device.django import SnowflakeField  # noqa: E402

IDS = Counting()


def model(app, name, base=models.Model, /, meta={}, **fields):
    meta = type("Meta", (), {"app_label": app, **meta})
    made = type(name, (base,), {"__module__": f"{app}.models", "Meta": meta, **fields})
    setattr(apps.get_app_config(app).models_module, name, made)
    return made


def define(app, key):
    Keyed = model(app, "Keyed", meta={"abstract": True}, id=key,
                  item=models.CharField(max_length=20, unique=True), __str__=lambda self: self.item)
    Tag = model(app, "Tag", Keyed)
    Order = model(app, "Order", Keyed, count=models.IntegerField(default=0),
                  tags=models.ManyToManyField(Tag, blank=True))
    Rush = model(app, "Rush", Order, fee=models.IntegerField(default=0))
    Open = model(app, "Open", Order, meta={"proxy": True})
    Line = model(app, "Line", Keyed, order=models.ForeignKey(Order, models.CASCADE),
                 rush=models.ForeignKey(Rush, models.CASCADE, "+", null=True, blank=True))
    Note = model(app, "Note", order=models.OneToOneField(Order, models.CASCADE, primary_key=True))
    Bare = model(app, "Bare", id=key.clone())
    return types.SimpleNamespace(**locals())


THEIRS = define("theirs", models.BigAutoField(primary_key=True))
OURS = define("ours", SnowflakeField(primary_key=True, generator=IDS))
# Ids in columns that are not the key.
Parcel = model("post", "Parcel", item=models.CharField(max_length=20, unique=True),
               number=SnowflakeField(primary_key=False, unique=True, generator=IDS),
               ticket=models.BigIntegerField(default=next_id))
Scan = model("post", "Scan", parcel=models.ForeignKey(Parcel, models.CASCADE, to_field="number"))

with connection.schema_editor() as editor:
    for each in apps.get_models():
        if not each._meta.proxy:
            editor.create_model(each)


@contextlib.contextmanager
def rolled_back():
    IDS.calls.clear()
    with transaction.atomic():
        yield
        transaction.set_rollback(True)
