# SPDX-License-Identifier: MIT
$(B)/selftests/stores/client: $(call objects,selftests/stores/client.c) $(STORE_OBJS) $(COMMON_A) $(LIB_A)
	$(LINK) $(STORE_LIBS)

$(B)/selftests/stores/client-file-only: $(call objects,selftests/stores/client.c) $(STORE_CORE_OBJS) \
		$(COMMON_A) $(LIB_A)
	$(LINK)

TEST_BUILD += $(B)/selftests/stores/client $(B)/selftests/stores/client-file-only
TESTS += $(patsubst %,selftests/stores/%.py,etcd zookeeper postgresql pgbouncer file urls old_libraries)
TESTS += selftests/stores/fleet.py

FLEET_IDS ?= 50000000
FLEET_STORES ?= postgresql etcd zookeeper

.PHONY: test-fleet
test-fleet: deps
	@$(MAKE) $(SUBMAKE_JOBS) userspace
	@FLEET_IDS=$(FLEET_IDS) FLEET_STORES="$(FLEET_STORES)" PYTHONPATH=selftests/support \
		selftests/stores/fleet.py

.PHONY: bench-stores
bench-stores: $(B)/selftests/stores/client
	@PYTHONPATH=selftests/support selftests/stores/bench.py

BENCHES += bench-stores

$(B)/selftests/fuzz/record: $(call objects,userspace/daemon/record/codec.c)
$(B)/selftests/fuzz/store_url: $(STORE_OBJS) $(COMMON_A)
FUZZ_LIBS_store_url = $(STORE_LIBS)
