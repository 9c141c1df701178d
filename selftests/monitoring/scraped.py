#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The dashboard, the alerts and the docs' set-up and query, on a Prometheus that scrapes a guest.

The guest has the module, snowflaked with its default 10 s window, node_exporter and
snowflake-httpd. It goes through each kind of trouble once, and the tests then look back.
"""
import json
import math
import re
import shutil
import subprocess
import tempfile
import time
import unittest
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

import yaml

import tap
from prometheus import BIN, DASHBOARD, PAGE, RULES
from served import ServedGuest, free_ports
from waiting import wait_for

# What Grafana fills in.
VARIABLES = {"job": "node", "instance": ".*", "dc": ".*", "worker": ".*", "__interval": "2s",
             "__rate_interval": "20s"}
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
(PORT,) = free_ports(1)


def api(path, **parameters):
    url = f"http://127.0.0.1:{PORT}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
    try:
        with DIRECT.open(url, timeout=60) as response:
            return json.load(response)["data"]
    except urllib.error.HTTPError as error:
        raise OSError(f"{parameters}: {error.read()}") from None


def query(text):
    return api("query", query=text)["result"]


def await_series(text):
    return wait_for(text, lambda: query(text), pause=0.5)


def is_ready():
    try:
        return query("vector(1)")
    except OSError:
        return False


def start_prometheus(targets):
    folder = Path(unittest.enterModuleContext(tempfile.TemporaryDirectory()))
    config = yaml.safe_load(re.search(r"```yaml\n(.*?)```", PAGE, re.S)[1])
    for job in config["scrape_configs"]:
        job["static_configs"] = [{"targets": [targets[job["job_name"]]]}]
    config["global"] = config.get("global", {}) | {"evaluation_interval": "1s"}
    (folder / "prometheus.yml").write_text(yaml.dump(config))
    shutil.copy(RULES, folder)
    server = subprocess.Popen(
        [BIN / "prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
         f"--web.listen-address=127.0.0.1:{PORT}", "--log.level=error"], cwd=folder, env={})
    unittest.addModuleCleanup(server.wait)
    unittest.addModuleCleanup(server.kill)
    wait_for("Prometheus", is_ready, pause=0.2)


def start_host(guest):
    guest.shell("""insmod /snowflake.ko max_ahead_ms=600000
        export SNOWFLAKE_DC=1 SNOWFLAKE_WORKER=4 SNOWFLAKE_RUN_AS=0 \\
            SNOWFLAKE_STORE=file:/tmp/store SNOWFLAKE_RUNTIME_DIR=/tmp/run
        mkdir /tmp/text && ln -s /tmp/run/snowflaked.prom /tmp/text/ && snowflaked init""")
    guest.shell("""snowflaked run 2>/tmp/log & daemon=$!
        while sleep 1; do snowflakectl metrics --output /tmp/text/snowflake.prom; done 2>/dev/null &
        timer=$!""")
    guest.serve(0, f"{BIN}/prometheus-node-exporter --web.listen-address=127.0.0.1:$PORT "
                   "--collector.disable-defaults --collector.time --collector.textfile "
                   "--collector.textfile.directory=/tmp/text --web.disable-exporter-metrics")
    guest.serve(1, "snowflake-httpd --listen 127.0.0.1:$PORT")


def setUpModule():
    global HOST, SERVICE, START, END, ID_SECONDS
    guest = ServedGuest(ports=2)
    unittest.addModuleCleanup(guest.close)
    HOST, SERVICE = (f"127.0.0.1:{port}" for port in guest.ports)
    start_prometheus({"node": HOST, "snowflake-httpd": SERVICE})
    start_host(guest)
    START = time.time()

    def alert(name, instance=HOST, state="firing"):
        await_series(f'ALERTS{{alertname="Snowflake{name}",alertstate="{state}",'
                     f'instance="{instance}"}}')

    await_series('count(snowflake_state{state="ready"} == 1) == 2')
    # The subqueries must see the counters at zero.
    await_series("count(count_over_time(snowflake_refusals_total{cause='expired'}[1m:5s])) == 2")
    await_series("increase(snowflake_worker_lease_renew_total[1m]) > 0")
    ids = wait_for("ids", lambda: guest.shell(
        f"curl -sf -d '{{\"count\": 1000}}' {SERVICE}/internal/ids || true"))
    ID_SECONDS = ((json.loads(ids)["ids"][0] >> 22) + 1288834974657) // 1000

    # With the text file frozen as well, only the daemon's last word can raise the alert.
    guest.shell("kill -STOP $timer $daemon")
    alert("GrantEnding")
    alert("GrantEnding", SERVICE)
    guest.shell("kill -CONT $timer $daemon; sleep 1; until snowflakectl next; do sleep 1; done")

    guest.shell("date -s '-5 minutes' && snowflakectl next")
    alert("IdsAhead", state="pending")
    guest.shell("date -s '-1 hour'; for _ in {1..12}; do ! read -rn1 </dev/snowflake-text; done")
    alert("Refusals")
    alert("GrantTooLong", state="pending")
    guest.shell("kill $daemon; wait $daemon; until rmmod snowflake; do sleep 0.3; done")
    await_series('snowflake_device_up{job="node"} == 0')
    END = math.ceil(time.time()) + 2


def fill(text):
    return re.sub(r"\$(\w+)", lambda found: VARIABLES[found[1]], text)


def lines(title):
    """A panel as Grafana draws it: the values of each line, by its name in the legend."""
    (panel,) = (each for each in DASHBOARD["panels"] if each["title"] == title)
    drawn = {}
    for target in panel["targets"]:
        result = api("query_range", query=fill(target["expr"]), start=int(START), end=END, step=2)
        assert result["result"], f"no data for {target['expr']}"
        for series in result["result"]:
            name = re.sub(r"{{(\w+)}}", lambda found: series["metric"][found[1]],
                          target["legendFormat"])
            assert name not in drawn, f"two lines are called {name}"
            drawn[name] = [float(value) for _, value in series["values"] if value != "NaN"]
    return drawn


def peaks(title):
    return {name: max(values) for name, values in lines(title).items()}


class Dashboard(unittest.TestCase):
    def test_every_query_has_data(self):
        # The module does not lend; monitoring.py has that panel.
        for title in {panel["title"] for panel in DASHBOARD["panels"]} - {"Sequence on loan"}:
            self.assertTrue(any(peaks(title).values()), title)

    def test_every_variable_has_values(self):
        found = {}
        for variable in DASHBOARD["templating"]["list"][1:]:
            series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            found[variable["name"]] = api(f"label/{label}/values", **{"match[]": fill(series)})
        self.assertEqual(found, {"job": ["node", "snowflake-httpd"], "instance": [HOST],
                                 "dc": ["1"], "worker": ["4"]})

    def test_a_host_with_two_exporters_counts_once(self):
        states = peaks("Hosts by state")
        self.assertEqual([states[name] for name in ("ready", "clock_behind", "no_device")], [1] * 3)

    def test_rates(self):
        ids = peaks("Ids a second against the ceiling")
        self.assertEqual((ids["ceiling"], ids[HOST] > 1000 / 20 / 2), (4096000, True))
        refused = peaks("Refusals by cause")
        self.assertEqual((refused["clock_behind"] > 0, refused["cloned"]), (True, 0))
        self.assertEqual(list(peaks("Clock rollbacks")), [HOST])

    def test_times(self):
        self.assertTrue(200 < peaks("Ids ahead of the clock")["furthest ahead"] <= 300)
        left = lines("Time left in grants")[HOST]
        self.assertTrue(min(left) <= 10 < 3600 < max(left), left)
        latency = peaks("HTTP latency")
        self.assertTrue(0 < latency["median"] <= latency["99th percentile"] <= 1, latency)

    def test_slots(self):
        self.assertEqual(peaks("Which host held which slot when"), {f"dc 1 worker 4: {HOST}": 1})


class Docs(unittest.TestCase):
    def test_query_for_the_holder_of_a_slot(self):
        text = re.search(r"```promql\n(.*?)```", PAGE, re.S)[1]
        for worker, seconds, hosts in [(4, ID_SECONDS, [HOST, SERVICE]), (5, ID_SECONDS, []),
                                       (4, ID_SECONDS - 600, []), (4, ID_SECONDS + 6000, [])]:
            asked = re.sub(r"@ \d+", f"@ {seconds}", text).replace('"4"', f'"{worker}"')
            self.assertCountEqual([each["metric"]["instance"] for each in query(asked)], hosts)


class Rules(unittest.TestCase):
    def test_every_rule_was_evaluated_without_an_error(self):
        rules = [rule for group in api("rules")["groups"] for rule in group["rules"]]
        self.assertEqual({rule["health"] for rule in rules}, {"ok"})

    def test_node_exporter_serves_all_that_the_rules_use(self):
        used = set(re.findall(r"(?<![:\w])(?:snowflake|node)_(?!loan)\w+", " ".join(
            rule["query"] for group in api("rules")["groups"] for rule in group["rules"])))
        self.assertLess(used, set(api("label/__name__/values", **{"match[]": '{job="node"}'})))
        self.assertTrue(query("min_over_time(node_textfile_scrape_error[1h]) == 0"))


tap.main()
