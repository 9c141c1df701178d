#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The Django and SQLAlchemy recipes of the Python README, on PostgreSQL."""
import ast
import http.client
import json
import socket
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fetched
import tap
from package import NEWEST, WHEEL

sys.path += [str(tap.ROOT / "selftests" / folder) for folder in ("clients", "stores")]
import readme  # noqa: E402
import servers  # noqa: E402
from drivers import ENV, EPOCH_MS, now_ms  # noqa: E402
from endpoints import httpd  # noqa: E402

BLOCKS = readme.blocks("python", "python")
RECIPES = {code.split()[1]: code for code in BLOCKS if code[0] == "#"}
DJANGO_QUERY, ALCHEMY_QUERY, ALCHEMY_COPY = [code for code in BLOCKS[1:] if code[0] != "#"]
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


def setUpModule():
    global SERVER
    SERVER = unittest.enterModuleContext(servers.PostgreSQL())


class Project(unittest.TestCase):
    program = sys.executable

    def setUp(self):
        self.name = SERVER.new_store()
        SERVER.sql(f"CREATE DATABASE {self.name}")
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.env = {**ENV, "PYTHONPATH": f"{WHEEL}:{self.folder}", "PYTHONDONTWRITEBYTECODE": "1",
                    "DJANGO_SETTINGS_MODULE": "settings"}
        (self.folder / "shop/migrations").mkdir(parents=True)
        settings = SETTINGS.format(name=self.name, host=SERVER.folder, port=SERVER.port)
        for name, text in {**RECIPES, "shop/__init__.py": "", "shop/migrations/__init__.py": "",
                           "settings.py": settings, "urls.py": URLS, "wsgi.py": WSGI}.items():
            if "migrations/0" not in name:
                (self.folder / name).write_text(text)

    def sql(self, text):
        return SERVER.sql(f"\\connect {self.name}\n{text}").split()

    def python(self, *args, **env):
        done = subprocess.run([self.program, *args], cwd=self.folder, env={**self.env, **env},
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
            management.call_command("makemigrations", interactive=False)
            management.call_command("migrate")
            management.call_command("makemigrations", check_changes=True)""")

    def shell(self, code):
        return self.python("-c", f"""if True:
            import django
            django.setup()
            from datetime import timedelta
            from django.utils import timezone
            from shop.models import Order
            from shop.serializers import OrderSerializer
            {code}""", SNOWFLAKE_DEVICE="local")

    def test_a_conversion_with_old_rows(self):
        models, start = RECIPES["shop/models.py"], now_ms()
        self.migrate(models.replace("SnowflakeField(", "models.BigAutoField("))
        old_code = "INSERT INTO shop_order (item, created) VALUES ('old', now() - interval '{}');"
        self.sql(old_code.format("1 day"))
        self.migrate(models)
        self.assertEqual(self.sql(old_code.format("1 min") + "SELECT id FROM shop_order"),
                         ["1", "2"])
        sent = self.shell('print(OrderSerializer(Order.objects.create(item="new")).data)')
        self.assertNewIds([ast.literal_eval(sent)["id"].strip()], 1, start)
        recent = f"print(*(order.item for order in {DJANGO_QUERY.strip()}.order_by('id')))"
        self.assertEqual(self.shell(recent), "new\n")

        for name in RECIPES:
            (self.folder / name).write_text(RECIPES[name])
        self.python("-m", "django", "migrate", SNOWFLAKE_DEVICE="local")
        self.assertEqual(self.shell(recent), "old new\n")
        self.assertEqual(self.sql("SELECT count(*) FROM pg_sequences "
                                  "WHERE sequencename LIKE 'shop%'"), ["0"])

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
        self.migrate(RECIPES["shop/models.py"].replace("True)", "True, generator=IDS)", 1).replace(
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


class Newest(Project):
    def setUp(self):
        super().setUp()
        self.program = fetched.conda(*NEWEST) / "bin/python"

    def test_sqlalchemy(self):
        said = self.python("-W", "error", "-c", f"""
from datetime import date
from freezegun import freeze_time
from snowflake_device import testing
from snowflake_device.sqlalchemy import made_between
from sqlalchemy import create_engine, insert, select
from sqlalchemy.orm import Session
from tables import Base, Invoice

engine = create_engine("postgresql+psycopg://admin@/{self.name}"
                       "?host={SERVER.folder}&port={SERVER.port}")
Base.metadata.create_all(engine)
session = Session(engine)
with testing.fake(), freeze_time("2026-03-31"):
    session.add_all([Invoice("tea"), Invoice("jam")])
    session.commit()
{ALCHEMY_COPY}
print(*(invoice.item for invoice in session.scalars({ALCHEMY_QUERY})))
session.commit()
engine.dispose()""", SNOWFLAKE_DEVICE="local")
        self.assertEqual(said, "tea jam\n")
        self.assertEqual(self.sql("SELECT count(*) FROM invoices; TABLE pg_sequences"), ["4"])

    def test_pytest(self):
        (self.folder / "test_ids.py").write_text("""if True:
            import freezegun, snowflake_device as ids
            @freezegun.freeze_time("2021-02-03")
            def test_date():
                assert str(ids.decode(ids.next_id()).time.date()) == "2021-02-03"
            """)
        self.assertIn("1 passed", self.python("-m", "pytest", "-q"))


tap.main()
