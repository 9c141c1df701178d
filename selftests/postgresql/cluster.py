# SPDX-License-Identifier: MIT
"""A PostgreSQL cluster with the extension, in a temporary folder. It opens no port."""
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import tap
from waiting import wait_for

NOBODY = 65534
OLD_EXAMPLE = Path(__file__).with_name("text-device.sql")


class Cluster:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="snowflake-pg-"))
        self.server = None
        self.owner = {}
        for name in "cluster", "extension":
            subprocess.run(["tar", "-xf", tap.BUILD / f"selftests/postgresql/{name}.tar"],
                           cwd=self.folder, check=True)
        if not os.geteuid():
            subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", self.folder], check=True)
            self.owner = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        self.postgres, = self.folder.glob("usr/lib/postgresql/*/bin/postgres")
        self.tools = "/" / self.postgres.parent.relative_to(self.folder)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def alone(self, *statements, options=(), **env):
        """Runs them in single-user mode, which is the quickest in a guest."""
        text = "".join("\n".join(filter(None, s.splitlines())) + "\n\n" for s in statements)
        return subprocess.run([self.postgres, "--single", "-j", "-F", "-D", "data", *options,
                               "-c", "log_error_verbosity=verbose", "postgres"],
                              input=text, cwd=self.folder, env=env, text=True, check=True,
                              capture_output=True, **self.owner)

    def start(self, **env):
        self.stop()
        with (self.folder / "log").open("a") as log:
            self.server = subprocess.Popen(
                [self.postgres, "-D", "data", "-F", "-h", "", "-k", self.folder, "-B", "2048",
                 "-c", "jit=off", "-c", "autovacuum=off", "-c", "timezone=UTC"],
                cwd=self.folder, env=env, stdout=log, stderr=log, **self.owner)

        def ready():
            assert self.server.poll() is None, (self.folder / "log").read_text()
            return not self.client("pg_isready", "postgres").returncode

        wait_for("PostgreSQL to start", ready)

    def stop(self):
        if self.server:
            self.server.send_signal(signal.SIGINT)
            self.server.wait()
            self.server = None

    def command(self, program, database, *args):
        return [self.tools / program, "-h", self.folder, "-p", "5432", "-U", "admin",
                "-d", database, *args]

    def client(self, program, database, *args, text=""):
        return subprocess.run(self.command(program, database, *args), input=text, env={},
                              text=True, capture_output=True, timeout=120)
