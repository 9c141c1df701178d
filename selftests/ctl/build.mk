# SPDX-License-Identifier: MIT
CTL_C_TESTS := $(addprefix $(B)/selftests/ctl/,round_trips files advice common)

$(call objects,$(wildcard selftests/ctl/*.c)): OWN_CPPFLAGS += -isystem $(KSELFTEST_INC)
$(call objects,$(wildcard selftests/ctl/*.c)): | $(KSELFTEST)

$(CTL_C_TESTS) $(B)/selftests/ctl/sample_ids: $(B)/%: $(B)/obj/%.o $(COMMON_A) $(LIB_A)
	$(LINK)

$(B)/selftests/ctl/without-jansson: $(call objects,userspace/ctl/input/no_json.c) \
	$(filter-out %/json.o,$(CTL_OBJS)) $(COMMON_A) $(LIB_A)
	$(LINK)

TEST_BUILD += $(CTL_C_TESTS) $(B)/selftests/ctl/sample_ids $(B)/selftests/ctl/without-jansson
TESTS += selftests/ctl/device.py@default,1 $(CTL_C_TESTS) \
	$(patsubst %,selftests/ctl/%.py,decode audit commands metrics sources tables)

AUDIT_IDS ?= 10000000

.PHONY: bench-audit
bench-audit: $(B)/bin/snowflakectl $(B)/selftests/ctl/sample_ids
	@selftests/ctl/bench_audit.py $(AUDIT_IDS)

BENCHES += bench-audit

$(B)/selftests/fuzz/find: $(COMMON_A)
$(B)/selftests/fuzz/input: $(filter $(B)/obj/userspace/ctl/input/%,$(CTL_OBJS)) $(COMMON_A)
FUZZ_LIBS_find = $(COMMON_A) $(LIB_A)
FUZZ_LIBS_input = $(FUZZ_LIBS_find) $(CTL_LIBS)
