#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""What a program that includes and links libsnowflake can rely on."""
import os
import re
import subprocess
import tempfile
import unittest

import tap

LIB = tap.BUILD / "lib"
SOURCE = tap.ROOT / "userspace/lib"
HEADERS = [SOURCE / "libsnowflake.h", *sorted(SOURCE.glob("libsnowflake/*.h"))]
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{SOURCE}", f"-I{tap.ROOT}/uapi"]
PROGRAM = """
#include <libsnowflake.h>
#include <stdio.h>
int main(void)
{
    uint8_t id[SNOWFLAKE_UID_SIZE];
    struct snowflake *sf;
    puts(snowflake_strerror(snowflake_open(&sf, SNOWFLAKE_CACHED)));
    return snowflake_uuid7(id) || id[6] >> 4 != 7;
}
"""


def output(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def symbols(*arguments):
    return re.findall(r"^[0-9a-f ]+ [B-Z] (\S+)$", output("nm", *arguments), re.M)


def sanitizers():
    """The flags that a program needs in order to link a sanitized build."""
    wanted = " ".join(symbols("-u", LIB / "libsnowflake.a"))
    return [f"-fsanitize={name}" for prefix, name in
            [("__asan", "address"), ("__ubsan", "undefined"), ("__tsan", "thread")]
            if prefix in wanted]


class Linking(unittest.TestCase):
    def build_and_run(self, compiler, libraries):
        with tempfile.TemporaryDirectory() as folder:
            program = f"{folder}/program"
            output(*compiler, *STRICT, *sanitizers(), "-", "-xnone", *libraries, "-o", program,
                   input=PROGRAM)
            said = output(program, env={**os.environ, "SNOWFLAKE_DEVICE": "/dev/null",
                                        "LD_LIBRARY_PATH": str(LIB)})
            self.assertEqual(said, "not the binary snowflake device\n")
            return output("readelf", "-d", program)

    def test_c99_shared(self):
        needs = self.build_and_run(["gcc", "-xc", "-std=c99"], [f"-L{LIB}", "-lsnowflake"])
        self.assertIn("[libsnowflake.so.1]", needs)

    def test_c99_static(self):
        whole = [] if sanitizers() else ["-static"]
        needs = self.build_and_run(["gcc", "-xc", "-std=c99", *whole], [LIB / "libsnowflake.a"])
        self.assertNotIn("libsnowflake", needs)

    def test_cxx11_shared(self):
        self.build_and_run(["g++", "-xc++", "-std=c++11"], [f"-L{LIB}", "-lsnowflake"])

    def test_each_header_stands_alone(self):
        for header in HEADERS:
            with self.subTest(header=header.name):
                output("gcc", "-xc", "-std=c99", *STRICT, "-fsyntax-only", header)

    def test_exports_are_the_declared_functions_with_versions(self):
        code = re.sub(r"/\*.*?\*/", "", "".join(h.read_text() for h in HEADERS), flags=re.S)
        declared = set(re.findall(r"\b(snowflake_\w+)\(", code))
        exported = [s.split("@@") for s in symbols("-D", "--defined-only", LIB / "libsnowflake.so")]
        self.assertEqual({name for name, *_ in exported}, declared)
        self.assertEqual([s for s in exported if len(s) != 2], [])

    def test_the_static_library_keeps_to_its_prefix(self):
        names = symbols("-g", "--defined-only", LIB / "libsnowflake.a")
        self.assertIn("snowflake_next", names)
        ours = ("snowflake_", "sf_core_", "sf_share_", "sf_state_", "__odr_asan")
        self.assertEqual([n for n in names if not n.startswith(ours)], [])

    def test_needs_only_libc_and_never_prints_or_exits(self):
        needed = re.findall(r"NEEDED.*\[(.*)\]", output("readelf", "-d", LIB / "libsnowflake.so"))
        self.assertEqual([n for n in needed if not re.match(r"lib\w+san\.|ld-linux", n)],
                         ["libc.so.6"])
        used = {s.split("@")[0] for s in symbols("-D", "-u", LIB / "libsnowflake.so")}
        self.assertIn("ioctl", used)
        self.assertFalse(used & {"exit", "_exit", "abort", "__assert_fail", "printf", "puts",
                                 "perror", "stdout", "syslog"})
        # But for the warning that local is running in production.
        listing = output("nm", "-A", LIB / "libsnowflake.a")
        self.assertEqual(re.findall(r"(\w+\.o): +U stderr", listing), ["local.o"])


tap.main()
