# SPDX-License-Identifier: MIT
$(KSELFTEST):
	@selftests/vm/kernel-tools >/dev/null

.PHONY: guest demo shell guest-modules
guest:
	@scripts/deps build vm && selftests/vm/kernel default >/dev/null || { printf '%s\n' "" \
		"No guest can be had here: it takes QEMU, and a kernel from Debian's or Ubuntu's apt." \
		"Ids for development need neither. Run 'make userspace', and then:" \
		"  SNOWFLAKE_DEVICE=local $(B)/bin/snowflakectl next" >&2; exit 1; }

demo: guest
	@$(MAKE) $(SUBMAKE_JOBS) $(B)/bin/snowflakectl
	@selftests/vm/run -- selftests/vm/demo

shell: guest
	@$(MAKE) $(SUBMAKE_JOBS) userspace
	@selftests/vm/run --cpus 2 --interactive -- selftests/vm/demo --shell

# A guest would do this itself, but then a slow download would count as a hung test.
guest-modules: guest
	@for kernel in $(KERNELS); do selftests/vm/module $$kernel >/dev/null || exit; done

TEST_BUILD += guest-modules
TESTS += selftests/vm/test_harness.py selftests/vm/test_kernel.py
