# SPDX-License-Identifier: MIT
"""Debian's PostgreSQL, etcd and ZooKeeper, each in a temporary folder on loopback.

    with servers.Etcd() as server:
        url = server.url(server.new_store())

Every server has start, stop (a crash), pause and resume, and reads and writes
stored values behind the back of the code under test.
"""
import base64
import contextlib
import functools
import http.client
import itertools
import json
import os
import pwd
import shutil
import signal
import socket
import ssl
import struct
import subprocess
import tempfile
import time
import unittest
import urllib.parse
import zlib
from pathlib import Path
from typing import Any, Self

from waiting import wait_for

ROOT = Path(__file__).resolve().parents[2]
LOOPBACK = "127.0.0.1"
# Needs percent-encoding in a URL, and is easy to spot in a message either way.
PASSWORD = "hunter2 @:/?&%\"'hunter2"


def quote(text: str) -> str:
    return urllib.parse.quote(text, safe="")


@functools.cache
def unpacked(package: str) -> Path:
    """PACKAGE/SUITE comes from another Debian release, which Ubuntu's mirrors lack."""
    done = subprocess.run([ROOT / "scripts/unpack", package], text=True, stdout=subprocess.PIPE,
                          check="/" not in package)
    if done.returncode:
        raise unittest.SkipTest(f"optional: {package} needs a Debian mirror")
    return Path(done.stdout.strip())


def make_certificates(folder: Path) -> None:
    """ca, and server, server-only and client signed by it; stranger is another CA."""
    def make(name: str, subject: str, *extra: str) -> None:
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-nodes", "-days", "2", "-subj", subject,
                        "-keyout", f"{name}.key", "-out", f"{name}.pem", *extra],
                       cwd=folder, check=True, capture_output=True)

    signed = ("-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE")
    make("ca", "/CN=test CA", "-addext", "keyUsage=keyCertSign")
    make("stranger", "/CN=another CA")
    serving = (*signed, "-addext", f"subjectAltName=IP:{LOOPBACK}")
    make("server", "/O=server", *serving)
    make("server-only", "/O=server", *serving, "-addext", "extendedKeyUsage=serverAuth")
    # etcd's gateway turns away a certificate with a common name when users are enabled.
    make("client", "/O=client", *signed)


class Server:
    name = ""
    port = 0

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix=f"snowflake-{self.name}-"))
        self.process: subprocess.Popen[bytes] | None = None
        self.owner: dict[str, Any] = {}
        self._held: list[socket.socket] = []
        self._numbers = itertools.count(1)

    def __enter__(self) -> Self:
        try:
            self.prepare()
            self.start()
            self.set_up()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def reserve_port(self) -> int:
        """Bound but not listening, so that the port stays ours while the server is down."""
        holder = socket.socket()
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((LOOPBACK, 0))
        self._held.append(holder)
        return int(holder.getsockname()[1])

    def prepare(self) -> None:
        """Runs once, before the first start."""

    def set_up(self) -> None:
        """Runs once, after the first start."""

    def command(self) -> list[str]:
        raise NotImplementedError

    def ready(self) -> bool:
        raise NotImplementedError

    def new_store(self) -> str:
        """The name of a place in this server that nothing has used."""
        return f"store{next(self._numbers)}"

    def url(self, store: str, *addresses: str) -> str:
        """@addresses, as HOST:PORT, stand in for the server's own."""
        raise NotImplementedError

    def read(self, store: str, key: str) -> bytes:
        raise NotImplementedError

    def write(self, store: str, key: str, value: bytes) -> None:
        raise NotImplementedError

    def delete(self, store: str, key: str) -> None:
        raise NotImplementedError

    @property
    def address(self) -> str:
        return f"{LOOPBACK}:{self.port}"

    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    def leave_root(self, tree: Path) -> Path:
        """For a server that will not run as root. Returns a @tree that its user can reach."""
        if os.geteuid() != 0:
            return tree
        tree = shutil.copytree(tree, self.folder / "tree", symlinks=True,
                               ignore=shutil.ignore_patterns("bitcode", "locale", "man"))
        nobody = pwd.getpwnam("nobody")
        self.owner = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        for path in [self.folder, *self.folder.rglob("*")]:
            os.chown(path, nobody.pw_uid, nobody.pw_gid, follow_symlinks=False)
        return tree

    def spawn(self) -> None:
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(self.command(), cwd=self.folder, stdout=log,
                                            stderr=log, stdin=subprocess.DEVNULL,
                                            env={"PATH": "/usr/bin:/bin"}, **self.owner)

    def wait_until_ready(self) -> None:
        def check() -> bool:
            if not self.process or self.process.poll() is not None:
                raise RuntimeError(f"{self.name} ended:\n{self.log()[-3000:]}")
            try:
                return self.ready()
            except (OSError, http.client.HTTPException, subprocess.CalledProcessError):
                return False

        wait_for(f"{self.name} to start", check, pause=0.1)

    def start(self) -> None:
        if not self.process:
            self.spawn()
        self.wait_until_ready()

    def send(self, signum: int) -> None:
        if self.process:
            self.process.send_signal(signum)

    def pause(self) -> None:
        self.send(signal.SIGSTOP)

    def resume(self) -> None:
        self.send(signal.SIGCONT)

    def crash(self) -> None:
        self.send(signal.SIGKILL)

    def stop(self) -> None:
        if self.process:
            self.crash()
            self.process.wait()
            self.process = None

    def close(self) -> None:
        self.stop()
        for holder in self._held:
            holder.close()
        shutil.rmtree(self.folder, ignore_errors=True)


