#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Follows docs/install.md on a host that has the units and no module."""
import host
import tap
from host import APT, POST, Host, run, slot, until
from pages import recipe

NEXT = "runuser -u user snowflakectl next"


def setUpModule():
    host.boot("snowflake-id-*.deb")


class NoModule(Host):
    def test_01_members_of_the_group_get_ids(self):
        commands = recipe("install.md", "A host with no module")
        self.check(run(commands.replace("apt", APT).replace("./build", "/mnt")))
        self.assertIn("Permission denied", run(NEXT, fails=True))
        run("usermod -aG snowflake-ids user")
        self.check(run(NEXT))
        self.check(run(POST))
        run("test ! -e /dev/snowflake")
        self.assertIn("lease_renew_total", run("curl -sSf http://127.0.0.1:7669/metrics"))
        run("snowflakectl status")

    def test_02_the_timer_writes_the_metrics(self):
        self.check_metrics()

    def test_03_a_stop_keeps_the_grant_and_a_release_ends_it(self):
        run("echo 'window = 30m' >>/etc/snowflake/snowflaked.conf; systemctl restart snowflaked")
        self.check(run(f"systemctl stop snowflaked; {NEXT}"))
        run("systemctl stop snowflaked-release")
        run(NEXT, fails=True)
        self.assertEqual(slot()["state"], "released")

    def test_04_ids_go_on_after_a_reboot(self):
        host.guest.shut_down()
        host.guest.boot()
        until("systemctl is-active snowflaked")
        self.check(run(NEXT))


tap.main()
