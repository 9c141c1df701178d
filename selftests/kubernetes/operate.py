#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Follows docs/containers.md on a real kubelet, with both folders on one store and under load.

Each test needs the one before it.
"""
import contextlib
import json
import re
import shlex
import shutil
import subprocess
import sys
import time
import unittest
import urllib.parse
import urllib.request

import yaml

import fetched
import tap
from cluster import GATE, HERE, PATIENCE, Cluster, until
from pages import recipe
from served import free_ports

sys.path.append(str(HERE.parent / "stores"))
import servers  # noqa: E402

SERVICE, NODES = "snowflake-service", "snowflake-id"
FOLDERS = {SERVICE: "service", NODES: "nodes"}
WORKLOADS = {SERVICE: "deploy/ids", NODES: "daemonset/snowflaked"}
LABELS = {SERVICE: "snowflake-ids", NODES: "snowflaked"}
RULES = tap.ROOT / "monitoring/snowflake.rules.yml"
WAYS = ["loan", "http", "once", "device"]
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def setUpModule():
    global database, cluster, kubectl, manifests, prometheus
    database = unittest.enterModuleContext(servers.PostgreSQL())
    # An emulated CPU takes seconds over SCRAM.
    database.set_password("md5")
    for name in "first", "other", "empty", "second":
        database.sql(f"CREATE DATABASE {name} OWNER snowflake")
    cluster = Cluster(unittest.addModuleCleanup, database.port)
    kubectl = cluster.kubectl
    kubectl("label namespace default pod-security.kubernetes.io/enforce=restricted")
    (cluster.share / "load").mkdir()
    (cluster.share / "load").chmod(0o777)

    manifests = shutil.copytree(tap.ROOT / "packaging/containers/kubernetes",
                                cluster.folder / "manifests")
    password = json.dumps(f"SNOWFLAKE_STORE_PASSWORD={servers.PASSWORD}")
    edit("registry.example.com/", "localhost/")
    edit("'SNOWFLAKE_STORE_PASSWORD='", password)
    use_store("first")
    # The default would measure the emulator's speed.
    edit("SNOWFLAKE_WORKER=auto", "SNOWFLAKE_WORKER=auto\n      - SNOWFLAKE_STORE_TIMEOUT=30s")

    job = yaml.safe_load(recipe("monitoring.md", "Kubernetes", language="yaml"))
    job["kubernetes_sd_configs"][0]["kubeconfig_file"] = cluster.env["KUBECONFIG"]
    (cluster.folder / "prometheus.yml").write_text(yaml.dump({
        "global": {"scrape_interval": "15s", "scrape_timeout": "15s", "evaluation_interval": "5s"},
        "rule_files": [str(RULES)],
        "scrape_configs": [job | {"proxy_url": f"http://127.0.0.1:{cluster.proxy}"}]}))
    (prometheus,) = free_ports(1)
    # Debian's Prometheus cannot discover pods.
    cluster.start(fetched.conda("prometheus") / "bin/prometheus",
                  "--config.file=prometheus.yml", "--storage.tsdb.path=metrics",
                  f"--web.listen-address=127.0.0.1:{prometheus}")


def edit(old, new, folders=FOLDERS.values()):
    for folder in folders:
        path = manifests / folder / "kustomization.yaml"
        text, count = re.subn(old, lambda _: new, path.read_text())
        assert count, old
        path.write_text(text)


def url(name, host=GATE, login=""):
    password = login and f":{servers.quote(login)}"
    return f"postgresql://snowflake{password}@{host}:{database.port}/{name}?sslmode=disable"


def use_store(name):
    edit(r"SNOWFLAKE_STORE=.*", f"SNOWFLAKE_STORE={url(name)}")


def snowflaked(store, *words):
    return subprocess.check_output([tap.BUILD / "bin/snowflaked", *words], text=True, env={
        "SNOWFLAKE_STORE": url(store, servers.LOOPBACK, servers.PASSWORD)})


def slots(store="first"):
    """The states of each host's slots."""
    rows = map(json.loads, snowflaked(store, "slots", "--json").splitlines())
    return {(row.get("host"), row["state"]) for row in rows}


def apply():
    for folder in FOLDERS.values():
        kubectl(f"apply --validate=strict --warnings-as-errors -k {manifests / folder}")


def settle():
    for namespace, workload in WORKLOADS.items():
        kubectl(f"-n {namespace} rollout status {workload} --timeout={PATIENCE}s")
    until("three ready pods", lambda: [True] * 3 == [
        is_ready(pod) for namespace in WORKLOADS for pod in pods(namespace)])


def pods(namespace):
    label = f"app.kubernetes.io/name={LABELS[namespace]}"
    return cluster.get(f"pods -n {namespace} -l {label}")["items"]


