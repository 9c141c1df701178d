#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Pods of the id service on one store, under podman kube play, on a host with no module."""
import json
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

import yaml

import host
import tap
from host import run, until
from manifests import kubectl, prepare

IMAGE = "localhost/snowflake-id"
ETCD = "192.0.2.1:2379"
STORE = f"etcd://{ETCD}/snowflake"
EPOCH_MS = 1288834974657
# Two slots, so that a third pod has to take over from one of the first two.
LAYOUT, TIME_SHIFT = f"41,5,1,12@{EPOCH_MS}", 18
TOOL = f"podman run --rm -i --network host -e SNOWFLAKE_STORE={STORE} {IMAGE}"
# The token is the file as the pod sees it: podman 4.3 leaves a Secret in base64.
# Only whole answers count, because a kill may cut one short.
LOAD = """token=$(cat /var/lib/containers/storage/volumes/tokens-*/_data/tokens)
while sleep 1; do
    answer=$(curl -sf -m 30 -H "Authorization: Bearer $token" -d '{"count": 5000}' \\
        "$1:7669/internal/ids") && tr , '\\n' <<<"$answer" | tr -cd '0-9\\n' | grep . >>"$2"
done"""


def slots():
    found = map(json.loads, run(f"{TOOL} snowflaked slots --json").splitlines())
    return {slot["host"]: slot for slot in found}


class Pod:
    """A pod as the Deployment would make it, with a client that asks it for ids all the time."""
    all = []

    def __init__(self):
        Pod.all.append(self)
        self.name, self.address = f"ids-{len(Pod.all)}", f"192.0.2.{len(Pod.all) + 1}"
        self.file = f"/run/{self.name}.ids"
        template, = (each["spec"]["template"] for each in objects if each["kind"] == "Deployment")
        # podman would share an emptyDir among all pods that have one of that name.
        spec = json.loads(json.dumps(template["spec"]).replace('"generator"', f'"{self.name}"'))
        self.httpd = dict(spec["containers"][1])
        # It would also publish the port, and probe with a curl that the image lacks.
        del spec["containers"][1]["ports"], spec["containers"][1]["livenessProbe"]
        pod = {"apiVersion": "v1", "kind": "Pod", "spec": spec,
               "metadata": template["metadata"] | {"name": self.name}}
        settings = [each for each in objects if each["kind"] in ("ConfigMap", "Secret")]
        run(f"""
            pod={self.name}
            ip netns add $pod
            ip link add $pod up master pods type veth peer eth0 netns $pod
            ip -n $pod address add {self.address}/24 dev eth0
            ip -n $pod link set eth0 up
            ip -n $pod link set lo up
            echo {shlex.quote(yaml.safe_dump_all([*settings, pod]))} |
                nsenter --net=/run/netns/$pod podman kube play --network host -
            touch {self.file}
            systemd-run --unit load-$pod bash /run/load {self.address} {self.file}""")

    def status(self, path, options=""):
        return run(f"curl -s -o /dev/null -w '%{{http_code}}' {options} {self.address}:7669{path}")

    def probes(self):
        return [self.status(self.httpd[kind]["httpGet"]["path"])
                for kind in ("readinessProbe", "livenessProbe")]

    def serves(self):
        until(f"(($(wc -l <{self.file}) >= {int(run(f'wc -l <{self.file}')) + 10_000}))")

    def first_id(self):
        return int(run(f"head -n 1 {self.file}"))

    def last_id(self):
        return int(run(f"tail -n 1 {self.file}"))


def setUpModule():
    global objects
    with tempfile.TemporaryDirectory() as folder:
        edited = prepare("service", Path(folder), {
            "registry.example.com/snowflake-id": IMAGE,
            "postgresql://snowflake@db.example.com/snowflake": STORE,
            "LAYOUT=twitter": f"LAYOUT={LAYOUT}\n      - SNOWFLAKE_WINDOW=60s"})
        text = subprocess.check_output([kubectl(), "kustomize", edited])
    objects = list(yaml.safe_load_all(text))
    subprocess.run([Path(__file__).with_name("container-image"), tap.BUILD / "image.tar"],
                   check=True)
    host.boot("image.tar")
    run(f"""
        ip link add pods up type bridge
        ip address add 192.0.2.1/24 dev pods
        systemd-run --unit store etcd --data-dir /run/store --listen-client-urls http://{ETCD} \\
            --advertise-client-urls http://{ETCD}
        echo {shlex.quote(LOAD)} >/run/load
        podman load -i /mnt/image.tar""")
    until(f"curl -sf {ETCD}/health")
    run(f"{TOOL} snowflaked init --layout {LAYOUT}")


class Pods(unittest.TestCase):
    def test_1_the_image_has_no_store(self):
        run(f"{TOOL} test ! -e /var/lib/snowflake")

    def test_2_two_pods_serve_from_two_slots_with_no_privilege(self):
        for pod in Pod(), Pod():
            pod.serves()
            self.assertEqual(pod.probes(), ["200", "200"])
            self.assertEqual(pod.status("/internal/ids", "-X POST"), "401")
            for container in "snowflaked", "httpd":
                pid = run(f"podman inspect -f '{{{{.State.Pid}}}}' {pod.name}-{container}")
                self.assertRegex(run(f"cat /proc/{pid}/status"),
                                 r"(?s)Uid:\t65534\t.*CapBnd:\t0+\n.*NoNewPrivs:\t1")
        self.assertEqual({slot["worker"] for slot in slots().values()}, {0, 1})

    def test_3_the_slot_of_a_killed_pod_is_taken_over_once_its_window_has_ended(self):
        first, second = Pod.all
        run(f"podman pod kill {first.name}; podman pod rm -f -t 0 {first.name}")
        lost = slots()[first.name]
        third = Pod()
        second.serves()
        third.serves()
        self.assertEqual(slots()[third.name]["worker"], lost["worker"])
        self.assertGreater(third.first_id(), first.last_id())
        self.assertGreaterEqual((third.first_id() >> TIME_SHIFT) + EPOCH_MS, lost["end_ms"])

    def test_4_a_pod_that_is_told_to_stop_releases_its_slot(self):
        second = Pod.all[1]
        run(f"podman stop -t 60 {second.name}-snowflaked")
        self.assertEqual(slots()[second.name]["state"], "released")
        self.assertEqual(second.probes(), ["503", "200"])
        fourth = Pod()
        fourth.serves()
        self.assertGreater(fourth.first_id(), second.last_id())

    def test_5_no_id_repeats(self):
        run("systemctl stop 'load-*'")
        self.assertEqual(run("sort /run/*.ids | uniq -d | wc -l"), "0")
        audit = f"{TOOL} snowflakectl audit --layout {LAYOUT} -"
        print("#", *run(f"cat /run/*.ids | {audit}").split())


tap.main()
