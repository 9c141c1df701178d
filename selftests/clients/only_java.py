#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""What the Java package alone has: virtual threads, a Clock, Jackson, and its own HTTP."""
import json
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path

import fetched
import readme
import tap
from drivers import ENV, JAVA, PATIENT, STAGE, Case
from endpoints import Lender, Stub, always, answer, counting
from waiting import wait_for

JAR = STAGE / "snowflake-device.jar"
JACKSON = [f"/usr/share/java/jackson-{part}.jar" for part in ("annotations", "core", "databind")]


class VirtualThreads(unittest.TestCase):
    def interrupt(self, stub, device):
        java = fetched.conda("openjdk=25") / "bin/java"
        reply, released = stub.reply, threading.Event()
        stub.reply = lambda *request: released.wait() and reply(*request)
        self.addCleanup(released.set)
        env = {**ENV, "SNOWFLAKE_DEVICE": device, "SNOWFLAKE_MAX_AGE_MS": "60000",
               "SNOWFLAKE_TIMEOUT_MS": str(PATIENT["timeout_ms"])}
        with subprocess.Popen([java, *JAVA[1:], "-cp", f"{STAGE}:{JAR}", "Interrupts"], env=env,
                              text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
            try:
                wait_for("the first request", lambda: stub.requests)
                print(file=program.stdin, flush=True)
                self.assertEqual(program.stdout.readline(), "interrupted\n")
                released.set()
                words = program.stdout.read().split()
            finally:
                program.kill()
        self.assertEqual(words[1::2], ["true", "true", "false", "false"])
        self.assertEqual(len(set(words[::2])), 4)

    def test_an_interrupt_during_a_refill_fails_no_call(self):
        with Stub(counting()) as stub:
            self.interrupt(stub, stub.url)

    def test_nor_does_one_during_a_request_for_a_loan(self):
        with Lender() as lender:
            self.interrupt(lender, lender.device)


class Readme(unittest.TestCase):
    def output(self, source):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "Main.java").write_text(source)
            return subprocess.check_output([*JAVA, "-cp", ":".join([str(JAR), *JACKSON]),
                                            "Main.java"], cwd=folder, env=ENV, text=True)

    def test_a_frozen_clocks_ids_are_found_by_its_date(self):
        self.assertEqual(self.output(readme.blocks("java", "java")[1]), "true\n")

    def test_jackson_reads_and_writes_ids_as_strings(self):
        imports, order = readme.blocks("java", "java")[2].split("\n\n", 1)
        sent = {"id": str(2**63 - 1), "itemIds": ["1724551110972293163", "7"], "cents": 250}
        output = self.output(f"""{imports}
            class Main {{
                public static void main(String[] args) throws Exception {{
                    var json = new com.fasterxml.jackson.databind.ObjectMapper();
                    Order order = json.readValue({json.dumps(json.dumps(sent))}, Order.class);
                    System.out.println(json.writeValueAsString(order));
                }}
            }}
            {order}""")
        self.assertEqual(json.loads(output), sent)


class OwnParsers(Case):
    """The other packages leave these to their language's library."""
    language = "Java"

    def ask(self, reply, count=1, **options):
        with Stub(always(reply), **options) as stub:
            return self.ids.open(device=stub.url, **PATIENT).next(count), len(stub.links)

    def test_each_way_to_frame_an_answer(self):
        chunked = (b"HTTP/1.1 200 OK\r\ntransfer-encoding:Chunked\r\n\r\n"
                   b'004;a=b\r\n{"id\r\nA\r\ns": ["7"]}\r\n0\r\nTrailer: 1\r\n\r\n')
        for reply in chunked, [bytes([byte]) for byte in chunked], answer('{"ids": ["7"]}'):
            self.assertEqual(self.ask(reply, 3), ([7] * 3, 1))
        self.assertEqual(self.ask(b'HTTP/1.0 200\n\n{"ids": ["7"]}', 2, keep_alive=False),
                         ([7, 7], 2))
        for reply in answer('{"ids": ["7"]}', 200, "Connection: Close"), chunked + b"more":
            self.assertEqual(self.ask(reply, 2), ([7, 7], 2))

    def test_json(self):
        extras = {"a": [1.5e300, -0.0, 10**30, True, None, {}, [[]]], 'b"\\\n\u00e9': {"ids": []}}
        for indent in None, "\t":
            body = json.dumps({**extras, "ids": ["7"]}, indent=indent).replace("7", "\\u0037")
            self.assertEqual(self.ask(answer(body))[0], [7])
        for body in ('{"ids": ["7"]', '{"ids": ["7"]}}', '{"ids": ["7",]}', '{"ids": ["7"],}',
                     '{"ids" ["7"]}', '{"a": 1 "ids": ["7"]}', '{"ids": ["\\7"]}', "[" * 100000,
                     '{"ids": ["+7"]}', '{"ids": ["\\u0667"]}', '{"a": {"ids": ["7"]}}'):
            with self.subTest(body=body[:30]):
                self.assertRefuses("unreachable", lambda: self.ask(answer(body)))


tap.main()
