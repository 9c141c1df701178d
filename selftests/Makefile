# SPDX-License-Identifier: MIT
#
# The module's tests as kselftests:
#
#   make -C selftests [O=FOLDER] [all | run_tests | install [INSTALL_PATH=FOLDER] | clean]
#
# They load modules and set the clock, so they skip outside a test guest unless
# SNOWFLAKE_DISPOSABLE=1. They then load SNOWFLAKE_MODULE.
#
# lib.mk expects its tests in a folder beside it. O gets that layout: the
# kernel's files, and module/ as links. LINUX may name a kernel's source tree.
O ?= $(abspath ../build/kselftest)
INSTALL_PATH ?= $(O)/kselftest_install
export SNOWFLAKE_MODULE ?= $(abspath ../snowflake.ko)
LINUX ?= $(shell vm/kernel-tools)
SUBMAKE = $(MAKE) --no-print-directory -C $(O)/module OUTPUT=$(abspath $(O))/module

.PHONY: all run_tests install clean

all run_tests: $(O)/lib.mk
	@+$(SUBMAKE) $@

install: $(O)/lib.mk
	@+$(SUBMAKE) install INSTALL_PATH=$(abspath $(INSTALL_PATH))/module
	cp -r $(O)/kselftest $(O)/run_kselftest.sh $(INSTALL_PATH)
	@+$(SUBMAKE) -s emit_tests COLLECTION=module >$(INSTALL_PATH)/kselftest-list.txt

clean:
	$(RM) -r $(addprefix $(O)/,lib.mk run_kselftest.sh kselftest kselftest*.h kselftest_install module)

$(O)/lib.mk: module Makefile
	@$(RM) -r $(O)/module && mkdir -p $(O)/module
	@ln -s $(abspath $(wildcard module/*.[ch] support/guest.[ch]) ../uapi/snowflake.h \
		module/Makefile module/config module/settings) $(O)/module
	@cp -r $(addprefix $(LINUX)/tools/testing/selftests/,kselftest kselftest.h \
		kselftest_harness.h run_kselftest.sh lib.mk) $(O)
