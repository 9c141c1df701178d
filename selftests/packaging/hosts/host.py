# SPDX-License-Identifier: MIT
"""The base of the tests that take one new Debian host through the docs, step by step."""
import json
import re
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

import tap
from debian_guest import DebianGuest

VERSION = (tap.ROOT / "VERSION").read_text().strip()
CONFIGURE = "printf 'dc = 1\\nworker = 4\\n' >>/etc/snowflake/snowflaked.conf"
READ = "cat /dev/snowflake-text"
POST = "curl -sSf -d '' http://127.0.0.1:7669/internal/ids"
APT = "DEBIAN_FRONTEND=noninteractive apt-get -q -y"

guest = None


def boot(*patterns, prebuilt=False, extra=()):
    """The guest finds in /mnt the files of the build folder that match, and those of @extra.

    With @prebuilt, its DKMS copies a module that was built here, if that is for the same kernel.
    An emulated compiler takes minutes.
    """
    global guest
    folder = tap.BUILD / "test-install" / Path(sys.argv[0]).stem
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "parcel").mkdir(parents=True)
    for path in *extra, *(path for pattern in patterns for path in tap.BUILD.glob(pattern)):
        shutil.copy(path, folder / "parcel")
    if prebuilt:
        module = subprocess.check_output([tap.ROOT / "selftests/vm/module", "default"], text=True)
        shutil.copy(module.strip(), folder / f"parcel/snowflake-{VERSION}.ko")
    guest = DebianGuest(folder, folder / "parcel")
    unittest.addModuleCleanup(guest.disk.unlink)
    unittest.addModuleCleanup(guest.cut_power)
    guest.boot()
    if prebuilt:
        run("""modinfo -F vermagic /mnt/*.ko | grep -v "^$(uname -r) " ||
            echo 'MAKE[0]="cp /mnt/snowflake-$PACKAGE_VERSION.ko snowflake.ko"' \
                >/etc/dkms/snowflake-id.conf""")


def run(script, **options):
    return guest.run(script, **options)


def until(condition):
    guest.until(condition)


def slot():
    return json.loads(run("snowflaked slots --json"))


class Host(unittest.TestCase):
    """Each test needs the one before it."""
    last = 0

    def check(self, output):
        """Every id of the whole run is from the one slot, and above all before it."""
        id_ = int(re.findall(r"\d+", output)[-1])
        self.assertEqual((id_ >> 17 & 31, id_ >> 12 & 31), (1, 4))
        self.assertGreater(id_, Host.last)
        Host.last = id_

    def check_restart_fails_no_read(self, *steps):
        daemon = "systemctl show -P MainPID snowflaked"
        # The default window would measure the emulator's speed.
        run("echo 'window = 60s' >>/etc/snowflake/snowflaked.conf; systemctl restart snowflaked")
        run("systemd-run --unit reader bash -c"
            " 'while read -r id </dev/snowflake-text; do sleep 0.1; done'")
        for step in steps:
            before = run(daemon)
            run(step)
            until(f"! {daemon} | grep -qxe 0 -e {before}")
        run("systemctl is-active reader; systemctl stop reader")
        run("sed -i /^window/d /etc/snowflake/snowflaked.conf")
        self.check(run(READ))

    def check_metrics(self):
        folder = "/var/lib/prometheus/node-exporter"
        run(f"install -d -o user {folder}; systemctl enable --now snowflake-metrics.timer")
        until(f"test -e {folder}/snowflaked.prom")
        text = run(f"runuser -u user cat {folder}/*.prom")
        self.assertRegex(text, r'snowflake_ids_issued_total{dc="1",worker="4"} [1-9]')
        self.assertRegex(text, r'snowflake_worker_lease_renew_total{dc="1",worker="4"} [1-9]')
