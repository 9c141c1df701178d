# SPDX-License-Identifier: MIT
.PHONY: test-kubernetes
test-kubernetes: export TEST_TIMEOUT ?= 7200
test-kubernetes: image
	@scripts/deps vm test
	@$(MAKE) $(SUBMAKE_JOBS) $(B)/bin/snowflakectl $(B)/bin/snowflaked
	@selftests/run selftests/kubernetes/operate.py
