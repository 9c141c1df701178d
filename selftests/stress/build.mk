# SPDX-License-Identifier: MIT
DEVICE_FUZZER := $(B)/selftests/stress/fuzz

$(DEVICE_FUZZER): $(call objects,$(wildcard selftests/stress/*.c) selftests/support/guest.c)
	$(LINK)

.PHONY: fuzz-device
fuzz-device: SEED ?= $(shell date +%s)
fuzz-device: ROUNDS ?= 200
fuzz-device: KERNEL ?= default
fuzz-device:
	@scripts/deps build vm
	@$(MAKE) $(SUBMAKE_JOBS) $(DEVICE_FUZZER)
	@selftests/vm/run --kernel $(KERNEL) --cpus 4 --timeout $$((120 + 30 * $(ROUNDS))) -- \
		$(DEVICE_FUZZER) $(SEED) $(ROUNDS)

TEST_BUILD += $(DEVICE_FUZZER)
TESTS += $(DEVICE_FUZZER)@default
