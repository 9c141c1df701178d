# SPDX-License-Identifier: MIT
BENCH_KERNEL ?= 6.1
BENCH_OBJS := $(call objects,selftests/bench/bench.c selftests/bench/calls.c selftests/support/guest.c)
BENCH_RUN = selftests/vm/run --kernel $(BENCH_KERNEL) --icount --timeout 900 --

$(B)/selftests/bench/device: $(call objects,selftests/bench/device.c) $(BENCH_OBJS)
	$(LINK)

.PHONY: bench-device
bench-device: $(B)/selftests/bench/device
	@$(BENCH_RUN) $<

BENCHES += bench-device
TEST_BUILD += $(B)/selftests/bench/device

BENCH_LIBRARY := $(B)/selftests/bench/library

$(BENCH_LIBRARY)-static: $(call objects,selftests/bench/library.c) $(BENCH_OBJS) $(LIB_A)
	$(LINK) -luuid

$(BENCH_LIBRARY)-shared: $(call objects,selftests/bench/library.c) $(BENCH_OBJS) \
		$(B)/lib/libsnowflake.so
	$(LINK) -L$(B)/lib -Wl,-rpath,'$$ORIGIN/../../lib' -lsnowflake -luuid

.PHONY: bench-library
bench-library: $(BENCH_LIBRARY)-static $(BENCH_LIBRARY)-shared
	@$(BENCH_RUN) sh -c '$< static || status=1; $(word 2,$^) shared || status=1; \
		$(word 2,$^) shared shm && exit $$status'

BENCHES += bench-library
TEST_BUILD += $(BENCH_LIBRARY)-static $(BENCH_LIBRARY)-shared

$(B)/selftests/bench/shm: $(call objects,selftests/bench/shm.c selftests/bench/bench.c) \
		$(B)/lib/libsnowflake.so
	$(LINK) -L$(B)/lib -Wl,-rpath,'$$ORIGIN/../../lib' -lsnowflake

.PHONY: bench-shm
bench-shm: $(B)/selftests/bench/shm
	@$<

BENCHES += bench-shm
TEST_BUILD += $(B)/selftests/bench/shm

$(B)/selftests/bench/shares: $(call objects,selftests/bench/shares.c) $(BENCH_OBJS) $(LIB_A)
	$(LINK)

.PHONY: bench-shares
bench-shares: $(B)/selftests/bench/shares
	@$(BENCH_RUN) $<

BENCHES += bench-shares
TEST_BUILD += $(B)/selftests/bench/shares

NATIVE := $(B)/selftests/bench/native
NATIVE_OBJS := $(call objects,module/percpu.c module/generator.c selftests/bench/native/cpus.c)
NATIVE_HEADERS := $(patsubst %,$(NATIVE)/%.h,asm/local64 trace/define_trace \
	$(addprefix linux/,atomic cache irqflags ktime local_lock percpu printk spinlock tracepoint wait))

$(NATIVE_HEADERS):
	@mkdir -p $(@D) && touch $@

$(NATIVE_OBJS): $(NATIVE_HEADERS)
$(NATIVE_OBJS): OWN_CPPFLAGS += -I$(NATIVE) -include selftests/bench/native/kernel.h
$(NATIVE_OBJS): OWN_CFLAGS += -fno-strict-aliasing -Wno-unused-parameter -Wno-sign-compare

$(NATIVE)/cpus: $(NATIVE_OBJS) $(call objects,selftests/bench/bench.c) $(LIB_A)
	$(LINK)

.PHONY: bench-cpus
bench-cpus: $(NATIVE)/cpus
	@$<

BENCHES += bench-cpus
TEST_BUILD += $(NATIVE)/cpus
