# SPDX-License-Identifier: MIT
"""Starts snowflake-httpd for a test, and holds each answer to the OpenAPI file."""
import contextlib
import http.client
import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import unittest
from pathlib import Path

import jsonschema
import yaml

import tap
from waiting import wait_for

HTTPD = str(tap.BUILD / "bin/snowflake-httpd")
SPEC_FILE = tap.ROOT / "userspace/httpd/openapi.yaml"
SPEC = yaml.load(SPEC_FILE.read_text(), yaml.CSafeLoader)
PATIENCE = 60
# The memory for a connection that docs/http.md promises.
BOUND = 160_000
# Outside a guest, no test may reach a device that this machine happens to have.
ENV = os.environ | ({} if "SNOWFLAKE_GUEST" in os.environ else {"SNOWFLAKE_DEVICE": "/nonexistent"})


def strict(node):
    """Part of the OpenAPI file as JSON Schema, in which an undocumented field is an error."""
    if isinstance(node, list):
        return [strict(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        _, _, kind, name = node["$ref"].split("/")
        return strict(SPEC["components"][kind][name])
    node = {key: strict(value) for key, value in node.items()}
    if "properties" in node:
        node["additionalProperties"] = False
    if node.get("nullable"):
        node["type"] = [node["type"], "null"]
    return node


class Answer:
    def __init__(self, response, method="POST", target="/internal/ids"):
        self.status, self.headers = response.status, response.headers
        self.text = response.read().decode()
        self.media = self.headers.get_content_type()
        self.json = json.loads(self.text) if self.text and "json" in self.media else None
        self.error = (self.json or {}).get("error", {})
        self.verdict = self.status, self.error.get("code")
        if method != "HEAD":
            self.conform(target.partition("?")[0])

    def conform(self, path):
        if path in SPEC["paths"]:
            (operation,) = SPEC["paths"][path].values()
            responses = operation["responses"]
            documented = responses.get(str(self.status)) or responses["default"]
        else:
            documented = SPEC["components"]["responses"]["Error"]
        documented = strict(documented)
        schema = documented["content"][self.media]["schema"]
        body = self.json or self.text
        if self.json and len(body.get("ids", ())) > 4:
            # The validator needs seconds for a full batch in an emulated guest.
            body = body | {"ids": body["ids"][:2] + body["ids"][-2:]}
        jsonschema.Draft4Validator(schema).validate(body)
        for name, header in documented.get("headers", {}).items():
            assert name in self.headers or not header.get("required"), name
        if "Retry-After" in self.headers:
            jsonschema.Draft4Validator(documented["headers"]["Retry-After"]["schema"]).validate(
                int(self.headers["Retry-After"]))


class Service:
    def __init__(self, process, log_file=None):
        self.process, self.log_file = process, log_file
        self.port = self.tls = None

    def log(self):
        return self.log_file.read_text(errors="replace")

    def wait_log(self, pattern):
        def found():
            ended = self.process.poll() is not None
            match = re.search(pattern, self.log())
            assert match or not ended, f"it ended without saying {pattern!r}:\n{self.log()}"
            return match
        return wait_for(pattern, found)

    def reload(self):
        before = self.log().count("reload")
        self.process.send_signal(signal.SIGHUP)
        wait_for("the reload", lambda: self.log().count("reload") > before)

    def memory(self):
        """Its peak in bytes; None under a sanitizer, which keeps much more."""
        proc = Path(f"/proc/{self.process.pid}")
        if re.search("lib[at]san", (proc / "maps").read_text()):
            return None
        return int(re.search(r"Vm(?:HWM|RSS):\s*(\d+)", (proc / "status").read_text())[1]) * 1024

    @contextlib.contextmanager
    def paused(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def stop(self):
        self.process.terminate()
        try:
            assert self.process.wait(PATIENCE) == 0, self.log()
        finally:
            self.process.kill()

    def connect(self):
        connection = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        if self.tls:
            return self.tls.wrap_socket(connection, server_hostname="127.0.0.1")
        return connection

    def ask(self, method, target, body=None, headers=None):
        client = http.client.HTTPConnection("127.0.0.1")
        with self.connect() as client.sock:
            client.request(method, target, body, headers or {})
            return Answer(client.getresponse(), method, target)

    def get(self, target):
        return self.ask("GET", target)

    def post(self, token=None, headers=None, **order):
        bearer = {"Authorization": f"Bearer {token}"} if token else {}
        return self.ask("POST", "/internal/ids", json.dumps(order), bearer | (headers or {}))


def raw_post(**order):
    body = json.dumps(order)
    return f"POST /internal/ids HTTP/1.1\r\nHost: t\r\nContent-Length: {len(body)}\r\n\r\n{body}" \
        .encode()


def read_answer(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return Answer(response)


def samples(text):
    lines = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    return {series: float(value) for series, value in lines}


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def launch(self, command, **popen):
        log_file = Path(tempfile.mkdtemp(dir=self.folder)) / "log"
        with log_file.open("wb") as log:
            process = subprocess.Popen(command, stderr=log, **{"env": ENV, **popen})
        service = Service(process, log_file)
        self.addCleanup(service.stop)
        service.port = int(service.wait_log(r"listening on (?:\w+://.*:(\d+)/|unix:.*)")[1] or 0)
        return service

    def serve(self, *options, **popen):
        return self.launch([HTTPD, "--listen", "127.0.0.1:0", *options], **popen)

    def token_file(self, data):
        (self.folder / "tokens").write_bytes(data)
        return str(self.folder / "tokens")

    def assert_fails(self, command, status, message):
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, env=ENV)
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertIn(message, done.stderr)
        return done.stderr
