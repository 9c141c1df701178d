#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""snowflakectl metrics and the alert rules, under promtool."""
import json
import math
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

import yaml

import tap
from prometheus import BIN, DASHBOARD, PAGE, RULES

HERE = Path(__file__).parent


def samples(text):
    lines = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    return {series: float(value) for series, value in lines}


def rules():
    return [rule for group in yaml.safe_load(RULES.read_text())["groups"]
            for rule in group["rules"]]


class Case(unittest.TestCase):
    def promtool(self, *arguments, text=None):
        done = subprocess.run([BIN / "promtool", *arguments], input=text, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual(done.returncode, 0, done.stdout)


class Rules(Case):
    def test_promtool(self):
        self.promtool("check", "rules", "--lint-fatal", RULES)
        self.promtool("test", "rules", *sorted(HERE.glob("*.yml")))

    def test_each_alert_has_a_test_and_a_runbook_entry_with_its_kubectl_form(self):
        tests = "".join(path.read_text() for path in HERE.glob("*.yml"))
        for rule in filter(lambda each: "alert" in each, rules()):
            name = rule["alert"]
            self.assertEqual(rule["annotations"]["runbook_url"], f"docs/runbook.md#{name.lower()}")
            self.assertIn(f"runbook.md#{name.lower()}", tests)
            entry = (tap.ROOT / "docs/runbook.md").read_text().partition(f"\n## {name}\n")[2]
            self.assertRegex(entry.partition("\n## ")[0], "Kubernetes: .*`(kubectl|pod) ", name)


class RealDevice(Case):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        subprocess.run([tap.ROOT / "selftests/vm/run", "--share", cls.folder, "--",
                        "selftests/monitoring/record", cls.folder], check=True, cwd=tap.ROOT)
        cls.text = {path.stem: path.read_text() for path in cls.folder.glob("*.prom")}
        cls.seen = {name: samples(text) for name, text in cls.text.items()}

    def test_promtool_accepts_every_state(self):
        self.assertEqual(len(self.text), 9)
        for text in self.text.values():
            self.promtool("check", "metrics", text=text)

    def test_exactly_one_state_is_set(self):
        for name, labels in [
            ("unconfigured", 'state="unconfigured"'),
            ("behind", 'dc="0",worker="0",state="clock_behind"'),
            ("ready", 'dc="0",worker="0",state="ready"'),
            ("expired", 'dc="1",worker="4",state="expired"'),
        ]:
            self.assertEqual([series for series, value in self.seen[name].items()
                              if value and series.startswith("snowflake_state")],
                             [f"snowflake_state{{{labels}}}"])

    def test_counters_are_the_module_s(self):
        stats = json.loads((self.folder / "stats.json").read_text())
        for series, value in {
            "ids_issued_total{%s}": 1000000,
            "clock_rollback_total{%s}": 1,
            "sequence_overflow_total{%s}": stats["sequence_overflows"],
            "mint_waits_total{%s}": stats["waits"],
            "mint_wait_seconds_total{%s}": stats["wait_ns"] / 1e9,
            'refusals_total{%s,cause="unconfigured"}': 2,
            'refusals_total{%s,cause="clock_behind"}': 1,
            'refusals_total{%s,cause="expired"}': 0,
        }.items():
            self.assertEqual(self.seen["ready"]["snowflake_" + series % 'dc="0",worker="0"'], value)

    def test_time_left(self):
        left = 'snowflake_grant_remaining_seconds{dc="%d",worker="%d"}'
        ready = self.seen["ready"]
        self.assertEqual(ready[left % (0, 0)], math.inf)
        self.assertTrue(300 < self.seen["leased"][left % (1, 4)] <= 600)
        self.assertEqual(self.seen["expired"][left % (1, 4)], 0)
        self.assertAlmostEqual(ready['snowflake_time_field_remaining_seconds{dc="0",worker="0"}']
                               + ready["snowflake_metrics_timestamp_seconds"],
                               (1288834974657 + 2**41) / 1000, delta=30)

    def test_no_grant_is_no_slot(self):
        self.assertEqual([series for series in self.seen["unconfigured"]
                          if "dc=" in series or "grant" in series], [])

    def test_unloading_replaces_the_old_figures(self):
        self.assertEqual([series.partition("{")[0] for series in self.seen["unloaded"]],
                         ["snowflake_build_info", "snowflake_device_up",
                          "snowflake_metrics_timestamp_seconds"])
        self.assertEqual(self.seen["unloaded"]["snowflake_device_up"], 0)

    def test_http_service_has_the_same_series(self):
        self.assertLess(set(self.seen["ready"]), set(self.seen["httpd"]))

    def test_panels_have_data_with_a_scrape_each_minute(self):
        series = [{"series": name, "values": "1+1x20"}
                  for name in self.seen["lender"] | self.seen["snowflaked"]]
        queries = []
        for target in (each for panel in DASHBOARD["panels"] for each in panel["targets"]):
            # Grafana takes a query's own least step for the scrape interval, and else 15 s.
            step = {"1m": 60, None: 15}[target.get("interval")]
            text = target["expr"].replace("$__rate_interval", f"{4 * step}s")
            text = re.sub(r'"\$job"', '""', text.replace("$__interval", f"{step}s"))
            if "==" not in text:
                text = re.sub(r"\$\w+", ".*", text)
                queries.append({"expr": f"count({text}) > bool 0", "eval_time": "10m20s",
                                "exp_samples": [{"labels": "{}", "value": 1}]})
        (self.folder / "panels.yml").write_text(json.dumps({"tests": [
            {"interval": "1m", "input_series": series, "promql_expr_test": queries}]}))
        self.promtool("test", "rules", self.folder / "panels.yml")

    def test_docs_list_every_metric(self):
        names = re.findall(r"# TYPE (\w+)", self.text["lender"] + self.text["snowflaked"])
        self.assertEqual([name for name in names if f"`{name}`" not in PAGE], [])


tap.main()
