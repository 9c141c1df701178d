#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The Django and SQLAlchemy recipes of the Python README, on PostgreSQL."""
import http.client
import json
import socket
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import readme
import tap
from drivers import ENV, EPOCH_MS, STAGE, now_ms
from endpoints import httpd

sys.path.append(str(tap.ROOT / "selftests/stores"))
import servers  # noqa: E402

RECIPES = {code.split()[1]: code for code in readme.blocks("python", "python") if code[0] == "#"}
SETTINGS = """
SECRET_KEY = "test"
ALLOWED_HOSTS = ["*"]
INSTALLED_APPS = ["shop"]
MIDDLEWARE = ["shop.views.RefusalMiddleware"]
ROOT_URLCONF = "urls"
DATABASES = {{"default": {{"ENGINE": "django.db.backends.postgresql", "NAME": "{name}",
             "USER": "admin", "HOST": "{host}", "PORT": {port}, "CONN_MAX_AGE": None}}}}
"""
URLS = """
from django.urls import path
from shop.views import create_order
urlpatterns = [path("", create_order)]
"""
WSGI = """
from django.core.wsgi import get_wsgi_application
application = get_wsgi_application()
"""
LINES = """
class Line(models.Model):
    id = SnowflakeField(primary_key=True)
    order = models.ForeignKey(Order, models.CASCADE)
    ticket = models.BigIntegerField(default=__import__("snowflake_device").next_id)
"""


def setUpModule():
    global SERVER
    SERVER = unittest.enterModuleContext(servers.PostgreSQL())


