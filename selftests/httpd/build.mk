# SPDX-License-Identifier: MIT
TESTS += selftests/httpd/page.py selftests/httpd/device.py@default,1 selftests/httpd/cloned.py
TESTS += selftests/httpd/routes.py selftests/httpd/access.py selftests/httpd/sockets.py
TESTS += selftests/httpd/sources.py selftests/httpd/loans.py selftests/httpd/leases.py

# A minute counted in instructions would take the emulator many, and the soak measures no speed.
.PHONY: bench-httpd
bench-httpd: $(B)/bin/snowflake-httpd $(B)/bin/snowflakectl
	@$(BENCH_RUN) selftests/httpd/bench.py rates
	@selftests/vm/run --kernel $(BENCH_KERNEL) -- selftests/httpd/bench.py soak

.PHONY: bench-lending
bench-lending: $(B)/bin/snowflake-httpd $(B)/bin/snowflakectl $(STAGE)/borrower
	@PYTHONPATH=selftests/support selftests/httpd/bench.py loans

BENCHES += bench-httpd bench-lending

$(B)/selftests/fuzz/params: $(call objects,userspace/httpd/routes/params.c)
$(B)/selftests/fuzz/tokens: $(call objects,userspace/httpd/server/tokens.c)
FUZZ_LIBS_params = $(shell pkg-config --libs jansson)
