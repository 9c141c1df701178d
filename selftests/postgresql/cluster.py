# SPDX-License-Identifier: MIT
"""A PostgreSQL cluster with the extension, in a temporary folder. It opens no port."""
import os
import shutil
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

import fetched
import tap
from waiting import wait_for

NOBODY = 65534
OLD_EXAMPLE = Path(__file__).with_name("text-device.sql")


class Cluster:
    """Debian's server."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="snowflake-pg-"))
        self.server = None
        self.owner = {} if os.geteuid() else {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        self.install()

    def install(self):
        for name in "cluster", "extension":
            subprocess.run(["tar", "-xf", tap.BUILD / f"selftests/postgresql/{name}.tar"],
                           cwd=self.folder, check=True)
        self.hand_over()
        self.postgres, = self.folder.glob("usr/lib/postgresql/*/bin/postgres")
        self.tools = "/" / self.postgres.parent.relative_to(self.folder)

    def hand_over(self):
        if self.owner:
            subprocess.run(["chown", "-hR", f"{NOBODY}:{NOBODY}", self.folder], check=True)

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

    def start(self, buffers="16MB", **env):
        self.stop()
        with (self.folder / "log").open("a") as log:
            self.server = subprocess.Popen(
                [self.postgres, "-D", "data", "-F", "-h", "", "-k", self.folder, "-B", buffers,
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
                              text=True, capture_output=True, timeout=600)


class CondaCluster(Cluster):
    """conda-forge's newest server, with the extension built for it as the manual says."""

    def __init__(self):
        self.prefix = fetched.conda("postgresql=18")
        # It cannot be moved, and will not run as root.
        if not os.geteuid() and not all(x.stat().st_mode & 1 for x in self.prefix.parents):
            raise unittest.SkipTest(f"optional: {self.prefix} is closed to other users")
        self.postgres, self.tools = self.prefix / "bin/postgres", self.prefix / "bin"
        super().__init__()

    def install(self):
        build = os.path.relpath(tap.BUILD, tap.ROOT)
        subprocess.run(["make", "-s", "install-postgresql", f"PG_CONFIG={self.tools}/pg_config",
                        f"B={build}", f"--old-file={build}/lib/libsnowflake.a",
                        f"POSTGRESQL_OUT={self.folder}/build", f"DESTDIR={self.folder}"],
                       cwd=tap.ROOT, env={"PATH": os.environ["PATH"]}, check=True,
                       stdout=subprocess.DEVNULL)
        self.hand_over()
        installed = f"{self.folder}{self.prefix}"
        subprocess.run([self.tools / "initdb", "--no-sync", "--no-locale", "--auth=trust",
                        "-c", f"extension_control_path=$system:{installed}/share",
                        "-c", f"dynamic_library_path=$libdir:{installed}/lib",
                        "--username=admin", "data"], cwd=self.folder, env={}, check=True,
                       stdout=subprocess.DEVNULL, **self.owner)
