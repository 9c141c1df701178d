#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Other releases' own compilers, headers and DKMS, in roots that have no kernel running."""
import subprocess
import unittest

import tap

VERSION = (tap.ROOT / "VERSION").read_text().strip()
APT = "eatmydata apt-get -qq install --no-install-recommends"
UNPACK = f"cd /tmp; tar -xf /build/snowflake-{VERSION}.tar.gz; cd snowflake-{VERSION}"

# The package builds for the running kernel and the newest. To it, a cloud kernel is the newest
# and 4.19 is running. A build for 4.19 would fail, for want of a Makefile.
DKMS = f"""
    {APT} dkms linux-headers-cloud-amd64 >/dev/null
    old=4.19.0-27-amd64
    mkdir -p /lib/modules/$old/build/include
    printf '#!/bin/sh\\n[ "$1" != -r ] || exec echo %s\\nexec /bin/uname "$@"\\n' $old |
        install /dev/stdin /usr/local/bin/uname
    ls /lib/modules | sed 's|^|/boot/config-|' | xargs touch
    {APT} -o DPkg::Path=/usr/local/bin:$PATH /build/snowflake-id-dkms_*.deb
    dkms status"""


class Releases(unittest.TestCase):
    def inside(self, suite, script):
        done = subprocess.run([tap.ROOT / "selftests/packaging/inside", suite, "bash", "-ec",
                               f"apt-get -qq update\n{script}"],
                              text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual(done.returncode, 0, done.stdout[-5000:])
        return done.stdout

    def check_dkms(self, suite):
        said = self.inside(suite, DKMS)
        self.assertRegex(said, r"Building for .*4\.19\.0")
        self.assertIn("BUILD_EXCLUSIVE", said)
        self.assertRegex(said, r"snowflake-id.*-cloud-amd64, x86_64: installed")

    def test_dkms_2_passes_over_an_old_kernel(self):
        self.check_dkms("bullseye")

    def test_dkms_3_passes_over_an_old_kernel(self):
        self.check_dkms("trixie")

    def test_debian_11_builds_the_programs(self):
        said = self.inside("bullseye", f"""
            {UNPACK}; eatmydata scripts/deps build >/dev/null; make -s -j2 userspace
            SNOWFLAKE_DEVICE=local build/bin/snowflakectl next | build/bin/snowflakectl decode -""")
        self.assertIn("dc=31 worker=31", said)
        self.assertNotIn("warning:", said)

    def test_postgresql_loads_the_extension(self):
        said = self.inside("bookworm", f"""
            {APT} /build/postgresql-*-snowflake-id_*.deb >/dev/null
            mkdir -m 700 /tmp/data; chown postgres /tmp/data; cd /usr/lib/postgresql/*/bin
            runuser -u postgres -- ./initdb --no-sync /tmp/data >/dev/null
            echo 'CREATE EXTENSION snowflake_id; SELECT snowflake_worker(snowflake_id())' |
                SNOWFLAKE_DEVICE=local runuser -u postgres -- ./postgres --single -D /tmp/data""")
        self.assertIn('snowflake_worker = "31"', said)


tap.main()
