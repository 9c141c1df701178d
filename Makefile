# SPDX-License-Identifier: MIT
#
# Each part has a build.mk that adds to these lists:
#   USERSPACE    what "make userspace" builds
#   TEST_BUILD   what the tests need built
#   TESTS        programs that print TAP; PROGRAM@KERNEL[,CPUS] runs in a guest
#   BENCHES      targets that "make bench" runs, one after another
#   LINTS        targets that "make lint" runs, besides its checks of single files
#   TIDY_FLAGS   what clang-tidy needs to compile the part

VERSION := $(file <VERSION)
KDIR ?= /lib/modules/$(shell uname -r)/build
B ?= build
SNOWFLAKE_CACHE ?= $(CURDIR)/build/cache
export SNOWFLAKE_CACHE
export SNOWFLAKE_BUILD := $(abspath $(B))
export PYTHONDONTWRITEBYTECODE := 1

# The kernels of "make test": the distribution's own, and on Debian 12 its backport too.
KERNELS ?= default $(if $(shell grep -sx VERSION_CODENAME=bookworm /etc/os-release),6.12)

CFLAGS ?= -O2 -g
OWN_CPPFLAGS := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64 \
	-DSNOWFLAKE_VERSION=\"$(VERSION)\" -Iuapi -Iuserspace/lib -Iuserspace -Imodule
OWN_CFLAGS := -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes \
	$(if $(WERROR),-Werror) \
	$(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)

MAKEFLAGS += --no-print-directory
SUBMAKE_JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

step = $(if $(V),,@printf '  %-7s %s\n' $(1) $@; )mkdir -p $(@D) && $(empty)
objects = $(patsubst %.c,$(B)/obj/%.o,$(1))
LINK = $(call step,LD)$(CC) $(OWN_CFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o %.a,$^)
LIB_A := $(B)/lib/libsnowflake.a
COMMON_A := $(B)/obj/userspace/common.a

# The kernel's test harness: a folder for -isystem, and the prerequisite that fetches it.
KSELFTEST_INC := $(SNOWFLAKE_CACHE)/kernel-tools
KSELFTEST := $(KSELFTEST_INC)/kselftest_harness.h

.PHONY: all module userspace deps test test-build run-tests bench lint format load clean distclean
.DELETE_ON_ERROR:
.SECONDARY:

all: module userspace

include userspace/lib/build.mk
include $(filter-out userspace/lib/%,$(sort $(wildcard userspace/*/build.mk)))
include $(sort $(wildcard selftests/*/build.mk packaging/build.mk))

module:
	@test -f $(KDIR)/Makefile || { echo "No kernel headers in $(KDIR): install" \
		"linux-headers-$$(uname -r), set KDIR, or run 'make userspace'." >&2; exit 1; }
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

userspace: $(USERSPACE)

$(B)/obj/%.o: %.c VERSION
	$(call step,CC)$(CC) $(OWN_CPPFLAGS) $(CPPFLAGS) $(OWN_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

-include $(shell find $(B)/obj -name '*.d' 2>/dev/null)

deps:
	@scripts/deps build vm test lint

# A second make, because the first looked for libraries before they were installed.
test: deps
	@$(MAKE) $(SUBMAKE_JOBS) test-build
	@$(MAKE) run-tests

test-build: $(USERSPACE) $(TEST_BUILD)

# ONLY=word runs the tests whose path contains it.
run-tests:
	@selftests/run $(if $(ONLY),$(foreach t,$(TESTS),$(if $(findstring $(ONLY),$(t)),$(t))),$(TESTS))

bench: deps
	@$(MAKE) $(SUBMAKE_JOBS) userspace
	@status=0; for bench in $(BENCHES); do $(MAKE) $$bench || status=1; done; exit $$status

lint: deps
	@scripts/lint

print-%:
	@echo $($*)

format:
	git ls-files -z --cached --others --exclude-standard '*.[ch]' | xargs -0 clang-format -i

# The only target that touches the kernel of the machine it runs on.
load:
	@test -n "$(DC)" -a -n "$(WORKER)" || \
		{ echo "Name a slot that no other host uses: make load DC=1 WORKER=4" >&2; exit 1; }
	@$(MAKE) all
	insmod ./snowflake.ko dc=$(DC) worker=$(WORKER)
	@$(B)/bin/snowflakectl status

# Kbuild's own clean would walk into the cached kernels.
clean:
	rm -rf $(filter-out build/cache,$(wildcard build/*))
	rm -f snowflake.ko snowflake.mod* Module.symvers modules.order
	rm -f *.o .*.o .*.cmd
	find module \( -name '*.o' -o -name '.*.cmd' \) -delete

distclean: clean
	rm -rf build
