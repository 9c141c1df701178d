# SPDX-License-Identifier: MIT
POSTGRESQL_TESTS := $(B)/selftests/postgresql
POSTGRESQL_FIXTURES := $(POSTGRESQL_TESTS)/cluster.tar $(POSTGRESQL_TESTS)/extension.tar

$(POSTGRESQL_TESTS)/cluster.tar: selftests/postgresql/make-cluster
	$(call step,INITDB)$< $@

$(POSTGRESQL_TESTS)/extension.tar: $(POSTGRESQL_SO)
	$(call step,TAR)$(POSTGRESQL_MAKE) DESTDIR=$(abspath $@.tree) install && \
		tar -C $@.tree -cf $@ . && rm -r $@.tree

.PHONY: bench-postgresql
bench-postgresql: $(POSTGRESQL_FIXTURES)
	@PYTHONPATH=$(CURDIR)/selftests/support $(BENCH_RUN) selftests/postgresql/bench.py

BENCHES += bench-postgresql

# The server cannot load a sanitized library.
ifeq ($(SANITIZE),)
TEST_BUILD += $(POSTGRESQL_FIXTURES)
TESTS += $(addprefix selftests/postgresql/,conversion.py dumps.py extension.py newest.py old_rows.py)
TESTS += selftests/postgresql/module.py@default,1
endif
