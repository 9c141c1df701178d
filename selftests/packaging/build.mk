# SPDX-License-Identifier: MIT
TESTS += $(patsubst %,selftests/packaging/%.py,install manuals versions device_key)

# ONLY=word runs the parts that have it in their name.
INSTALL_PARTS := $(addprefix selftests/packaging/hosts/,debs.py containers.py rpms.py source.py \
	runbook.py no_module.py upgrade.py releases.py checkers.py)

.PHONY: test-install
test-install: export TEST_TIMEOUT ?= 3600
test-install: deb rpm
	@scripts/deps vm debootstrap install
	@selftests/run $(call only,$(INSTALL_PARTS))

# The committed tree, on each release as debootstrap leaves it.
SUITES ?= bookworm trixie
GOALS ?= demo test
.PHONY: test-debian
test-debian:
	@scripts/deps debootstrap
	@mkdir -p $(B) && git bundle create -q $(B)/checkout.bundle HEAD
	@status=0; for suite in $(SUITES); do echo "== $$suite"; \
		selftests/packaging/inside $$suite /source/selftests/packaging/newcomer $(GOALS) || \
		status=1; done; exit $$status
