#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""languages.py [LANGUAGE]... [PART]...: the packages where there is no module, on the host."""
import sys

import faults
import report
import speed
from programs import chosen

PARTS = {"loans": speed.loans, "others": speed.others, "minute": faults.minute,
         "failover": faults.failover}

if unknown := set(sys.argv[1:]) - {*PARTS, *chosen([])}:
    sys.exit(f"{unknown.pop()} is none of {', '.join([*chosen([]), *PARTS])}")
for part in [name for name in PARTS if name in sys.argv] or PARTS:
    PARTS[part](chosen(sys.argv))
sys.exit(bool(report.missed))
