#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The RPM packages' scripts, with real DKMS and systemd. The host is Debian all the same."""
import host
import tap
from host import CONFIGURE, POST, READ, VERSION, Host, run, slot

# dpkg installed what they need.
RPM = "rpm --nodeps --force-debian"


def setUpModule():
    host.boot("snowflake-id-*.rpm", prebuilt=True)


class Rpms(Host):
    def test_01_dkms_installs_the_module_and_passes_over_an_old_kernel(self):
        run("mkdir /lib/modules/4.18.0-553.el8.x86_64; cd /lib/modules/4.18*;"
            " ln -s ../$(uname -r)/build")
        said = run(f"{RPM} -i /mnt/*.rpm")
        self.assertIn("systemctl enable --now snowflaked", said)
        self.assertNotIn("scriptlet failed", said)
        self.assertRegex(run("dkms status snowflake-id"), rf"/{VERSION}, 6\..*: installed")
        self.assertEqual(run("stat -c %U /var/lib/snowflake"), "snowflake")

    def test_02_ids_flow(self):
        run(f"{CONFIGURE}; systemctl enable --now snowflaked")
        self.check(run(f"runuser -u user {READ}"))
        self.check(run(POST))
        self.assertEqual(slot()["state"], "held")

    def test_03_an_upgrade_fails_no_read(self):
        # With both versions counted, the scripts get the arguments of an upgrade.
        self.check_restart_fails_no_read(f"{RPM} --reinstall /mnt/*-{{daemon,httpd}}-*.rpm")
        run(f"{RPM} --reinstall /mnt/*-dkms-*.rpm")
        self.assertRegex(run("dkms status snowflake-id"), rf"/{VERSION}, 6\..*: installed")
        self.check(run(POST))

    def test_04_erasing_frees_the_slot_and_keeps_the_store(self):
        run(f"{RPM} -e $(rpm -qa 'snowflake-id-*')")
        run(READ, fails=True)
        run(POST, fails=True)
        self.assertEqual(run("find /usr /var/lib/dkms /etc/systemd -name '*snowflake*'"), "")
        self.assertIn("released", run("find /var/lib/snowflake/slots -type f -exec cat {} +"))


tap.main()
