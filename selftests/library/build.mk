# SPDX-License-Identifier: MIT
LIBRARY_TESTS := $(addprefix $(B)/selftests/library/,uid shm crashes lending conformance opening cached dlclose)
LIBRARY_TEST_OBJS := $(call objects,$(wildcard selftests/library/*.c))

$(LIBRARY_TEST_OBJS): $(KSELFTEST)
$(LIBRARY_TEST_OBJS): OWN_CPPFLAGS += -isystem $(KSELFTEST_INC) -DBUILD=\"$(B)\"
# The harness's macros trip these.
$(LIBRARY_TEST_OBJS): OWN_CFLAGS += -Wno-missing-prototypes -Wno-sign-compare -Wno-unused-parameter

$(B)/selftests/library/uid: WRAPPED := clock_gettime getrandom
$(B)/selftests/library/crashes: WRAPPED := clock_gettime
$(B)/selftests/library/cached: WRAPPED := snowflake_find_clock read madvise munmap

$(filter-out %/uid %/shm %/crashes %/lending,$(LIBRARY_TESTS)): \
		$(call objects,selftests/library/device.c selftests/support/guest.c)

$(filter %/crashes %/lending,$(LIBRARY_TESTS)): $(call objects,selftests/library/tracing.c)

$(LIBRARY_TESTS): $(B)/%: $(B)/obj/%.o $(call objects,selftests/library/common.c) $(LIB_A)
	$(LINK) $(LIB_A) $(WRAPPED:%=-Wl,--wrap=%)

$(B)/selftests/library/plugin.so: $(LIB_A)
	$(LINK) -shared -Wl,--undefined=snowflake_open

# With the shared library, so that LD_LIBRARY_PATH can give it a released one.
$(B)/selftests/library/driver: $(B)/obj/selftests/library/driver.o $(B)/lib/libsnowflake.so
	$(LINK) -L$(B)/lib -lsnowflake

TEST_BUILD += $(LIBRARY_TESTS) $(addprefix $(B)/selftests/library/,plugin.so driver)
TESTS += $(addprefix $(B)/selftests/library/,uid shm crashes lending)
TESTS += $(addprefix selftests/library/,linking.py programs.py places.py releases.py upheaval.py)
TESTS += selftests/library/with-module@default