def name(pod):
    return pod["metadata"]["name"]


def is_ready(pod):
    return "deletionTimestamp" not in pod["metadata"] and any(
        (each["type"], each["status"]) == ("Ready", "True")
        for each in pod["status"].get("conditions", []))


def statuses(pod):
    status = pod["status"]
    return {each["name"]: each for each in status.get("containerStatuses", [])
            + status.get("initContainerStatuses", [])}


def logs(words):
    return kubectl(f"logs {words} 2>&1 || :")


def finish(namespace, job):
    """Whether the Job succeeded, and its log."""
    def outcome():
        return {each["type"] for each in cluster.get(f"-n {namespace} job/{job}")["status"].get(
            "conditions", [])} & {"Complete", "Failed"}

    return until(f"the Job {job}", outcome) == {"Complete"}, logs(f"-n {namespace} job/{job}")


def query(text):
    address = f"http://127.0.0.1:{prometheus}/api/v1/query?query={urllib.parse.quote(text)}"
    with DIRECT.open(address, timeout=60) as answer:
        return [each["metric"] for each in json.load(answer)["data"]["result"]]


def await_alert(alert, namespaces):
    until(alert, lambda: set(namespaces) <= {each["namespace"] for each in query(
        f'ALERTS{{alertname="Snowflake{alert}",alertstate="firing"}}')})


def publish_name():
    address = cluster.get(f"-n {SERVICE} service/ids")["spec"]["clusterIP"]
    cluster.on_node(f"echo {address} ids.{SERVICE}.svc.cluster.local >/etc/names/ids")


def lines(way, kind):
    with contextlib.suppress(FileNotFoundError):
        return (cluster.share / f"load/{way}.{kind}").read_text().splitlines()
    return []


def start_load(pod, ways, limits=None):
    shutil.copytree(tap.ROOT / "userspace/clients/python/snowflake_device",
                    cluster.share / "snowflake_device", dirs_exist_ok=True)
    shutil.copy(HERE / "load.py", cluster.share)
    cluster.create({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": pod, "namespace": "load"},
        "spec": {
            "containers": [{
                "name": "app", "image": "python:3.13-slim",
                "command": ["python3", "/mnt/load.py", *ways],
                "env": [{"name": "SNOWFLAKE_TOKEN_FILE", "value": "/token/token"}],
                "volumeMounts": [{"name": "share", "mountPath": "/mnt"},
                                 {"name": "token", "mountPath": "/token"}],
                # With no request, a busy node leaves a pod without the CPU for a minute.
                "resources": {"requests": {"cpu": "150m"}, "limits": limits}}],
            "volumes": [{"name": "share", "hostPath": {"path": "/mnt"}},
                        {"name": "token", "secret": {"secretName": "snowflake-token"}}]}})


