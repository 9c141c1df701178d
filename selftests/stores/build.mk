# SPDX-License-Identifier: MIT
$(B)/selftests/stores/client: $(call objects,selftests/stores/client.c) $(STORE_OBJS) $(COMMON_A) $(LIB_A)
	$(LINK) $(STORE_LIBS)

$(B)/selftests/stores/client-file-only: $(call objects,selftests/stores/client.c) $(STORE_CORE_OBJS) \
		$(COMMON_A) $(LIB_A)
	$(LINK)

STORE_TEST_TOOLS := $(addprefix $(B)/selftests/stores/,fleet_reader)
$(STORE_TEST_TOOLS): $(B)/%: $(B)/obj/%.o $(COMMON_A) $(LIB_A)
	$(LINK)

TEST_BUILD += $(STORE_TEST_TOOLS)
TEST_BUILD += $(B)/selftests/stores/client $(B)/selftests/stores/client-file-only
TESTS += $(patsubst %,selftests/stores/%.py,etcd zookeeper postgresql pgbouncer file urls old_libraries)
TESTS += $(patsubst %,selftests/stores/%.py,fleet service upgrade migrate mishaps)

# The released snowflaked, for upgrade.py. Today's libsnowflake lets it run on shm:, with no guest.
RELEASED := ab70e1e
RELEASED_TREE := $(B)/selftests/stores/released
$(RELEASED_TREE).o:
	$(call step,CC)mkdir -p $(RELEASED_TREE) && \
		git archive $(RELEASED) uapi userspace/lib userspace/daemon | tar xC $(RELEASED_TREE) && \
		cd $(RELEASED_TREE) && $(CC) -r -o $(abspath $@) -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
		-D_TIME_BITS=64 -DSNOWFLAKE_VERSION=\"$(RELEASED)\" -Iuapi -Iuserspace/lib \
		$(STORE_CPPFLAGS) userspace/daemon/*.c userspace/daemon/*/*.c

$(B)/selftests/stores/snowflaked-released: $(RELEASED_TREE).o $(LIB_A)
	$(LINK) $(STORE_LIBS) -linih

TEST_BUILD += $(if $(shell git cat-file -t $(RELEASED) 2>/dev/null), \
	$(B)/selftests/stores/snowflaked-released)

FLEET_IDS ?= 50000000
FLEET_STORES ?= postgresql etcd zookeeper

.PHONY: test-fleet
test-fleet: deps
	@$(MAKE) $(SUBMAKE_JOBS) userspace $(STORE_TEST_TOOLS)
	@FLEET_IDS=$(FLEET_IDS) FLEET_STORES="$(FLEET_STORES)" PYTHONPATH=selftests/support \
		selftests/stores/fleet.py

include selftests/stores/soak.mk

.PHONY: bench-stores
bench-stores: $(B)/selftests/stores/client
	@PYTHONPATH=selftests/support selftests/stores/bench.py

BENCHES += bench-stores

.PHONY: bench-recovery
bench-recovery: $(B)/bin/snowflaked $(B)/bin/snowflakectl
	@PYTHONPATH=selftests/support selftests/stores/recovery.py $(FLEET_STORES)

$(B)/selftests/fuzz/record: $(call objects,$(wildcard userspace/daemon/record/*.c))
$(B)/selftests/fuzz/store_url: $(STORE_OBJS) $(COMMON_A)
FUZZ_LIBS_store_url = $(STORE_LIBS)
