#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Follows docs/install.md from the tarball."""
import host
import tap
from host import CONFIGURE, READ, VERSION, Host, run

UNPACK = f"cd /tmp; tar -xmf /mnt/snowflake-{VERSION}.tar.gz; cd snowflake-{VERSION}"


def setUpModule():
    host.boot(f"snowflake-{VERSION}.tar.gz")


class Source(Host):
    def test_01_make_install_works_without_its_source(self):
        run(f"{UNPACK}; scripts/deps build; make -j2 CFLAGS=-O0; make install; rm -r $PWD")
        run(f"{CONFIGURE}; systemctl enable --now snowflaked")
        self.check(run(READ))

    def test_02_make_uninstall_keeps_only_the_store(self):
        self.assertIn("Keeping the store", run(f"{UNPACK}; make uninstall"))
        run(READ, fails=True)
        self.assertEqual(run("find /usr/local /lib/modules -name '*snowflake*'"), "")


tap.main()
