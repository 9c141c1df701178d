# SPDX-License-Identifier: MIT
TESTS += selftests/packaging/install.py selftests/packaging/manuals.py

.PHONY: test-install
test-install: export TEST_TIMEOUT ?= 3600
test-install: deb
	@scripts/deps vm install
	@selftests/packaging/hosts/image >/dev/null
	@selftests/run selftests/packaging/hosts/debs.py

# The committed tree, on each release as debootstrap leaves it.
SUITES ?= bookworm trixie
GOALS ?= demo test
.PHONY: test-debian
test-debian:
	@scripts/deps install
	@mkdir -p $(B) && git bundle create -q $(B)/checkout.bundle HEAD
	@status=0; for suite in $(SUITES); do echo "== $$suite"; \
		selftests/packaging/inside $$suite /source/selftests/packaging/newcomer $(GOALS) || \
		status=1; done; exit $$status
