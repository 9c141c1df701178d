#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""A running host meets a wrong store, and one that was restored from a backup."""
import json
import shutil
import signal
import subprocess
import urllib.error
import urllib.request

import servers
import tap
from shm_host import SNOWFLAKED, FleetCase, now_ms, released
from waiting import wait_for


class WrongStore(FleetCase):
    def setUp(self):
        super().setUp()
        # The wrong store is the older, so its floor does not give it away.
        self.wrong, self.right = f"file:{self.folder}/wrong", f"file:{self.folder}/right"
        self.web = self.host("web", store=self.right, worker=1, window="10m")
        self.web.command("init", store=self.wrong)

    def there_and_back(self):
        self.web.stop()
        self.assertIn("another store", self.web.command("check", store=self.wrong, status=1))
        self.assertRegex(self.web.command("run", store=self.wrong, status=1),
                         "another store.*snowflaked migrate")
        self.assertEqual(self.web.status()["state"], "ready")
        self.assertEqual(self.web.slots(store=self.wrong)[1]["state"], "unused")
        end_ms = self.web.slots()[1]["end_ms"]
        self.web.start()
        wait_for("a renewal", lambda: self.web.slots()[1]["end_ms"] > end_ms)
        self.web.take_id()
        self.assertEqual(self.web.log.read_text().count("claimed the slot"), 1)

    def test_the_grant_runs_on(self):
        self.web.command("init")
        self.web.start()
        self.web.take_id()
        self.there_and_back()

    def test_so_does_one_that_a_released_daemon_made_in_its_store(self):
        old = released("b0cbeef")
        self.web.command("init", program=old)
        self.web.start(old)
        self.web.take_id()
        for count, program in enumerate([SNOWFLAKED, old, SNOWFLAKED]):
            self.web.stop()
            self.web.start(program)
            wait_for("the adoption", lambda n=count: self.web.log.read_text().count("adopted") > n)
        self.there_and_back()

    def test_store_id_keeps_a_host_with_no_grant_away(self):
        store_id = self.web.command("init").split()[-1]
        for store in self.wrong, f"file:{self.folder}/none":
            said = self.web.command("run", store=store, store_id=store_id, status=1)
            self.assertIn("snowflaked migrate", said)
        self.assertEqual(self.web.status()["state"], "unconfigured")


class RestoredEtcd(FleetCase):
    def ask_httpd(self, host, path):
        port = self.server.reserve_port()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with subprocess.Popen([tap.BUILD / "bin/snowflake-httpd", "--listen", f"127.0.0.1:{port}"],
                              env=host.env(), stderr=subprocess.DEVNULL) as httpd:
            def ask():
                try:
                    return opener.open(f"http://127.0.0.1:{port}{path}",
                                       b"" if "ids" in path else None)
                except urllib.error.HTTPError as error:
                    return error
                except OSError:
                    return None

            try:
                with wait_for("an answer", ask) as answer:
                    return json.dumps(json.load(answer)), answer.headers
            finally:
                httpd.kill()

    def test_a_version_comes_again(self):
        self.server = server = self.enterContext(servers.Etcd())
        holder, newcomer = (self.host(name, store=server.url("store"), worker=1, window="10m")
                            for name in ("holder", "newcomer"))
        holder.command("init")
        # The memo then needs no write, and each claim is etcd's next revision.
        newcomer.start(worker=2)
        wait_for("the memo", lambda: b"600000" in server.read("store", "memo"))
        newcomer.stop()
        newcomer.command("release")
        server.stop()
        shutil.copytree(server.folder / "data", self.folder / "backup")
        server.start()

        def claim(host):
            host.start()
            host.take_id()
            host.daemon.send_signal(signal.SIGSTOP)
            reply = server.call("kv/range", key=servers.b64("/store/slots/0/1"))
            return reply["kvs"][0]["mod_revision"]

        versions = {claim(holder)}
        server.stop()
        shutil.rmtree(server.folder / "data")
        shutil.copytree(self.folder / "backup", server.folder / "data")
        server.start()
        versions.add(claim(newcomer))
        print(f"# the claims have the versions {versions}")
        holder.daemon.send_signal(signal.SIGCONT)
        self.assertEqual(holder.daemon.wait(180), 1)
        self.assertEqual(holder.slots()[1]["host"], "newcomer")

        cause = "the store went back.*may have been repeated"
        self.assertRegex(holder.log.read_text(), cause)
        self.assertRegex(holder.status()["problem"], cause)
        self.assertIn("snowflaked release", holder.status()["remedy"])
        self.assertRegex(self.ask_httpd(holder, "/status")[0], cause + ".*snowflaked release")
        text, headers = self.ask_httpd(holder, "/internal/ids")
        self.assertRegex(text, "the store went back.*snowflaked release")
        self.assertNotIn("Retry-After", headers)

        holder.command("release")
        holder.start(worker="auto")
        holder.take_id(now_ms())


class Outage(FleetCase):
    def test_no_library_is_torn_down_under_a_call_that_hangs(self):
        """The stand-in for OpenSSL hangs in a call, and has an exit handler that would crash."""
        library = self.folder / "hang.so"
        subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-o", library, "-"], check=True, input=b"""
            #include <stdlib.h>
            #include <unistd.h>
            void *PQconnectStartParams(void) { atexit(abort); for (;;) pause(); }""")
        host = self.host("web", store="postgresql://127.0.0.1/ids", store_timeout="100ms")
        done = subprocess.run([SNOWFLAKED, "--config", "/dev/null", "init"], capture_output=True,
                              env=host.env() | {"LD_PRELOAD": str(library),
                                                "ASAN_OPTIONS": "verify_asan_link_order=0"})
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertIn(b"timed out", done.stderr)

    def test_status_gives_a_remedy(self):
        server = self.enterContext(servers.Folders())
        host = self.host("web", store=f"etcd://127.0.0.1:{server.reserve_port()}/store")
        host.start()
        host.until_said("cannot read")
        wait_for("the note", lambda: "cannot read" in host.status()["problem"])
        self.assertRegex(host.status()["remedy"], "^check the store")
        self.assertNotIn("check the store", host.status()["problem"])


tap.main()
