#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""From the released packages to today's and back, under load: with the module, and then without,
as the released docs set that up."""
import json
import re
import subprocess
from pathlib import Path

import host
import tap
from host import APT, CONFIGURE, POST, READ, VERSION, Host, run, until
from pages import recipe

RELEASED, OLD = "b0cbeef", "0.1.0"
SHM = "SNOWFLAKE_DEVICE=shm:/run/snowflake/ids"


def setUpModule():
    folder = subprocess.check_output([Path(__file__).with_name("released-debs"), RELEASED],
                                     text=True)
    host.boot("snowflake-id-*.deb", prebuilt=True, extra=Path(folder.strip()).glob("snowflake-*"))


def install(packages, version):
    run(f"{APT} install --allow-downgrades /mnt/snowflake-id-{packages}_{version}_*.deb")


class Upgrade(Host):
    def start_load(self, *commands):
        """Each unit ends at its first failure."""
        for number, command in enumerate(commands):
            run(f"systemd-run --unit load-{number} bash -o pipefail -ec \"while :; do {command} |"
                f" tr -cd '0-9' >>/root/{number}.ids; echo >>/root/{number}.ids; sleep 1; done\"")

    def there_and_back(self, packages):
        for version in VERSION, OLD, VERSION:
            install(packages, version)
            for unit in "snowflaked", "snowflake-httpd":
                program = f"/proc/$(systemctl show -P MainPID {unit})/exe"
                until(f"{program} --version | grep -F {version}")
            end = "snowflaked slots --json | grep -o 'end_ms[^,]*'"
            until(f"[[ $({end}) != '{run(end)}' ]]")
            run("for unit in load-{0,1}; do systemctl is-active $unit || "
                "{ journalctl -n 20 -u $unit; false; }; done")
            self.check(run(POST))
        run("systemctl stop 'load-*'")

    def test_01_with_the_module(self):
        install("{dkms,daemon,tools,httpd}", OLD)
        # The default window would measure the emulator's speed.
        run(f"{CONFIGURE}; echo 'window = 60s' >>/etc/snowflake/snowflaked.conf")
        run("systemctl enable --now snowflaked")
        self.start_load(READ, POST)
        self.there_and_back("{dkms,daemon,tools,httpd}")
        self.assertTrue(run("modinfo -F version snowflake").startswith(VERSION))

    def test_02_the_released_programs_run_on_today_s_module(self):
        install("{daemon,tools,httpd}", OLD)
        run("systemctl stop snowflake-httpd")
        run(recipe("install.md", "Upgrading"))
        self.assertTrue(run("cat /sys/module/snowflake/version").startswith(VERSION))
        self.check(run(READ))

    def test_03_without_the_module(self):
        run(f"systemctl stop snowflaked-release; rmmod snowflake; {APT} purge snowflake-id-dkms")
        # The released packages did not make the group.
        run("groupdel snowflake-ids; rmdir /run/snowflake")
        page = subprocess.check_output(["git", "show", f"{RELEASED}:docs/install.md"], text=True)
        run(re.search(r"(?s)## A host with no module.*?```sh\n(.*?)```", page)[1])
        run("usermod -aG snowflake-ids user")
        self.start_load(f"runuser -u user env {SHM} snowflakectl next", POST)
        self.there_and_back("{daemon,tools,httpd}")
        self.check_metrics()

    def test_04_no_id_was_repeated(self):
        totals = json.loads(run("grep -hxE '[0-9]{19}' /root/*.ids | snowflakectl audit --json -"))
        self.assertGreater(totals["ids"], 100)
        self.assertEqual(totals["distinct_ids"], totals["ids"])


tap.main()