class PostgreSQL(Server):
    """A store is a schema, owned by the user "snowflake", who is no superuser."""
    name = "postgresql"

    def prepare(self) -> None:
        self.port = self.reserve_port()
        make_certificates(self.folder)
        tree = self.leave_root(unpacked("postgresql"))
        self.programs = next(tree.glob("usr/lib/postgresql/*/bin"))
        self.clients = "/" / self.programs.relative_to(tree)
        self.make_data()
        with (self.folder / "data/postgresql.conf").open("a") as conf:
            conf.write(f"listen_addresses = '{LOOPBACK}'\nport = {self.port}\n"
                       f"unix_socket_directories = '{self.folder}'\n"
                       "shared_buffers = 16MB\njit = off\nautovacuum = off\nssl = on\n"
                       "ssl_cert_file = '../server.pem'\nssl_key_file = '../server.key'\n")

    def make_data(self) -> None:
        subprocess.run([self.programs / "initdb", "--no-sync", "--no-locale", "-E", "UTF8",
                        "-U", "admin", "--auth-local=trust", "--auth-host=md5", "data"],
                       cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **self.owner)

    def set_up(self) -> None:
        self.sql("CREATE USER snowflake")
        self.set_password("scram-sha-256")

    def set_password(self, method: str) -> None:
        self.sql(f"SET password_encryption = '{method}';"
                 f"ALTER USER snowflake PASSWORD $${PASSWORD}$$")

    def command(self) -> list[str]:
        return [str(self.programs / "postgres"), "-D", "data"]

    def ready(self) -> bool:
        return self.sql("SELECT 1") == "1"

    def psql(self) -> list[str]:
        return [f"{self.clients}/psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-h", str(self.folder),
                "-p", str(self.port), "-U", "admin", "postgres"]

    def sql(self, text: str) -> str:
        return subprocess.run(self.psql(), input=text, text=True, check=True, env={},
                              capture_output=True).stdout.removesuffix("\n")

    def configure(self, setting: str, value: str) -> None:
        self.sql(f"ALTER SYSTEM SET {setting} = '{value}'; SELECT pg_reload_conf()")
        wait_for(setting, lambda: self.sql(f"SHOW {setting}") == value)

    def send(self, signum: int) -> None:
        """To the backends too: each is in a process group of its own."""
        if not self.process:
            return
        self.process.send_signal(signum)
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                if int(stat.read_text().rpartition(")")[2].split()[1]) == self.process.pid:
                    os.kill(int(stat.parent.name), signum)

    def crash(self) -> None:
        # As abrupt as SIGKILL for the data, but it frees its shared memory.
        self.resume()
        Server.send(self, signal.SIGQUIT)

    def new_store(self) -> str:
        store = super().new_store()
        self.sql(f"CREATE SCHEMA {store} AUTHORIZATION snowflake")
        return store

    def url(self, store: str, *addresses: str) -> str:
        return (f"postgresql://snowflake:{quote(PASSWORD)}@{','.join(addresses) or self.address}"
                f"/postgres?sslmode=disable&options={quote('-csearch_path=' + store)}")

    def read(self, store: str, key: str) -> bytes:
        return self.sql(f"SELECT value FROM {store}.snowflake_store WHERE key = '{key}'").encode()

    def write(self, store: str, key: str, value: bytes) -> None:
        self.sql(f"INSERT INTO {store}.snowflake_store AS old VALUES "
                 f"('{key}', 1, convert_from('\\x{value.hex()}', 'UTF8')) ON CONFLICT (key) "
                 "DO UPDATE SET version = old.version + 1, value = excluded.value")

    def delete(self, store: str, key: str) -> None:
        self.sql(f"DELETE FROM {store}.snowflake_store WHERE key = '{key}'")


