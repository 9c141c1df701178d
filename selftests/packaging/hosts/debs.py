#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Follows docs/install.md and docs/containers.md on a new Debian host. Each step needs the last."""
import json
import shutil
import subprocess
import unittest

import tap
from debian_guest import DebianGuest

VERSION = (tap.ROOT / "VERSION").read_text().strip()
FOLDER = tap.BUILD / "test-install"
PACKAGES = sorted(tap.BUILD.glob("snowflake-id-*.deb"))
EPOCH_MS = 1288834974657
CONFIGURE = "printf 'dc = 1\\nworker = 4\\n' >>/etc/snowflake/snowflaked.conf"
READ = "cat /dev/snowflake-text"
APT = "DEBIAN_FRONTEND=noninteractive apt-get -q -y"
ROOTLESS = "runuser -l user -c 'podman --cgroup-manager=cgroupfs {}'"
NODES = "--device /dev/snowflake:/dev/snowflake:r --device /dev/snowflake-text:/dev/snowflake-text:r"
HOUR = 3600


def setUpModule():
    global guest, run
    shutil.rmtree(FOLDER, ignore_errors=True)
    (FOLDER / "parcel").mkdir(parents=True)
    for path in *PACKAGES, tap.BUILD / f"snowflake-{VERSION}.tar.gz":
        shutil.copy(path, FOLDER / "parcel")
    guest = DebianGuest(FOLDER, FOLDER / "parcel")
    run = guest.run
    unittest.addModuleCleanup(guest.disk.unlink)
    unittest.addModuleCleanup(guest.cut_power)
    guest.boot()


