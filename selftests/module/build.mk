# SPDX-License-Identifier: MIT
MODULE_TESTS := $(patsubst %.c,$(B)/%,$(wildcard selftests/module/test_*.c))
MODULE_TEST_OBJS := $(call objects,$(wildcard selftests/module/*.c))
MODULE_UTIL := $(call objects,selftests/module/util.c selftests/support/guest.c)
CLONE_TEST := $(B)/selftests/module/cloned

$(MODULE_TEST_OBJS): $(KSELFTEST)
$(MODULE_TEST_OBJS): OWN_CFLAGS += -isystem $(KSELFTEST_INC) \
	-Wno-missing-prototypes -Wno-sign-compare -Wno-unused-parameter

$(MODULE_TESTS) $(CLONE_TEST): $(B)/%: $(B)/obj/%.o $(MODULE_UTIL)
	$(LINK) $(if $(findstring uring,$(@F)),-luring)

.PHONY: kselftest-install
kselftest-install: $(KSELFTEST)
	@$(MAKE) -s -C selftests O=$(SNOWFLAKE_BUILD)/kselftest install

TEST_BUILD += $(MODULE_TESTS) $(CLONE_TEST) kselftest-install
TESTS += $(KERNELS:%=selftests/module/run@%) selftests/module/clone.py \
	selftests/module/kselftest@default,1
