#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Follows docs/install.md with the Debian packages, to a reboot and a power cut."""
import host
import tap
from host import APT, CONFIGURE, POST, READ, VERSION, Host, run, slot, until

EPOCH_MS = 1288834974657
HOUR = 3600


def setUpModule():
    host.boot("snowflake-id-*.deb")


class Debs(Host):
    def boot_with_the_clock_set_back(self):
        host.guest.boot(behind_s=HOUR)
        until("systemctl is-active multi-user.target")
        until("grep -qx clock_behind /sys/class/snowflake/snowflake/state ||"
              " systemctl status snowflaked | grep -E 'Status:.*clock'")
        run(READ, fails=True)
        self.assertEqual(run("systemctl show -P ActiveState snowflaked"), "activating")

        # Still behind, so that the ids resume by themselves, at the first moment that they may.
        run(f"date -s @{((Host.last >> 22) + EPOCH_MS) // 1000 - 3}")
        self.check(run(f"until {READ} 2>/dev/null; do ((SECONDS < 300)); done"))
        until("systemctl is-active snowflaked")

    def test_01_dkms_builds_signs_and_loads_the_module(self):
        said = run(f"{APT} install /mnt/snowflake-id-*.deb")
        self.assertIn("systemctl enable --now snowflaked", said)
        self.assertRegex(run("dkms status snowflake-id"), rf"/{VERSION}, .*: installed")
        self.assertIn("DKMS", run("modinfo -F signer snowflake"))
        self.assertEqual(run("stat -c %a /dev/snowflake /dev/snowflake-text"), "644\n444")
        self.assertEqual(run("stat -c %U /var/lib/snowflake"), "snowflake")
        run(READ, fails=True)

    def test_02_ids_flow_once_one_unit_is_started(self):
        run(f"{CONFIGURE}; systemctl enable --now snowflaked")
        self.check(run(f"runuser -u user {READ}"))
        self.assertEqual(slot()["state"], "held")
        self.assertIn("snowflaked (pid", run("snowflakectl doctor"))
        status = run("cat /proc/$(systemctl show -P MainPID snowflaked)/status")
        self.assertRegex(status, rf"Uid:\s+{run('id -u snowflake')}\s")
        self.assertRegex(status, r"CapPrm:\s+0+\n")
        self.assertRegex(status, r"Seccomp:\s+2\n")

    def test_03_a_program_builds_with_pkg_config(self):
        run("cc -o /tmp/ids /usr/share/doc/snowflake-id/examples/ids.c"
            " $(pkg-config --cflags --libs libsnowflake)")
        self.check(run("/tmp/ids"))

    def test_04_the_http_service_starts_on_demand_and_takes_a_token(self):
        self.check(run(POST))
        run("""
            openssl rand -hex 32 |
                install -m 640 -g snowflake-httpd /dev/stdin /etc/snowflake/tokens
            cd /etc/systemd/system
            mkdir snowflake-httpd.service.d
            printf '[Service]\\nEnvironment="OPTIONS=--token-file /etc/snowflake/tokens"\\n' \\
                >snowflake-httpd.service.d/override.conf
            systemctl daemon-reload
            systemctl restart snowflake-httpd""")
        self.assertIn("401", run(POST, fails=True))
        run("systemctl reload snowflake-httpd")
        self.check(run(f'{POST} -H "Authorization: Bearer $(cat /etc/snowflake/tokens)"'))

    def test_05_the_timer_writes_the_metrics(self):
        self.check_metrics()

    def test_06_a_restart_and_an_upgrade_fail_no_read(self):
        self.check_restart_fails_no_read("systemctl restart snowflaked",
                                         "dpkg -i /mnt/snowflake-id-{daemon,tools,httpd}_*.deb")

    def test_07_the_module_reloads_once_nothing_has_it_open(self):
        run("systemctl stop snowflake-httpd snowflake-metrics.timer")
        self.assertIn("in use", run("modprobe -r snowflake", fails=True))
        run("systemctl stop snowflaked-release")
        self.assertEqual(slot()["state"], "released")
        run(READ, fails=True)
        run("modprobe -r snowflake; systemctl start snowflaked")
        self.check(run(READ))

    def test_08_ids_go_on_after_a_reboot_with_the_clock_set_back(self):
        # With a long window, only a release at shutdown lets the ids resume in time.
        run("echo 'window = 30m' >>/etc/snowflake/snowflaked.conf; systemctl restart snowflaked")
        self.check(run(f"sed -i /^window/d /etc/snowflake/snowflaked.conf; {READ}"))
        host.guest.shut_down()
        self.boot_with_the_clock_set_back()
        self.assertEqual(run("systemctl --failed --no-legend"), "")

    def test_09_and_after_a_power_cut(self):
        self.check(run(f"sync; sleep 15; {READ}"))
        host.guest.cut_power()
        self.boot_with_the_clock_set_back()

    def test_10_purging_frees_the_slot_and_keeps_the_store(self):
        self.check(run(READ))
        run(f"{APT} purge 'snowflake-id-*'")
        run(READ, fails=True)
        run("rmmod snowflake")
        self.assertIn("not found", run("modprobe snowflake", fails=True))
        self.assertEqual(run("find /usr /etc /var/lib/dkms /var/lib/prometheus -name '*snowflake*'"
                             " -not -path '/etc/snowflake' -not -name '*.service.d'"), "")
        self.assertIn("released", run("find /var/lib/snowflake/slots -type f -exec cat {} +"))


tap.main()
