# SPDX-License-Identifier: MIT
TEST_BUILD += $(EXAMPLES)
TESTS += selftests/examples/languages.py@default,1
