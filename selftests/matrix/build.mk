# SPDX-License-Identifier: MIT
#
# The tests of "make test" again, on other kernels and from other builds.
MATRIX := test-oldest test-newest test-rt test-preempt test-32bit test-suspend test-arm64 \
	test-builtin
DEVICE_TESTS = $(MODULE_TESTS) $(DEVICE_FUZZER)
DEVICE_RUNS = $(foreach kernel,$(KERNELS),selftests/module/run@$(kernel) $(DEVICE_FUZZER)@$(kernel))
USERSPACE_TESTS = $(filter-out $(DEVICE_FUZZER)@% \
	$(foreach part,abi core model module packaging vm,selftests/$(part)/%),$(TESTS))
SUSPEND_TEST := $(B)/selftests/matrix/suspend

only = $(if $(ONLY),$(foreach test,$(1),$(if $(findstring $(ONLY),$(test)),$(test))),$(1))
each = failed=; for target in $(1); do echo "== $$target"; $(MAKE) $$target || \
	failed="$$failed $$target"; done; test -z "$$failed" || { echo "Failed:$$failed"; exit 1; }

# cross DEBIAN-ARCH,TRIPLET,MULTIARCH: a make for static programs of another architecture.
cross = uring=$$(scripts/unpack liburing-dev:$(1)) && $(MAKE) B=$(B)/$(1) CC=$(2)-gcc \
	CPPFLAGS="-isystem $$uring/usr/include" LDFLAGS="-static -L$$uring/usr/lib/$(3)"

.PHONY: test-matrix $(MATRIX) test-debug test-kasan test-kcsan test-sanitize test-asan test-tsan \
	run-device-tests run-across-suspend run-sanitized

test-matrix:
	@+$(call each,$(MATRIX))

test-debug:
	@+$(call each,test-kasan test-kcsan)

test-sanitize:
	@+$(call each,test-asan test-tsan)

$(MATRIX) test-kasan test-kcsan test-asan test-tsan: export TEST_TIMEOUT ?= 1800

test-oldest:
	@scripts/deps build vm test
	@$(MAKE) KERNELS=5.10 run-device-tests

test-newest:
	@scripts/deps build vm test
	@$(MAKE) KERNELS=newest run-device-tests

test-rt:
	@scripts/deps build vm test
	@$(MAKE) KERNELS="$(KERNELS:%=%-rt)" run-device-tests

test-preempt:
	@scripts/deps build vm test
	@VM_OPTIONS="$$VM_OPTIONS --append preempt=full" $(MAKE) run-device-tests

test-32bit:
	@scripts/deps build vm test i386
	@+$(call cross,i386,i686-linux-gnu,i386-linux-gnu) run-device-tests

test-arm64:
	@scripts/deps build vm test arm64
	@+$(call cross,arm64,aarch64-linux-gnu,aarch64-linux-gnu) KERNELS=6.12-arm64 run-device-tests

test-suspend:
	@scripts/deps build vm test
	@$(MAKE) B=$(B)/static LDFLAGS=-static KERNELS=6.12 run-across-suspend

test-builtin:
	@scripts/deps build vm test debug
	@selftests/vm/kernel builtin >/dev/null
	@selftests/run selftests/matrix/built-in

test-kasan test-kcsan: test-%:
	@scripts/deps build vm test debug
	@$(MAKE) KERNELS=$* run-device-tests

test-asan:
	@scripts/deps build vm test
	@$(MAKE) B=$(B)/asan SANITIZE=address,undefined run-sanitized

test-tsan:
	@scripts/deps build vm test
	@$(MAKE) B=$(B)/tsan SANITIZE=thread run-sanitized

.PHONY: lint-oldest lint-backports
LINTS += lint-oldest lint-backports

lint-oldest:
	@SNOWFLAKE_BUILD=$(B)/lint selftests/vm/module 5.10 KCFLAGS=-Werror >/dev/null

lint-backports:
	@selftests/matrix/backports

run-device-tests:
	@$(MAKE) $(SUBMAKE_JOBS) guest-modules $(DEVICE_TESTS)
	@selftests/run $(call only,$(DEVICE_RUNS))

run-across-suspend:
	@$(MAKE) $(SUBMAKE_JOBS) guest-modules $(DEVICE_TESTS) $(SUSPEND_TEST)
	@SUSPEND_BETWEEN="$(SUSPEND_TEST) $(call only,$(MODULE_TESTS))" \
		SUSPEND_DURING=$(DEVICE_FUZZER) selftests/run selftests/matrix/across-suspend

run-sanitized:
	@$(MAKE) $(SUBMAKE_JOBS) test-build
	@selftests/matrix/sanitized $(call only,$(USERSPACE_TESTS))

$(B)/obj/selftests/matrix/suspend.o: OWN_CFLAGS += -isystem $(KSELFTEST_INC) -Wno-missing-prototypes
$(B)/obj/selftests/matrix/suspend.o: $(KSELFTEST)
$(SUSPEND_TEST): $(call objects,selftests/matrix/suspend.c selftests/support/guest.c)
	$(LINK)
