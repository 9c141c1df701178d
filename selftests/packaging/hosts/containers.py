#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Follows docs/containers.md for podman and Docker, on a host with the module."""
import host
import tap
from host import APT, CONFIGURE, READ, Host, run, until

ROOTLESS = "runuser -l user -c 'podman --cgroup-manager=cgroupfs {}'"
NODES = ("--device /dev/snowflake:/dev/snowflake:r "
         "--device /dev/snowflake-text:/dev/snowflake-text:r")


def setUpModule():
    host.boot("snowflake-id-*.deb", prebuilt=True)
    run(f"{APT} install /mnt/snowflake-id-{{dkms,daemon,tools}}_*.deb")
    run(f"{CONFIGURE}; systemctl enable --now snowflaked")


class Containers(Host):
    def test_01_a_rootless_container_reads_ids_and_cannot_set_the_worker(self):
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

    def test_02_docker_needs_the_device_flag(self):
        self.addCleanup(run, "systemctl stop docker.socket docker containerd")
        run("docker import /var/tmp/image.tar reader")
        start = "docker run --rm --network none"
        self.check(run(f"{start} {NODES} reader {READ}"))
        said = run(f"{start} -v /dev/snowflake-text:/dev/snowflake-text reader {READ}", fails=True)
        self.assertIn("Operation not permitted", said)

    def test_03_the_daemon_runs_in_a_container(self):
        start = "podman run --network none -v snowflake:/var/lib/snowflake --device /dev/snowflake"
        self.addCleanup(run, "systemctl start snowflaked")
        run(f"""
            systemctl stop snowflaked-release
            podman import /var/tmp/image.tar daemon
            {start} --rm daemon snowflaked init
            {start} -d --name daemon --cap-add SYS_ADMIN -e SNOWFLAKE_DC=1 -e SNOWFLAKE_WORKER=5 \\
                daemon snowflaked run""")
        until(READ)
        self.assertEqual(int(run(READ)) >> 12 & 31, 5)
        run(f"podman stop daemon; {start} --rm --cap-add SYS_ADMIN -e SNOWFLAKE_DC=1"
            " -e SNOWFLAKE_WORKER=5 daemon snowflaked release")
        run(READ, fails=True)


tap.main()