class Operate(unittest.TestCase):
    def setUp(self):
        self.began = time.monotonic()

    def tearDown(self):
        print(f"# {time.monotonic() - self.began:.0f} s")
        (cluster.folder / f"{self._testMethodName[:7]}.events").write_text(
            kubectl("get pods -A") + "\n" + kubectl("events -A"))

    def check_load(self, may_fail=()):
        """Ids still come in every way, and since the last check none has failed."""
        before = {way: len(lines(way, "ids")) for way in WAYS}
        until("ids", lambda: all(len(lines(way, "ids")) >= before[way] + 500 for way in WAYS))
        failed = {way: lines(way, "failed") for way in WAYS}
        for path in cluster.share.glob("load/*.failed"):
            path.rename(path.with_suffix(f".{self._testMethodName[:7]}"))
        self.assertEqual({way: said for way, said in failed.items()
                          if said and way not in may_fail}, {})

    def check_init_is_refused(self):
        kubectl(f"-n {SERVICE} delete job init")
        kubectl(f"-n {SERVICE} create job init --from=cronjob/init")
        succeeded, said = finish(SERVICE, "init")
        self.assertFalse(succeeded, said)
        self.assertIn("migrate", said)

    def test_01_three_commands_bring_an_application_borrowed_ids(self):
        commands = recipe("containers.md", "The id service")
        self.assertEqual(len(commands.splitlines()), 3)
        self.assertNotIn("Warning", cluster.sh(f"exec 2>&1\n{commands}", manifests / "service"))
        publish_name()
        self.assertTrue(*finish(SERVICE, "init"))
        id_ = until("an id", lambda: re.search(r"(?m)^\d+$", logs("deploy/snowflake-example")))
        self.assertEqual(int(id_[0]) >> 17 & 31, 1)
        self.assertGreaterEqual(int(id_[0]) & 4095, 2048, "it is not from a loan")
        pinned = cluster.get(f"-n {SERVICE} configmap/store-id")["data"]["SNOWFLAKE_STORE_ID"]
        self.assertIn(pinned, snowflaked("first", "slots"))
        edit("  - example.yaml\n", "", ["service"])
        kubectl("delete deploy/snowflake-example")

    def test_02_three_more_give_a_pod_the_device_on_nodes_that_have_the_label(self):
        cluster.guest.shell("insmod /snowflake.ko")
        cluster.sh(recipe("containers.md", "The module on each node"), manifests / "nodes")
        cluster.create({"apiVersion": "v1", "kind": "Node", "spec": {"unschedulable": True},
                        "metadata": {"name": "bare", "labels": {"kubernetes.io/os": "linux"}}})
        self.assertTrue(*finish(NODES, "init"))
        until("an id", lambda: re.search(r"(?m)^\d+$", logs("snowflake-reader")))
        self.assertEqual([each["status"]["desiredNumberScheduled"]
                          for each in cluster.get(f"-n {NODES} daemonsets")["items"]], [1, 1])
        edit("  - example.yaml\n", "", ["nodes"])
        kubectl("delete pod/snowflake-reader node/bare --grace-period=1")
        settle()

    def test_03_the_token_reaches_another_namespace(self):
        kubectl("create namespace load")
        edit("\nresources:", "\n  - {name: snowflake-token, namespace: load, files: [token=tokens],"
             " options: {disableNameSuffixHash: true}}\nresources:", ["service"])
        apply()
        until("its account", lambda: kubectl("get -n load serviceaccounts -o name"))
        start_load("borrower", WAYS[:3])
        start_load("reader", WAYS[3:], limits={"snowflake-id/device": 1})
        self.check_load()

    def test_04_both_folders_export_what_the_alerts_need_on_ipv4_and_ipv6(self):
        used = set(re.findall(r"(?<![:\w])snowflake_\w+", " ".join(
            rule["expr"] for group in yaml.safe_load(RULES.read_text())["groups"]
            for rule in group["rules"])))
        for namespace in WORKLOADS:
            wanted = {each for each in used if namespace == SERVICE or "_loan_" not in each}
            until("the metrics", lambda: wanted <= {
                each["__name__"] for each in query(f'{{namespace="{namespace}"}}')})
            address = pods(namespace)[0]["status"]["podIPs"][1]["ip"]
            cluster.on_node(f"curl -sSf http://[{address}]:7669/healthz")
            self.assertIn("401", cluster.on_node(
                f"curl -si -d '' http://[{address}]:7669/internal/ids"))

    def test_05_the_runbook_s_commands_work_in_both(self):
        page = (tap.ROOT / "docs/runbook.md").read_text()
        commands = set(re.findall(r"`((?:pod|kubectl (?:logs|get|describe)) [^`]*)`", page))
        self.assertGreater(len(commands), 8)
        for namespace, way in (SERVICE, "loan"), (NODES, "device"):
            cluster.sh(f"NS={namespace} POD={name(pods(namespace)[0])} ID={lines(way, 'ids')[0]}\n"
                       + recipe("runbook.md", "Runbook") + "\n".join(commands))

    def test_06_a_rolling_update_to_a_shorter_window_and_openshift_s_users(self):
        old = {name(pod) for pod in pods(SERVICE)}
        edit("SNOWFLAKE_DC=1", "SNOWFLAKE_DC=1\n      - SNOWFLAKE_WINDOW=8m")
        edit("#components", "components", ["service"])
        self.assertNotIn("runAsUser", kubectl(f"kustomize {manifests}/service"))
        # What OpenShift's admission then does.
        edit("\ntransformers:", "\npatches: " + json.dumps([{"target": {"kind": kind}, "patch": (
            f"- {{op: add, path: {path}/spec/template/spec/securityContext/runAsUser,"
            " value: 1000660000}")} for kind, path in [("Deployment", ""), (
                "CronJob", "/spec/jobTemplate")]]) + "\ntransformers:", ["service"])
        apply()
        settle()
        self.assertFalse(old & {name(pod) for pod in pods(SERVICE)})
        self.assertFalse({(host, "held") for host in old} & slots())
        self.check_load()

    def test_07_an_eviction_on_a_starved_node(self):
        def evict(pod):
            cluster.create({"apiVersion": "policy/v1", "kind": "Eviction",
                            "metadata": {"name": pod}},
                           f"--raw /api/v1/namespaces/{SERVICE}/pods/{pod}/eviction")

        def ended():
            found = statuses(cluster.get(f"-n {SERVICE} pod/{leaving}"))
            found = {key: each["state"].get("terminated") for key, each in found.items()}
            return all(found.values()) and found

        leaving, staying = map(name, pods(SERVICE))
        finalize = f"-n {SERVICE} patch pod/{leaving} -p " + """'{"metadata":{"finalizers":%s}}'"""
        kubectl(finalize % '["example.com/test"]')
        cluster.guest.shell("hogs=; for _ in 1 2 3; do (while :; do :; done) & hogs+=\" $!\"; done")
        try:
            evict(leaving)
            self.assertRaisesRegex(AssertionError, "disruption budget", evict, staying)
            ends = until("the pod's end", ended)
        finally:
            cluster.guest.shell("kill $hogs")
            kubectl(finalize % "null")
        self.assertEqual([each["exitCode"] for each in ends.values()], [0, 0])
        self.assertLessEqual(ends["httpd"]["finishedAt"], ends["snowflaked"]["finishedAt"])
        self.assertIn((leaving, "released"), slots())
        settle()
        self.check_load()

    def test_08_kills(self):
        def kill(namespace, index):
            def restarts():
                return statuses(cluster.get(f"-n {namespace} pod/{name(pod)}"))

            pod = pods(namespace)[index]
            for each in statuses(pod).values():
                cluster.on_node(f"ctr -n k8s.io task kill -s KILL {each['containerID'][13:]}")
            until("restarts", lambda: all(each["restartCount"] for each in restarts().values()))
            settle()

        kill(SERVICE, 0)
        kill(NODES, 0)
        kubectl(f"-n {SERVICE} delete pod/{name(pods(SERVICE)[1])} --force --grace-period=0")
        settle()
        # A caller that never retries has to lose what it sent to a dead pod.
        self.check_load(may_fail=["once"])
        self.assertEqual(
            query('count_over_time(ALERTS{severity="critical",alertstate="firing"}[2h])'), [])

    def test_09_a_store_outage_raises_the_alert_in_both(self):
        database.sql("ALTER USER snowflake NOLOGIN; SELECT pg_terminate_backend(pid)"
                     " FROM pg_stat_activity WHERE usename = 'snowflake'")
        try:
            await_alert("RenewalsFailing", WORKLOADS)
        finally:
            database.sql("ALTER USER snowflake LOGIN")
        until("renewals", lambda: 3 == len(query(
            "increase(snowflake_worker_lease_renew_total[40s]) > 0")))
        self.check_load()

    def test_10_a_wrong_store_and_a_lost_one_are_refused(self):
        snowflaked("other", "init")
        old = {name(pod) for pod in pods(SERVICE)}
        use_store("other")
        apply()
        for namespace in WORKLOADS:
            until("a refusal", lambda: any(
                "migrate" in logs(f"-n {namespace} {name(pod)} -c snowflaked")
                for pod in pods(namespace)))
        self.assertEqual({name(pod) for pod in pods(SERVICE) if is_ready(pod)}, old)
        self.assertFalse(any(map(is_ready, pods(NODES))))
        self.assertEqual(slots("other"), set())

        use_store("first")
        apply()
        edit(r"SNOWFLAKE_STORE=.*", f"SNOWFLAKE_STORE={url('empty')}", ["service"])
        kubectl(f"apply -k {manifests}/service")
        self.check_init_is_refused()
        self.assertEqual(database.sql("\\c empty\nSELECT to_regclass('snowflake_store')"), "")
        use_store("first")
        apply()
        settle()
        self.check_load()

    def test_11_a_migration(self):
        cluster.sh(f"NEW_URL={shlex.quote(url('second', login=servers.PASSWORD))}\n"
                   + recipe("containers.md", "Moving to another store"))
        until("the new store", lambda: "have moved" in logs(f"-n {SERVICE} job/migrate"))
        use_store("second")
        apply()
        settle()
        self.assertTrue(*finish(SERVICE, "migrate"))
        self.assertEqual({host for host, state in slots("second") if state == "held"},
                         {"localhost", *map(name, pods(SERVICE))})
        database.sql("DROP DATABASE first WITH (FORCE)")
        self.check_load()

    def test_12_a_power_cut_after_which_the_module_is_missing(self):
        cluster.on_node("sync")
        cluster.cut_power_and_boot()
        await_alert("DeviceDown", [NODES])
        cluster.guest.shell("insmod /snowflake.ko")
        # The kubelet gives up a pod whose device is not there when it starts.
        kubectl("delete -n load pod/reader --grace-period=1")
        start_load("reader", WAYS[3:], limits={"snowflake-id/device": 1})
        settle()
        self.check_load(may_fail=WAYS)
        self.check_load()

    def test_13_no_id_was_repeated(self):
        kubectl("delete -n load pods --all --grace-period=1")
        totals = json.loads(subprocess.check_output(
            [tap.BUILD / "bin/snowflakectl", "audit", "--json", *cluster.share.glob("load/*.ids")]))
        print("#", {way: len(lines(way, "ids")) for way in WAYS})
        self.assertGreater(totals["ids"], 20_000)
        self.assertEqual(totals["distinct_ids"], totals["ids"])


tap.main()
