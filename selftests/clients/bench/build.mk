# SPDX-License-Identifier: MIT
BENCH_GO_MOD := $(CLIENTS_OBJ)/bench.mod

# Debian 12's github.com/google/uuid is older than UUIDv7.
$(STAGE)/bench: $(addprefix selftests/clients/go/bench/,main.go go.mod peer/peer.go) \
		$(call client_files,go)
	$(call step,GO)mkdir -p $(CLIENTS_OBJ) && cp $(<D)/go.mod $(BENCH_GO_MOD) && \
		uuid=$$(scripts/unpack golang-github-google-uuid-dev/trixie) && cd $(<D) && \
		$(GO_OFFLINE) mod edit -replace snowflake-device=$(CURDIR)/$(CLIENTS_DIR)/go -replace \
			github.com/google/uuid=$$uuid/usr/share/gocode/src/github.com/google/uuid \
			$(BENCH_GO_MOD) && \
		$(GO_OFFLINE) build -modfile $(BENCH_GO_MOD) -o $(abspath $@) && touch $(abspath $@)

$(STAGE)/bench.py: selftests/clients/python/bench.py $(STAGE)/driver.py
	$(call step,STAGE)cp $< $@

$(STAGE)/bench.js: selftests/clients/node/bench.js $(STAGE)/driver.js
	$(call step,STAGE)cp $< $@

# ONLY names languages, or parts of languages.py. Just those languages are built.
bench_files.Python := bench.py
bench_files.Go := bench driver
bench_files.Node := bench.js
bench_files.Java := Bench.class Driver.class
BENCH_STAGED := $(addprefix $(STAGE)/,$(foreach language, \
	$(or $(filter Python Go Node Java,$(ONLY)),Python Go Node Java),$(bench_files.$(language))))
BENCH_PATH := PYTHONPATH=$(CURDIR)/selftests/support:$(CURDIR)/selftests/clients

.PHONY: bench-clients bench-languages
# A guest cannot fill the cache, so programs.py does that first.
bench-clients: $(BENCH_STAGED)
	@export $(BENCH_PATH) && selftests/clients/bench/programs.py $(ONLY) && \
		$(BENCH_RUN) env SNOWFLAKE_CACHE=$(SNOWFLAKE_CACHE) SNOWFLAKE_BUILD=$(SNOWFLAKE_BUILD) \
			selftests/clients/bench/module.py $(ONLY)

bench-languages: $(BENCH_STAGED) $(B)/bin/snowflakectl $(B)/bin/snowflake-httpd
	@scripts/deps test.clients
	@$(BENCH_PATH) selftests/clients/bench/languages.py $(ONLY)

BENCHES += bench-clients bench-languages
