# SPDX-License-Identifier: MIT
"""Debian's Prometheus programs, and the files under test."""
import subprocess
from pathlib import Path

import tap

RULES = tap.ROOT / "monitoring/snowflake.rules.yml"
PAGE = (tap.ROOT / "docs/monitoring.md").read_text()
BIN = Path(subprocess.check_output(
    [tap.ROOT / "scripts/unpack", "prometheus", "prometheus-node-exporter"],
    text=True).strip()) / "usr/bin"
