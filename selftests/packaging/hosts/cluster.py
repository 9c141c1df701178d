#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""kubectl apply -k, against Kubernetes' API server and controllers. No kubelet runs the pods.

Debian has no such servers. They are taken from PATH; conda-forge's kubernetes-server has them.
"""
import json
import shutil
import socket
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

import tap
from manifests import kubectl, prepare, unpacked

# As on GKE.
ADMISSION = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration",
             "plugins": [{"name": "ResourceQuota", "configuration": {
                 "apiVersion": "apiserver.config.k8s.io/v1", "kind": "ResourceQuotaConfiguration",
                 "limitedResources": [{"resource": "pods", "matchScopes": [{
                     "scopeName": "PriorityClass", "operator": "In",
                     "values": ["system-node-critical"]}]}]}}]}
NODE = {"apiVersion": "v1", "kind": "Node",
        "metadata": {"name": "node", "labels": {"kubernetes.io/os": "linux"}}}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up; see {tap.BUILD}/logs/cluster-*"
        time.sleep(1)
    return result


@unittest.skipUnless(shutil.which("kube-apiserver"), "optional: no kube-apiserver in PATH")
class Cluster(unittest.TestCase):
    @classmethod
    def start(cls, program, *arguments):
        with open(tap.BUILD / f"logs/cluster-{Path(program).name}", "w") as log:
            server = subprocess.Popen([program, *arguments], cwd=cls.folder, stdout=log, stderr=log)
        cls.addClassCleanup(server.wait)
        cls.addClassCleanup(server.kill)

    @classmethod
    def kubectl(cls, *words, **options):
        return subprocess.run([kubectl(), f"--kubeconfig={cls.folder}/config",
                               f"--cache-dir={cls.folder}/cache", *words],
                              text=True, capture_output=True, **options)

    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        etcd, peer, port = f"http://127.0.0.1:{free_port()}", free_port(), free_port()
        (cls.folder / "admission").write_text(json.dumps(ADMISSION))
        (cls.folder / "users").write_text("secret,admin,admin,system:masters\n")
        (cls.folder / "config").write_text(json.dumps({
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "users": [{"name": "test", "user": {"token": "secret"}}],
            "clusters": [{"name": "test", "cluster": {
                "server": f"https://127.0.0.1:{port}",
                "certificate-authority": "certificates/apiserver.crt"}}]}))
        subprocess.run(["openssl", "genrsa", "-out", cls.folder / "key"], check=True)
        cls.start(unpacked("etcd-server") / "usr/bin/etcd", f"--listen-client-urls={etcd}",
                  f"--advertise-client-urls={etcd}", f"--listen-peer-urls=http://127.0.0.1:{peer}")
        cls.start("kube-apiserver", f"--etcd-servers={etcd}", "--bind-address=127.0.0.1",
                  "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
                  f"--secure-port={port}", "--cert-dir=certificates", "--token-auth-file=users",
                  "--allow-privileged", "--admission-control-config-file=admission",
                  "--service-account-key-file=key", "--service-account-signing-key-file=key",
                  "--service-account-issuer=test", "--service-cluster-ip-range=10.96.0.0/24")
        wait_for(lambda: cls.kubectl("get", "--raw=/readyz").returncode == 0)
        cls.start("kube-controller-manager", "--kubeconfig=config", "--secure-port=0",
                  "--leader-elect=false",
                  "--controllers=deployment,replicaset,daemonset,serviceaccount,resourcequota")

    def apply(self, *words, **options):
        done = self.kubectl("apply", "--validate=strict", "--warnings-as-errors", *words, **options)
        self.assertEqual(done.returncode, 0, done.stderr)

    def names(self, kind, namespace, *words):
        return self.kubectl("get", kind, "-n", namespace, "-o", "name", *words).stdout.split()

    def check_references(self, namespace):
        """Kustomize adds a hash to each name, and must have added it in the pods too."""
        pods = self.kubectl("get", "pods", "-n", namespace, "-o", "json").stdout
        for name in self.names("configmaps,secrets", namespace):
            self.assertIn(f'"{name.partition("/")[2]}"', pods)

    def test_the_service_gets_its_pods_under_the_restricted_profile(self):
        self.apply("-k", prepare("service", self.folder, {"#- {name": "- {name"}))
        service = json.loads(self.kubectl("get", "service/ids", "-n", "snowflake-service",
                                          "-o", "json").stdout)
        selector = ",".join(map("=".join, service["spec"]["selector"].items()))
        wait_for(lambda: len(self.names("pods", "snowflake-service", "-l", selector)) == 2)
        self.check_references("snowflake-service")

    def test_a_node_gets_its_critical_pods_only_with_the_quota(self):
        self.apply("-f", "-", input=json.dumps(NODE))
        self.apply("-k", prepare("nodes", self.folder, {"#secret": "secret", "#  - {": "  - {"}))
        wait_for(lambda: len(self.names("pods", "snowflake-id")) == 2)
        self.check_references("snowflake-id")

        self.kubectl("delete", "quota", "--all", "-n", "snowflake-id", check=True)
        self.kubectl("delete", "pods", "--all", "-n", "snowflake-id", "--force", check=True)
        wait_for(lambda: "insufficient quota" in self.kubectl("events", "-A").stdout)

    def test_the_example_needs_no_privilege(self):
        self.kubectl("label", "namespace/default", "pod-security.kubernetes.io/enforce=restricted",
                     check=True)
        wait_for(lambda: self.names("serviceaccounts", "default"))
        self.apply("-f", tap.ROOT / "packaging/containers/kubernetes/example-pod.yaml")


tap.main()
