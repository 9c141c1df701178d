#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Follows the admin's pages on a running host, with the packages' default settings."""
import json
import re

import host
import tap
from host import APT, CONFIGURE, READ, Host, run, until
from pages import recipe

PATIENT_READ = f"until {READ} 2>/dev/null; do ((SECONDS < 300)); done"


def setUpModule():
    host.boot("snowflake-id-*.deb", prebuilt=True)


def state():
    return run("cat /sys/class/snowflake/snowflake/state")


def slots():
    rows = map(json.loads, run("snowflaked slots --json").splitlines())
    return {row["worker"]: row["state"] for row in rows}


def step_clock(seconds):
    run(f"date -s @$((EPOCHSECONDS + {seconds}))")


class Runbook(Host):
    def take(self, worker=4):
        """An id of that worker, which the last test audits."""
        id_ = int(run(f"{PATIENT_READ} | tee -a /root/ids"))
        self.assertEqual(id_ >> 12 & 31, worker)
        return id_

    def test_01_taking_over_from_a_library(self):
        run(f"{APT} install /mnt/snowflake-id-{{dkms,daemon,tools}}_*.deb; {CONFIGURE}")
        self.assertIn("twitter", run(recipe("migration.md", "1. Match the layout and the epoch")))
        run(recipe("migration.md", "2. Create the store above the old ids", 1))
        run(recipe("migration.md", "3. Reserve the slots that the library still uses"))
        self.assertIn("reserved for billing", run("snowflaked run", fails=True))
        self.assertIn("no longer reserved", run(recipe("migration.md", "5. Give the slots back")))
        run("systemctl enable --now snowflaked")
        self.assertGreater(self.take(), 2136499912345678848)

    def test_02_an_id_leads_to_its_host(self):
        id_ = self.take()
        self.assertIn("dc=1 worker=4", run(f"snowflakectl decode {id_}"))
        self.assertIn(run("uname -n"), run(f"snowflaked who {id_}"))

    def test_03_metrics_by_hand_and_by_the_timer(self):
        folder = "/var/lib/prometheus/node-exporter"
        run(f"mkdir -p {folder}")
        run(recipe("monitoring.md", "Set-up"))
        self.assertIn("snowflake_worker_lease_renew_total", run(f"cat {folder}/*.prom"))
        run(f"rm {folder}/snowflake.prom; systemctl enable --now snowflake-metrics.timer")
        until(f"grep -x 'snowflake_device_up 1' {folder}/snowflake.prom")
        self.assertIn("snowflake-metrics.timer", run("systemctl list-timers"))
        run("systemctl disable --now snowflake-metrics.timer")

    def test_04_a_grant_ends_with_the_daemon_stopped(self):
        run("systemctl stop snowflaked")
        until("grep -x expired /sys/class/snowflake/snowflake/state")
        self.assertIn("check that snowflaked runs", run("snowflakectl status", fails=True))
        run("systemctl start snowflaked")
        self.take()

    def test_05_renewals_fail_and_recover(self):
        run("chattr +i /var/lib/snowflake/slots/1")
        until("journalctl -u snowflaked | grep 'store file:.*not permitted'")
        until("{ snowflakectl status || :; } | grep 'snowflaked says.*not permitted'")
        run("chattr -i /var/lib/snowflake/slots/1")
        until("journalctl -u snowflaked | grep 'renewed again'")
        self.take()

    def test_06_a_corrupt_record_is_repaired_under_the_daemon(self):
        until("echo damage >/var/lib/snowflake/slots/1/4;"
              " journalctl -u snowflaked | grep 'corrupt.*snowflaked repair'")
        self.assertIn("is repaired", run("snowflaked repair 4"))
        until("snowflaked slots | grep -F \" $(uname -n)\"")
        self.take()

    def test_07_a_step_back_is_refused_or_ridden_out(self):
        before = self.take()
        step_clock(-600)
        run(READ, fails=True)
        self.assertIn("ids resume at", run("snowflakectl status", fails=True))
        run("echo 3600000 >/sys/module/snowflake/parameters/max_ahead_ms")
        self.assertGreater(self.take(), before)
        self.assertIn("ahead of it", run("snowflakectl status"))
        step_clock(602)
        self.assertNotIn("ahead of it", run("snowflakectl status"))
        run("echo 0 >/sys/module/snowflake/parameters/max_ahead_ms")

    def test_08_a_jump_is_confirmed_and_then_turns_out_wrong(self):
        step_clock(2 * 86400)
        until("{ snowflakectl status || :; } | grep 'remedy.*confirm-clock'")
        run("snowflaked confirm-clock")
        self.take()
        step_clock(-2 * 86400)
        self.assertEqual(state(), "clock_behind")
        self.assertIn("worker 9 issues ids",
                      run(recipe("runbook.md", "Recovering from a wrong clock", 1)))
        self.take(worker=9)

    def test_09_the_module_is_gone(self):
        run(recipe("install.md", "Upgrading"))
        self.take(worker=9)
        run("systemctl stop snowflaked-release; modprobe -r snowflake")
        self.assertIn("modprobe snowflake", run("snowflakectl doctor", fails=True))
        self.assertIn("installed", run("dkms status"))
        run("modprobe snowflake; systemctl restart snowflaked")
        self.take(worker=9)

    def test_10_stopping_a_host_that_shares_a_slot(self):
        self.assertEqual(slots()[9], "held")
        run("systemctl stop snowflaked; snowflakectl revoke")
        self.assertEqual(state(), "unconfigured")
        run("sed -i 's/^worker.*/worker = 10/' /etc/snowflake/snowflaked.conf")
        run("systemctl start snowflaked")
        self.take(worker=10)

    def test_11_from_a_lease_to_a_manual_grant_and_back(self):
        run("systemctl stop snowflaked")
        self.assertIn("is leased", run("snowflakectl set --dc 1 --worker 10", fails=True))
        said = run("snowflaked release; snowflaked reserve --dc 1 --for manual 10")
        start = re.search(r"reserved for manual from (\S+)", said)[1]
        run(f"snowflakectl set --dc 1 --worker 10 --not-before {start}")
        self.take(worker=10)
        self.assertIn("manual grant", run("snowflaked run", fails=True))
        run("snowflakectl revoke; snowflaked reserve --undo 10; systemctl start snowflaked")
        self.take(worker=10)

    def test_12_retiring_the_host(self):
        run("systemctl enable --now snowflake-metrics.timer")
        until("test -e /var/lib/prometheus/node-exporter/snowflaked.prom")
        run(recipe("runbook.md", "Retiring a host"))
        self.assertEqual(slots()[10], "released")
        self.assertEqual(run("ls /var/lib/prometheus/node-exporter"), "")
        run("systemctl is-enabled snowflaked snowflake-metrics.timer", fails=True)

    def test_13_no_id_was_repeated(self):
        totals = json.loads(run("snowflakectl audit --json --now now+3d /root/ids"))
        self.assertEqual((totals["ids"], totals["distinct_ids"]), (14, 14))


tap.main()