def b64(data: str | bytes) -> str:
    return base64.b64encode(data.encode() if isinstance(data, str) else data).decode()


class Etcd(Server):
    """With @tls it asks for a client certificate. See also etcd_cluster()."""
    name = "etcd"

    def __init__(self, *flags: str, tls: bool = False, package: str = "etcd-server") -> None:
        super().__init__()
        self.package = package
        self.port = self.reserve_port()
        self.peer = f"http://{LOOPBACK}:{self.reserve_port()}"
        self.members = [self]
        self.flags = list(flags)
        self.tls = tls
        self.root_password = ""

    def prepare(self) -> None:
        if self.tls:
            make_certificates(self.folder)
            self.flags[:0] = ["--cert-file=server.pem", "--key-file=server.key",
                              "--trusted-ca-file=ca.pem", "--client-cert-auth"]

    def command(self) -> list[str]:
        client = f"{'https' if self.tls else 'http'}://{self.address}"
        return [str(unpacked(self.package) / "usr/bin/etcd"), f"--name=m{self.port}",
                "--data-dir=data", "--bcrypt-cost=4",
                f"--listen-client-urls={client}", f"--advertise-client-urls={client}",
                f"--listen-peer-urls={self.peer}", f"--initial-advertise-peer-urls={self.peer}",
                "--initial-cluster=" + ",".join(f"m{m.port}={m.peer}" for m in self.members),
                *self.flags]

    def post(self, path: str, body: dict[str, Any], headers: dict[str, str]) -> Any:
        link = http.client.HTTPConnection(LOOPBACK, self.port, timeout=60)
        if self.tls:
            context = ssl.create_default_context(cafile=self.folder / "ca.pem")
            context.load_cert_chain(self.folder / "client.pem", self.folder / "client.key")
            link = http.client.HTTPSConnection(LOOPBACK, self.port, timeout=60, context=context)
        with contextlib.closing(link):
            link.request("POST", f"/v3/{path}", json.dumps(body), headers)
            reply = link.getresponse()
            if reply.status != 200:
                raise OSError(f"etcd: {path}: {reply.read()!r}")
            return json.load(reply)

    def call(self, path: str, **body: Any) -> Any:
        headers = {}
        if self.root_password:
            login = {"name": "root", "password": self.root_password}
            headers["Authorization"] = self.post("auth/authenticate", login, {})["token"]
        return self.post(path, body, headers)

    def ready(self) -> bool:
        return "header" in self.call("kv/range", key=b64("ready"))

    def enable_users(self) -> None:
        """The user "snowflake" gets the keys that start with /store, and no others."""
        for name, password in ("root", "admin"), ("snowflake", PASSWORD):
            self.call("auth/user/add", name=name, password=password)
            self.call("auth/role/add", name=name)
            self.call("auth/user/grant", user=name, role=name)
        self.call("auth/role/grant", name="snowflake",
                  perm={"permType": "READWRITE", "key": b64("/store"), "range_end": b64("/storf")})
        self.call("auth/enable")
        self.root_password = "admin"

    def url(self, store: str, *addresses: str) -> str:
        user = f"snowflake:{quote(PASSWORD)}@" if self.root_password else ""
        return f"etcd://{user}{','.join(addresses) or self.address}/{store}"

    def read(self, store: str, key: str) -> bytes:
        reply = self.call("kv/range", key=b64(f"/{store}/{key}"))
        return base64.b64decode(reply["kvs"][0]["value"])

    def write(self, store: str, key: str, value: bytes) -> None:
        self.call("kv/put", key=b64(f"/{store}/{key}"), value=b64(value))

    def delete(self, store: str, key: str) -> None:
        self.call("kv/deleterange", key=b64(f"/{store}/{key}"))


def etcd_cluster(stack: contextlib.ExitStack, size: int) -> list[Etcd]:
    members = [Etcd() for _ in range(size)]
    for member in members:
        stack.callback(member.close)
        member.members = members
        member.spawn()
    for member in members:
        member.wait_until_ready()
    return members


def jute(data: str | bytes) -> bytes:
    raw = data.encode() if isinstance(data, str) else data
    return struct.pack(">i", len(raw)) + raw


