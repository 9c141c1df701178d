# SPDX-License-Identifier: MIT
SOAK_TOOLS := $(addprefix $(B)/selftests/stores/,soak_ledger soak_reader)
$(SOAK_TOOLS): $(B)/%: $(B)/obj/%.o $(COMMON_A) $(LIB_A)
	$(LINK)

# With no sanitizer, since the programs that load it have none.
$(STAGE)/soak_clock.so: selftests/stores/soak_clock.c
	$(call step,CC)$(CC) -D_GNU_SOURCE -O2 -Wall -shared -fPIC -o $@ $< -ldl

# From 1.23 on, Go needs the flag to let a program name the runtime's variables.
$(STAGE)/borrower: selftests/clients/go/borrower/main.go $(call client_files,go)
	$(call step,GO)cd $(<D) && $(GO_OFFLINE) build -o $(abspath $@) \
		$$($(GO) tool link -help 2>&1 | grep -q checklinkname && echo -ldflags=-checklinkname=0) && \
		touch $(abspath $@)

$(STAGE)/borrower.py: selftests/clients/python/borrower.py $(STAGE)/driver.py
	$(call step,STAGE)cp $< $@

$(STAGE)/borrower.js: selftests/clients/node/borrower.js $(STAGE)/driver.js
	$(call step,STAGE)cp $< $@

SOAK_BUILD := $(SOAK_TOOLS) $(addprefix $(STAGE)/,soak_clock.so borrower borrower.py borrower.js \
	Borrower.class)

TEST_BUILD += $(SOAK_BUILD)
TESTS += selftests/stores/soak.py

SOAK_IDS ?= $(if $(SOAK_SECONDS),0,10000000000)

.PHONY: soak
soak:
	@scripts/deps build test clients
	@$(MAKE) $(SUBMAKE_JOBS) userspace $(SOAK_BUILD)
	@SOAK_IDS=$(SOAK_IDS) SOAK_SECONDS=$(or $(SOAK_SECONDS),0) PYTHONPATH=selftests/support \
		selftests/stores/soak.py no_id_repeats
