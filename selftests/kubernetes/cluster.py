# SPDX-License-Identifier: MIT
"""A Kubernetes cluster of one node. The node is a guest. The control plane runs here on loopback,
as a managed cluster's runs elsewhere. Its files and logs are in build/test-kubernetes."""
import hashlib
import io
import json
import os
import secrets
import shlex
import shutil
import subprocess
import tarfile
from pathlib import Path

import fetched
import tap
from served import ServedGuest, free_ports
from waiting import wait_for

HERE = Path(__file__).resolve().parent
VERSION = (tap.ROOT / "VERSION").read_text().strip()
PATIENCE = 900
# Where the guest finds the ports of this machine that it may reach.
GATE = "10.0.2.100"
# No public registry is needed. These share the layer of ./root.
STAND_INS = {
    "localhost/pause:1": ["sh", "-c", "trap exit TERM INT; sleep 9999999 & wait"],
    "docker.io/library/busybox:1.36": None,
    "docker.io/library/python:3.13-slim": None,
    "ghcr.io/squat/generic-device-plugin:0.2.0": ["python3", "-c",
                                                  (HERE / "plugin.py").read_text()]}
# As on GKE.
ADMISSION = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration",
             "plugins": [{"name": "ResourceQuota", "configuration": {
                 "apiVersion": "apiserver.config.k8s.io/v1", "kind": "ResourceQuotaConfiguration",
                 "limitedResources": [{"resource": "pods", "matchScopes": [{
                     "scopeName": "PriorityClass", "operator": "In",
                     "values": ["system-node-critical"]}]}]}}]}
CONTROLLERS = ("deployment,replicaset,daemonset,job,cronjob,serviceaccount,resourcequota,"
               "endpointslice,disruption,nodelifecycle,garbagecollector,root-ca-cert-publisher")


def until(what, condition):
    return wait_for(what, condition, PATIENCE, pause=2)


def write_stand_ins(layer, path):
    digest = hashlib.sha256(layer.read_bytes()).hexdigest()
    files = {f"{n}.json": {"architecture": "amd64", "os": "linux",
                           "config": {"Env": ["PATH=/bin:/usr/bin"], "Entrypoint": entry},
                           "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest}"]}}
             for n, entry in enumerate(STAND_INS.values())}
    files["manifest.json"] = [{"Config": f"{n}.json", "RepoTags": [name], "Layers": ["layer.tar"]}
                              for n, name in enumerate(STAND_INS)]
    with tarfile.open(path, "w") as archive:
        archive.add(layer, "layer.tar")
        for name, value in files.items():
            entry, data = tarfile.TarInfo(name), json.dumps(value).encode()
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))