class ZooKeeper(Server):
    name = "zookeeper"
    CREATE, DELETE, EXISTS, GET, SET, CLOSE = 1, 2, 3, 4, 5, -11

    def __init__(self, package: str = "") -> None:
        """Without a @package to unpack, it is the installed release."""
        self.jars = (unpacked(package) if package else Path("/")) / "usr/share/java"
        super().__init__()

    def prepare(self) -> None:
        self.port = self.reserve_port()
        (self.folder / "zoo.cfg").write_text(
            f"dataDir={self.folder}/data\nclientPort={self.port}\nclientPortAddress={LOOPBACK}\n"
            "admin.enableServer=false\nmaxClientCnxns=0\npreAllocSize=1024\n")

    def java(self, main: str, *args: str) -> list[str]:
        jars = [f"{self.jars}/zookeeper-jute.jar", f"{self.jars}/zookeeper.jar",
                "/usr/share/java/slf4j-simple.jar"]
        return ["java", "-Xmx128m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1",
                "-XX:-UsePerfData", "-Djava.net.preferIPv4Stack=true",
                "-Dzookeeper.jmx.log4j.disable=true",
                "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
                "-cp", ":".join(jars), f"org.apache.zookeeper.{main}", *args]

    def command(self) -> list[str]:
        return self.java("server.ZooKeeperServerMain", "zoo.cfg")

    def zkcli(self, script: str) -> None:
        """ZooKeeper's own shell, as an admin would use it."""
        subprocess.run(self.java("ZooKeeperMain", "-server", self.address), text=True, check=True,
                       input=f"{script}\nquit\n", capture_output=True, timeout=180)

    def call(self, opcode: int, body: bytes) -> tuple[int, bytes]:
        """One request in a session of its own; returns the error code and the reply."""
        with socket.create_connection((LOOPBACK, self.port), 60) as link, \
                link.makefile("rb") as replies:
            def exchange(request: bytes) -> bytes:
                link.sendall(jute(request))
                if not (size := int.from_bytes(replies.read(4))):
                    raise ConnectionError("ZooKeeper hung up")
                return replies.read(size)

            exchange(struct.pack(">iqiq", 0, 0, 30000, 0) + jute(bytes(16)))
            reply = exchange(struct.pack(">ii", 1, opcode) + body)
            exchange(struct.pack(">ii", 2, self.CLOSE))
        return struct.unpack_from(">i", reply, 12)[0], reply[16:]

    def must(self, opcode: int, body: bytes) -> bytes:
        error, reply = self.call(opcode, body)
        if error:
            raise OSError(f"ZooKeeper: error {error}")
        return reply

    def ready(self) -> bool:
        # A session that is asked for during start-up may never be answered.
        with socket.create_connection((LOOPBACK, self.port), 5) as link:
            link.sendall(b"srvr")
            return b"Mode: standalone" in link.makefile("rb").read()

    def url(self, store: str, *addresses: str) -> str:
        return f"zookeeper://{','.join(addresses) or self.address}/{store}"

    def read(self, store: str, key: str) -> bytes:
        reply = self.must(self.GET, jute(f"/{store}/{key}") + b"\0")
        return reply[4:4 + int.from_bytes(reply[:4])]

    def write(self, store: str, key: str, value: bytes) -> None:
        node = jute(f"/{store}/{key}") + jute(value)
        if self.call(self.SET, node + struct.pack(">i", -1))[0]:
            anyone = struct.pack(">ii", 1, 31) + jute("world") + jute("anyone")
            self.must(self.CREATE, node + anyone + struct.pack(">i", 0))

    def delete(self, store: str, key: str) -> None:
        self.must(self.DELETE, jute(f"/{store}/{key}") + struct.pack(">i", -1))


class Folders(Server):
    """File stores, which have no process to start."""
    name = "file"

    def start(self) -> None:
        pass

    def new_store(self) -> Any:
        return Path(tempfile.mkdtemp(dir=self.folder)) / "a store"

    def url(self, store: str, *addresses: str) -> str:
        return f"file:{store}"

    def read(self, store: str, key: str) -> bytes:
        return Path(store, key).read_bytes().rpartition(b"version ")[0]

    def write(self, store: str, key: str, value: bytes) -> None:
        text = value + b"version %d " % (time.time_ns() // 1000)
        Path(store, key).write_bytes(value and text + b"%08x\n" % zlib.crc32(text))

    def delete(self, store: str, key: str) -> None:
        Path(store, key).unlink()


SHARED: dict[str, type[Server]] = {kind.name: kind for kind in (PostgreSQL, Etcd, ZooKeeper)}
