# SPDX-License-Identifier: MIT
SIM_OBJS := $(call objects,$(wildcard selftests/daemon/sim/*.c module/core/*.c)) $(LEASE_OBJS)
SIM_PROGRAMS := $(addprefix $(B)/selftests/daemon/,drills simulate test_lease)

$(B)/obj/selftests/daemon/%.o: OWN_CPPFLAGS += -Imodule

$(B)/obj/selftests/daemon/test_lease.o: $(KSELFTEST)
$(B)/obj/selftests/daemon/test_lease.o: OWN_CPPFLAGS += -isystem $(KSELFTEST_INC)
# The harness's macros trip these.
$(B)/obj/selftests/daemon/test_lease.o: OWN_CFLAGS += -Wno-missing-prototypes -Wno-sign-compare \
	-Wno-unused-parameter

$(SIM_PROGRAMS): $(B)/%: $(B)/obj/%.o $(SIM_OBJS) $(COMMON_A) $(LIB_A)
	$(LINK)

$(B)/selftests/daemon/snowflaked-file-only: $(DAEMON_OBJS) $(STORE_CORE_OBJS) $(COMMON_A) $(LIB_A)
	$(LINK)

$(B)/selftests/fuzz/config: $(call objects,userspace/daemon/config.c) $(COMMON_A)

TEST_BUILD += $(SIM_PROGRAMS) $(B)/selftests/daemon/snowflaked-file-only
TESTS += $(SIM_PROGRAMS)
TESTS += selftests/daemon/guest.py@default,2
TESTS += $(patsubst %,selftests/daemon/%.py,machines pool commands changes unprivileged)

.PHONY: bench-daemon
bench-daemon: $(B)/bin/snowflaked
	@$(BENCH_RUN) selftests/daemon/idle.py

BENCHES += bench-daemon
