# SPDX-License-Identifier: MIT
#
# The core's tests run on the host, always under sanitizers, so they compile a copy of their own.
CORE_TESTS := $(patsubst %.c,$(B)/%,$(wildcard selftests/core/test_*.c))

$(CORE_TESTS): $(B)/%: %.c $(wildcard selftests/core/*.h module/core/*.[ch]) uapi/snowflake.h \
		$(KSELFTEST)
	$(call step,CC)$(CC) $(OWN_CPPFLAGS) -isystem $(KSELFTEST_INC) $(OWN_CFLAGS) $(CFLAGS) \
		$(if $(SANITIZE),,-fsanitize=address,undefined -fno-sanitize-recover=all) \
		-Wno-missing-prototypes -Wno-sign-compare -Wno-unused-parameter -o $@ $(filter %.c,$^)

TEST_BUILD += $(CORE_TESTS)
TESTS += $(CORE_TESTS)