class Cluster:
    def __init__(self, cleanup, reach):
        """The pods find this machine's port @reach at GATE. @cleanup registers what ends it all."""
        programs = fetched.conda("kubernetes-server=1.34", "kubernetes-node=1.34",
                                 "kubernetes-client=1.34", "etcd")
        root = Path(subprocess.check_output([HERE / "root", programs], text=True).strip())
        self.folder, self.cleanup, self.reach = tap.BUILD / "test-kubernetes", cleanup, reach
        self.share = self.folder / "share"
        shutil.rmtree(self.folder, ignore_errors=True)
        self.share.mkdir(parents=True)
        self.env = {"PATH": f"{programs}/bin:{os.environ['PATH']}", "HOME": str(self.folder),
                    "KUBECONFIG": str(self.folder / "admin.conf")}

        write_stand_ins(root / "python.tar", self.folder / "stand-ins.tar")
        subprocess.run([HERE / "disk", root / "root.tar", self.folder / "root.img",
                        self.folder / "stand-ins.tar",
                        tap.BUILD / f"snowflake-id-image-{VERSION}.tar"], check=True)
        cleanup((self.folder / "root.img").unlink)
        self.start_control_plane()
        self.boot()
        cleanup(self.shut_down)
        until("the node", lambda: self.alive() and "True" in self.kubectl(
            "get nodes -o jsonpath='{..conditions[?(@.type==\"Ready\")].status}'"))

    def start(self, program, *arguments):
        with open(self.folder / f"{Path(program).name}.log", "w") as log:
            server = subprocess.Popen(["setpriv", "--pdeathsig", "KILL", program, *arguments],
                                      cwd=self.folder, env=self.env, stdout=log, stderr=log)
        self.cleanup(server.wait)
        self.cleanup(server.kill)

    def start_control_plane(self):
        self.api, etcd, peer = free_ports(3)
        token = secrets.token_hex(16)
        (self.folder / "users").write_text(f"{token},admin,admin,system:masters\n")
        (self.folder / "admission").write_text(json.dumps(ADMISSION))
        for path, address, authority in [
                (self.folder / "admin.conf", "127.0.0.1", "certificates/apiserver.crt"),
                (self.share / "node.conf", GATE, "apiserver.crt")]:
            path.write_text(json.dumps({
                "current-context": "test",
                "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
                "users": [{"name": "test", "user": {"token": token}}],
                "clusters": [{"name": "test", "cluster": {
                    "server": f"https://{address}:{self.api}", "tls-server-name": "kubernetes",
                    "certificate-authority": authority}}]}))
        self.sh("openssl genrsa -out key")
        self.start("etcd", f"--listen-client-urls=http://127.0.0.1:{etcd}", "--unsafe-no-fsync",
                   f"--advertise-client-urls=http://127.0.0.1:{etcd}",
                   f"--listen-peer-urls=http://127.0.0.1:{peer}")
        # The node is named localhost, so that "kubectl logs" goes through a forwarded port.
        self.start("kube-apiserver", f"--etcd-servers=http://127.0.0.1:{etcd}",
                   "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
                   "--endpoint-reconciler-type=none", f"--secure-port={self.api}",
                   "--cert-dir=certificates", "--token-auth-file=users", "--allow-privileged",
                   "--authorization-mode=RBAC", "--admission-control-config-file=admission",
                   "--service-account-key-file=key", "--service-account-signing-key-file=key",
                   "--service-account-issuer=test", "--service-cluster-ip-range=10.96.0.0/24",
                   "--kubelet-preferred-address-types=Hostname")
        until("the API server", lambda: self.sh("kubectl get --raw=/readyz || :") == "ok")
        shutil.copy(self.folder / "certificates/apiserver.crt", self.share)
        common = "--kubeconfig=admin.conf", "--secure-port=0", "--leader-elect=false"
        self.start("kube-scheduler", *common)
        self.start("kube-controller-manager", *common, f"--controllers={CONTROLLERS}",
                   "--root-ca-file=certificates/apiserver.crt", "--flex-volume-plugin-dir=flex",
                   "--node-monitor-grace-period=1h", "--node-startup-grace-period=1h")
        self.create({"apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice",
                     "metadata": {"name": "api",
                                  "labels": {"kubernetes.io/service-name": "kubernetes"}},
                     "addressType": "IPv4", "endpoints": [{"addresses": [GATE]}],
                     "ports": [{"name": "https", "port": self.api}]})

    def boot(self, ports=None):
        """With two emulated CPUs the guest locks up as the kubelet starts."""
        self.guest = ServedGuest(ports or 2, [
            f"--reach={self.api}", f"--reach={self.reach}", "--memory=3072", "--timeout=7200",
            f"--disk={self.folder}/root.img", f"--share={self.share}",
            "--append=nosoftlockup rcupdate.rcu_cpu_stall_suppress=1"])
        kubelet, self.proxy = self.guest.ports
        (self.share / "kubelet.yaml").write_text("---\n" + json.dumps({
            "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
            "address": "127.0.0.1", "port": kubelet, "cgroupDriver": "cgroupfs",
            "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
            "authorization": {"mode": "AlwaysAllow"}, "runtimeRequestTimeout": "10m",
            "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
            "resolvConf": "", "clusterDNS": ["10.0.2.15"], "clusterDomain": "cluster.local",
            "localStorageCapacityIsolation": False, "cpuCFSQuota": False,
            "makeIPTablesUtilChains": False, "nodeStatusUpdateFrequency": "30s"}))
        self.guest.shell(f"{HERE}/node {self.share} {self.proxy} &>{self.share}/node.log & node=$!")

    def alive(self):
        self.guest.shell(f"kill -0 $node || {{ tail {self.share}/node.log /node/var/log/kubelet;"
                         " false; }")
        return True

    def cut_power_and_boot(self):
        self.guest.process.terminate()
        self.guest.process.wait()
        self.boot(self.guest.ports)

    def shut_down(self):
        self.guest.shell(f"cp /node/var/log/{{kube*,containerd}} {self.share} || :")
        self.guest.close()

    def on_node(self, script):
        return self.guest.shell(f"nsenter -t $node -m bash -ec {shlex.quote(script)}").strip()

    def sh(self, script, cwd=None, **options):
        """The output of an admin's shell, which has kubectl."""
        done = subprocess.run(["bash", "-ec", script], cwd=cwd or self.folder, env=self.env,
                              text=True, capture_output=True, **options)
        assert done.returncode == 0, f"{script}: {done.stdout}{done.stderr}"
        return done.stdout.strip()

    def kubectl(self, words):
        return self.sh(f"kubectl {words}")

    def get(self, words):
        return json.loads(self.kubectl(f"get -o json {words}"))

    def create(self, value, options=""):
        return self.sh(f"kubectl create -f - {options}", input=json.dumps(value))
