# SPDX-License-Identifier: MIT
"""Debian's Prometheus programs, and the files under test."""
import json
import platform
import subprocess
from pathlib import Path

import tap

RULES = tap.ROOT / "monitoring/snowflake.rules.yml"
DASHBOARD = json.loads((tap.ROOT / "monitoring/snowflake.dashboard.json").read_text())
PAGE = (tap.ROOT / "docs/monitoring.md").read_text()
PACKAGES = ["prometheus", "prometheus-node-exporter"]
# After Debian 12, promtool is a package of its own.
if platform.freedesktop_os_release().get("VERSION_CODENAME") != "bookworm":
    PACKAGES.append("promtool")
BIN = Path(subprocess.check_output(
    [tap.ROOT / "scripts/unpack", *PACKAGES], text=True).strip()) / "usr/bin"