class Packages(unittest.TestCase):
    def test_lintian_finds_no_error(self):
        self.assertEqual(len(PACKAGES), 6)
        done = subprocess.run(["lintian", "--allow-root", "--fail-on", "error", *PACKAGES],
                              text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual(done.returncode, 0, done.stdout)


class Host(unittest.TestCase):
    last = 0

    def check(self, output):
        """Every id of the whole run is from the one slot, and above all before it."""
        id_ = int(output.splitlines()[-1])
        self.assertEqual((id_ >> 17 & 31, id_ >> 12 & 31), (1, 4))
        self.assertGreater(id_, Host.last)
        Host.last = id_

    def slot(self):
        return json.loads(run("snowflaked slots --json"))

    def boot_with_the_clock_set_back(self):
        guest.boot(behind_s=HOUR)
        guest.until("systemctl is-active multi-user.target")
        guest.until("grep -qx clock_behind /sys/class/snowflake/snowflake/state ||"
                    " systemctl status snowflaked | grep -E 'Status:.*(ahead|behind|before)'")
        run(READ, fails=True)
        self.assertEqual(run("systemctl show -P ActiveState snowflaked"), "activating")

        # Still behind, so that the ids resume by themselves, at the first moment that they may.
        run(f"date -s @{((Host.last >> 22) + EPOCH_MS) // 1000 - 3}")
        self.check(run(f"until {READ} 2>/dev/null; do ((SECONDS < 300)); done"))
        guest.until("systemctl is-active snowflaked")

    def test_01_dkms_builds_signs_and_loads_the_module(self):
        said = run(f"{APT} install /mnt/snowflake-id-*.deb")
        self.assertIn("systemctl enable --now snowflaked", said)
        self.assertRegex(run("dkms status snowflake-id"), rf"^snowflake-id/{VERSION}, .*: installed")
        self.assertIn("DKMS", run("modinfo -F signer snowflake"))
        self.assertEqual(run("stat -c %a /dev/snowflake /dev/snowflake-text").split(), ["644", "444"])
        self.assertEqual(run("stat -c %U /var/lib/snowflake"), "snowflake")
        run(READ, fails=True)

    def test_02_ids_flow_once_one_unit_is_started(self):
        run(f"{CONFIGURE}; systemctl enable --now snowflaked")
        self.check(run(f"runuser -u user {READ}"))
        self.assertEqual(self.slot()["state"], "held")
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
        post = "curl -sSf -d '' http://127.0.0.1:7669/internal/ids"
        self.check(str(json.loads(run(post))["ids"][0]))
        run("""
            openssl rand -hex 32 | install -m 640 -g snowflake-httpd /dev/stdin /etc/snowflake/tokens
            cd /etc/systemd/system
            mkdir snowflake-httpd.service.d
            printf '[Service]\\nEnvironment="OPTIONS=--token-file /etc/snowflake/tokens"\\n' \\
                >snowflake-httpd.service.d/override.conf
            systemctl daemon-reload
            systemctl restart snowflake-httpd""")
        self.assertIn("401", run(post, fails=True))
        run("systemctl reload snowflake-httpd")
        answer = run(f'{post} -H "Authorization: Bearer $(cat /etc/snowflake/tokens)"')
        self.check(str(json.loads(answer)["ids"][0]))

    def test_05_the_timer_writes_the_metrics(self):
        folder = "/var/lib/prometheus/node-exporter"
        run(f"install -d -o user {folder}; systemctl enable --now snowflake-metrics.timer")
        guest.until(f"test -e {folder}/snowflaked.prom")
        text = run(f"runuser -u user cat {folder}/*.prom")
        self.assertRegex(text, r'snowflake_ids_issued_total{dc="1",worker="4"} [1-9]')
        self.assertRegex(text, r'snowflake_worker_lease_renew_total{dc="1",worker="4"} [1-9]')

    def test_06_a_restart_and_an_upgrade_fail_no_read(self):
        daemon = "systemctl show -P MainPID snowflaked"
        # The default window would measure the emulator's speed.
        run("echo 'window = 60s' >>/etc/snowflake/snowflaked.conf; systemctl restart snowflaked")
        run("systemd-run --unit reader bash -c"
            " 'while read -r id </dev/snowflake-text; do sleep 0.02; done'")
        for step in ("systemctl restart snowflaked",
                     "dpkg -i /mnt/snowflake-id-{daemon,tools,httpd}_*.deb"):
            before = run(daemon)
            run(step)
            self.assertNotIn(run(daemon), (before, "0"))
        run("systemctl is-active reader; systemctl stop reader")
        run("sed -i /^window/d /etc/snowflake/snowflaked.conf")
        self.check(run(READ))

    def test_07_the_module_reloads_once_nothing_has_it_open(self):
        run("systemctl stop snowflake-httpd snowflake-metrics.timer")
        self.assertIn("in use", run("modprobe -r snowflake", fails=True))
        run("systemctl stop snowflaked-release")
        self.assertEqual(self.slot()["state"], "released")
        run(READ, fails=True)
        run("modprobe -r snowflake; systemctl start snowflaked")
        self.check(run(READ))

    def test_08_a_rootless_container_reads_ids_and_cannot_set_the_worker(self):
        run("""
            mkdir -p /tmp/image/{bin,tmp} && cd /tmp/image
            cp /bin/busybox /usr/bin/snowflake{ctl,d} bin
            ln -s busybox bin/cat
            cp -L --parents $(ldd bin/snowflaked | grep -o '/[^ ]*') .
            tar -cf /var/tmp/image.tar .""")
        run(ROOTLESS.format("import /var/tmp/image.tar reader"))
        start = "run --rm --network none"
        for devices in "--device snowflake-id/device=all", NODES:
            self.check(run(ROOTLESS.format(f"{start} {devices} reader {READ}")))

        # With no daemon, so that the refusal is not merely that the device is busy.
        run("systemctl stop snowflaked-release")
        self.addCleanup(run, "systemctl start snowflaked")
        self.addCleanup(run, "chmod 644 /dev/snowflake")
        for mode in 644, 666:
            run(f"chmod {mode} /dev/snowflake")
            said = run(ROOTLESS.format(f"{start} --cap-add SYS_ADMIN --device /dev/snowflake reader"
                                       " snowflakectl set --dc 2 --worker 9 --force"), fails=True)
            self.assertRegex(said, r"(?m)^snowflakectl: .*(root|CAP_SYS_ADMIN)")
        run(READ, fails=True)

    def test_09_docker_needs_the_device_flag(self):
        self.addCleanup(run, "systemctl stop docker.socket docker containerd")
        run("docker import /var/tmp/image.tar reader")
        start = "docker run --rm --network none"
        self.check(run(f"{start} {NODES} reader {READ}"))
        said = run(f"{start} -v /dev/snowflake-text:/dev/snowflake-text reader {READ}", fails=True)
        self.assertIn("Operation not permitted", said)

    def test_10_the_daemon_runs_in_a_container(self):
        start = "podman run --network none -v snowflake:/var/lib/snowflake --device /dev/snowflake"
        self.addCleanup(run, "systemctl start snowflaked")
        run(f"""
            systemctl stop snowflaked-release
            podman import /var/tmp/image.tar daemon
            {start} --rm daemon snowflaked init
            {start} -d --name daemon --cap-add SYS_ADMIN -e SNOWFLAKE_DC=1 -e SNOWFLAKE_WORKER=5 \\
                daemon snowflaked run""")
        guest.until(READ)
        self.assertEqual(int(run(READ)) >> 12 & 31, 5)
        run(f"podman stop daemon; {start} --rm --cap-add SYS_ADMIN -e SNOWFLAKE_DC=1"
            " -e SNOWFLAKE_WORKER=5 daemon snowflaked release")
        run(READ, fails=True)

    def test_11_ids_go_on_after_a_reboot_with_the_clock_set_back(self):
        # With a long window, only a release at shutdown lets the ids resume in time.
        run("echo 'window = 30m' >>/etc/snowflake/snowflaked.conf; systemctl restart snowflaked")
        self.check(run(f"sed -i /^window/d /etc/snowflake/snowflaked.conf; {READ}"))
        guest.shut_down()
        self.boot_with_the_clock_set_back()
        self.assertEqual(run("systemctl --failed --no-legend"), "")

    def test_12_and_after_a_power_cut(self):
        self.check(run(f"sync; sleep 15; {READ}"))
        guest.cut_power()
        self.boot_with_the_clock_set_back()

    def test_13_purging_frees_the_slot_and_keeps_the_store(self):
        self.check(run(READ))
        run(f"{APT} purge 'snowflake-id-*'")
        run(READ, fails=True)
        run("rmmod snowflake")
        self.assertIn("not found", run("modprobe snowflake", fails=True))
        self.assertEqual(run("find /usr /etc /var/lib/dkms /var/lib/prometheus -name '*snowflake*'"
                             " -not -path '/etc/snowflake' -not -name '*.service.d'"), "")
        self.assertIn("released", run("find /var/lib/snowflake/slots -type f -exec cat {} +"))

    def test_14_make_install_works_without_its_source_and_finds_the_store(self):
        unpack = f"cd /tmp; tar -xmf /mnt/snowflake-{VERSION}.tar.gz; cd snowflake-{VERSION}"
        run(f"{unpack}; scripts/deps build; make -j2 CFLAGS=-O0; make install; rm -r $PWD")
        run(f"{CONFIGURE}; systemctl enable --now snowflaked")
        self.check(run(READ))
        self.assertIn("Keeping the store", run(f"{unpack}; make uninstall"))
        run(READ, fails=True)
        self.assertEqual(run("find /usr/local /lib/modules -name '*snowflake*'"), "")


tap.main()
