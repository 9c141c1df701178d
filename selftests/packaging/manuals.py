#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Holds the man pages and bash completion to what the built programs say of themselves."""
import functools
import os
import re
import subprocess
import tempfile
import unittest

import tap

MAN = tap.BUILD / "man"
COMMON = {"--help", "--version", "--config"}
PAGES = {"snowflakectl": "snowflakectl.1", "snowflaked": "snowflaked.8"}


def output(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def helps(program, *command):
    return output(tap.BUILD / "bin" / program, *command, "--help")


def options(text):
    return set(re.findall(r"--[a-z][a-z-]+", text))


def commands(program):
    """Maps each command to its options, from its own help or else its line of the program's."""
    overview, found = helps(program), {}
    for name, line in re.findall(r"^  ([a-z][a-z-]*)(.*)", overview, re.M):
        own = helps(program, name)
        found[name] = found.get(name, set()) | options(line if own == overview else own) - COMMON
    return found


@functools.cache
def page(name):
    """As a reader sees it, on a terminal wide enough to break no word."""
    return output("man", "-l", MAN / name,
                  env={"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", "MANWIDTH": "1000"})


def complete(program, *words):
    script = """compopt() { COMPREPLY=(FILE); }
        . "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        read -r _ _ function _ < <(complete -p $1)
        $function "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    return set(subprocess.check_output(
        ["bash", "-c", script, tap.ROOT / f"packaging/completion/{program}.bash", program, *words],
        text=True).split())


class Pages(unittest.TestCase):
    def assert_names(self, name, wanted):
        self.assertTrue(wanted)
        missing = set(wanted) - set(re.findall(r"[\w-]+", page(name)))
        self.assertFalse(missing, f"the source of {name}, in packaging/manual/pages, lacks these")

    def test_each_is_a_clean_man_page(self):
        names = re.findall(r"(?m)^[a-z]\S+", (tap.ROOT / "packaging/manual/pages").read_text())
        self.assertEqual(len(names), 6)
        for name in names:
            self.assertEqual(output("groff", "-k", "-man", "-Tutf8", "-ww", "-z", MAN / name,
                                    stderr=subprocess.STDOUT), "")
            self.assertIn(f'"{name[:-2]} - ', output("lexgrog", MAN / name))
            self.assertRegex(page(name), r"(?ms)^NAME$.*^DESCRIPTION$.*^SEE ALSO$")
            self.assertNotRegex(page(name), r"\]\(|\*\*|```|\|---", "Markdown shows")

    def test_commands_and_their_options(self):
        for program, name in PAGES.items():
            found = commands(program)
            self.assert_names(name, set(found).union(*found.values()))

    def test_httpd_options(self):
        self.assert_names("snowflake-httpd.8", options(helps("snowflake-httpd")) - COMMON)

    def test_the_daemon_knows_each_configuration_key(self):
        keys = re.search(r"(?ms)^KEYS$(.*?)^\S", page("snowflaked.conf.5"))[1]
        tags = re.findall(r"(?m)^ {7}(\w+(?:, \w+)*)(?:$| +default:)", keys)
        self.assertGreater(len(tags), 10)
        for key in ", ".join(["no_such", *tags]).split(", "):
            with tempfile.NamedTemporaryFile("w") as file:
                # The second line stops it before it can reach a store.
                print(f"{key} = 1\n[", file=file, flush=True)
                command = [tap.BUILD / "bin/snowflaked", "--config", file.name, "slots"]
                said = subprocess.run(command, env={}, text=True, capture_output=True).stderr
            self.assertEqual(bool(re.search(f"unknown key.*{key}", said)), key == "no_such", said)

    def test_library_functions(self):
        symbols = output("nm", "-D", "--defined-only", tap.BUILD / "lib/libsnowflake.so.1")
        self.assert_names("libsnowflake.3", re.findall(r" T (snowflake_\w+)", symbols))

    def test_module_parameters(self):
        module = output(tap.ROOT / "selftests/vm/module", "default").strip()
        parameters = output("/sbin/modinfo", "-F", "parm", module)
        self.assert_names("snowflake.4", re.findall(r"(?m)^(\w+):", parameters))


class Completion(unittest.TestCase):
    def test_commands_and_their_options(self):
        for program in PAGES:
            wanted = commands(program)
            self.assertEqual(complete(program, ""), set(wanted))
            for command in wanted:
                offered = complete(program, command, "--") - COMMON
                self.assertEqual(offered, wanted[command], command)

    def test_httpd_options(self):
        self.assertEqual(complete("snowflake-httpd", "--"), options(helps("snowflake-httpd")))

    def test_offered_values_are_accepted(self):
        for option, *line in [("--layout", "bounds", "now", "now"),
                              ("--encoding", "bounds", "now", "now"),
                              ("--type", "next", "--count", "0")]:
            values = complete("snowflakectl", line[0], option, "")
            self.assertGreater(len(values), 3)
            for value in values:
                done = subprocess.run([tap.BUILD / "bin/snowflakectl", *line, option, value],
                                      env={"SNOWFLAKE_DEVICE": "/dev/null"}, capture_output=True)
                self.assertNotEqual(done.returncode, 2, done.stderr)

    def test_values_and_files(self):
        for line, wanted in [("snowflakectl --json next --type = uu", {"uuid4", "uuid7"}),
                             ("snowflakectl set --dc ", set()), ("snowflakectl audit ", {"FILE"}),
                             ("snowflaked --config ", {"FILE"}),
                             ("snowflaked --config a.conf re", {"release", "reserve", "repair"}),
                             ("snowflake-httpd --tls-key ", {"FILE"})]:
            self.assertEqual(complete(*line.split(" ")), wanted, line)


tap.main()