class Project(unittest.TestCase):
    def setUp(self):
        self.name = SERVER.new_store()
        SERVER.sql(f"CREATE DATABASE {self.name}")
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.env = {**ENV, "PYTHONPATH": f"{STAGE}:{self.folder}", "PYTHONDONTWRITEBYTECODE": "1",
                    "DJANGO_SETTINGS_MODULE": "settings"}
        (self.folder / "shop").mkdir()
        settings = SETTINGS.format(name=self.name, host=SERVER.folder, port=SERVER.port)
        for name, text in {**RECIPES, "shop/__init__.py": "", "settings.py": settings,
                           "urls.py": URLS, "wsgi.py": WSGI}.items():
            (self.folder / name).write_text(text)

    def sql(self, text):
        return SERVER.sql(f"\\connect {self.name}\n{text}").split()

    def python(self, *args, **env):
        done = subprocess.run([sys.executable, *args], cwd=self.folder, env={**self.env, **env},
                              text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual(done.returncode, 0, done.stdout)
        return done.stdout

    def assertNewIds(self, words, count, since_ms):
        self.assertEqual(len(set(words)), count)
        for word in words:
            self.assertTrue(since_ms <= (int(word) >> 22) + EPOCH_MS <= now_ms(), word)


class Django(Project):
    def migrate(self, models):
        """With no source of ids. A second makemigrations must find nothing to do."""
        (self.folder / "shop/models.py").write_text(models)
        self.python("-c", """if True:
            import django
            from django.core import management
            django.setup()
            management.call_command("makemigrations", "shop", interactive=False)
            management.call_command("migrate")
            management.call_command("makemigrations", check_changes=True)""")

    def shell(self, code):
        return self.python("-c", f"""if True:
            import django
            django.setup()
            from django.db import IntegrityError, connection
            from django.test.utils import CaptureQueriesContext
            from shop.models import Order
            from snowflake_device import Unavailable, testing
            from unittest import TestCase
            {code}""", SNOWFLAKE_DEVICE="local")

    def test_models(self):
        self.migrate(RECIPES["shop/models.py"] + LINES)
        start = now_ms()
        keys = self.shell("""
            order = Order(item="tea")
            order.full_clean()
            assert order.pk is None
            with CaptureQueriesContext(connection) as queries:
                order.save()
            assert len(queries) == 1, queries.captured_queries
            key = order.pk
            order.save()
            assert order.pk == key and order.line_set.create().order_id == key
            orders = Order.objects.bulk_create(Order(item="jam") for _ in range(500))
            print(key, *(order.pk for order in orders))
            with TestCase().assertRaises(IntegrityError):
                Order(pk=key, item="same key").save()
            with testing.refuse(), TestCase().assertRaises(Unavailable):
                Order.objects.bulk_create([Order(item="refused")])""").split()
        self.assertNewIds(keys, 501, start)
        self.assertEqual(self.sql("SELECT id FROM shop_order ORDER BY id"), keys)
        self.assertEqual(self.sql("SELECT DISTINCT data_type, column_default IS NULL "
                                  "FROM information_schema.columns WHERE table_name LIKE 'shop%' "
                                  "AND column_name LIKE '%id'"), ["bigint|t"])

    def test_from_an_autofield(self):
        models = RECIPES["shop/models.py"] + LINES
        self.migrate(models.replace("SnowflakeField(", "models.AutoField("))
        self.sql("INSERT INTO shop_order (item) VALUES ('old');"
                 "INSERT INTO shop_line (order_id, ticket) VALUES (1, 0)")
        self.migrate(models)
        key = self.shell('print(Order.objects.create(item="new").line_set.create().order_id)')
        self.assertEqual(self.sql("SELECT order_id FROM shop_line ORDER BY id"), ["1", key.strip()])

    def gunicorn(self, **env):
        listener = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        server = self.enterContext(subprocess.Popen(
            ["gunicorn", "--preload", "--workers=3", "--threads=2", "--log-level=error",
             f"--bind=fd://{listener.fileno()}", "wsgi"],
            cwd=self.folder, env={**self.env, **env}, pass_fds=[listener.fileno()]))
        self.addCleanup(server.terminate)

        def post(_=None):
            link = http.client.HTTPConnection(*listener.getsockname(), timeout=120)
            link.request("POST", "/", "item=tea", {
                "Content-Type": "application/x-www-form-urlencoded", "Connection": "close"})
            response = link.getresponse()
            return response.status, response.headers["Retry-After"], json.load(response)
        return post

    def test_gunicorn_forks_after_ids_were_read_ahead(self):
        self.migrate(RECIPES["shop/models.py"].replace("True)", "True, generator=IDS)").replace(
            "class Order", "IDS = __import__('snowflake_device').Generator(max_age_ms=60000)\n"
            "class Order"))
        (self.folder / "wsgi.py").write_text(
            WSGI + "from shop.models import IDS\nIDS.take(500), IDS.next_id()\n")
        start = now_ms()
        with ThreadPoolExecutor(12) as pool:
            answers = list(pool.map(self.gunicorn(SNOWFLAKE_DEVICE="local"), range(240)))
        self.assertEqual({status for status, _, _ in answers}, {201})
        keys = sorted(body["id"] for _, _, body in answers)
        self.assertNewIds(keys, 240, start)
        self.assertEqual(self.sql("SELECT id FROM shop_order ORDER BY id"), keys)

    def test_a_refusal_is_a_503(self):
        self.migrate(RECIPES["shop/models.py"])
        post = self.gunicorn(SNOWFLAKE_DEVICE=self.enterContext(httpd()))
        self.assertEqual(post(), (503, "5", {"error": "no_device"}))
        self.assertEqual(self.sql("SELECT count(*) FROM shop_order"), ["0"])


class SQLAlchemy(Project):
    def test_models_and_tables(self):
        start = now_ms()
        keys = self.python("-W", "error", "-c", f"""if True:
            from unittest import TestCase
            from snowflake_device import Generator, Unavailable, testing
            from sqlalchemy import Table, create_engine
            from sqlalchemy.orm import Session
            from tables import *
            plain = Table("plain", Base.metadata, Column("item", Text),
                          snowflake_column("id", generator=Generator(max_age_ms=100)))
            engine = create_engine(
                "postgresql+psycopg2://admin@/{self.name}"
                "?host={SERVER.folder}&port={SERVER.port}")
            Base.metadata.create_all(engine)
            with Session(engine) as session:
                invoices = [Invoice(item="tea") for _ in range(100)]
                session.add_all(invoices)
                session.execute(plain.insert(), [dict(item="jam")] * 100)
                session.flush()
                print(*(invoice.id for invoice in invoices))
                session.commit()
                session.add(Invoice())
                with testing.refuse("expired"), TestCase().assertRaises(Unavailable) as caught:
                    session.commit()
                assert caught.exception.state == "expired"
            """, SNOWFLAKE_DEVICE="local").split()
        self.assertEqual(self.sql("SELECT id FROM invoices ORDER BY id"), keys)
        self.assertNewIds(keys + self.sql("SELECT id FROM plain"), 200, start)
        self.assertEqual(self.sql("SELECT count(*) FROM pg_sequences"), ["0"])


tap.main()
