# SPDX-License-Identifier: MIT
# Django, its REST framework and SQLAlchemy on the Python package. They use the extension's server.
FRAMEWORKS_NEED := $(CLIENT_WHEEL) $(B)/bin/snowflakectl \
	$(addprefix $(B)/selftests/postgresql/,cluster.tar extension.tar)

TESTS += selftests/frameworks/recipes.py
ifeq ($(SANITIZE),)
TESTS += selftests/frameworks/releases.py
endif

.PHONY: test-frameworks bench-backfill
test-frameworks: $(FRAMEWORKS_NEED)
	@ALL_RELEASES=1 selftests/run selftests/frameworks/releases.py

bench-backfill: $(FRAMEWORKS_NEED)
	@PYTHONPATH=$(CURDIR)/selftests/support selftests/frameworks/bench.py

BENCHES += bench-backfill
