# SPDX-License-Identifier: GPL-2.0
# Run this through ../Makefile, which puts the kernel's lib.mk beside this folder.
CFLAGS += -O2 -g -Wall -pthread -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64 -I. -isystem ..
TEST_GEN_PROGS := $(basename $(sort $(wildcard test_*.c)))
LOCAL_HDRS := guest.h harness.h snowflake.h util.h
EXTRA_CLEAN = $(OUTPUT)/util.o $(OUTPUT)/guest.o

include ../lib.mk

$(OUTPUT)/%.o: %.c $(LOCAL_HDRS)
	$(call msg,CC,,$@)
	$(Q)$(COMPILE.c) $< -o $@

$(TEST_GEN_PROGS): $(OUTPUT)/util.o $(OUTPUT)/guest.o
$(OUTPUT)/test_uring: LDLIBS += -luring
