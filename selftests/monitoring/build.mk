# SPDX-License-Identifier: MIT
TESTS += selftests/monitoring/monitoring.py selftests/monitoring/scraped.py
