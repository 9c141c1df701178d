# SPDX-License-Identifier: MIT
# The stores set STORE_OBJS and STORE_LIBS.
include userspace/daemon/store/build.mk

LEASE_OBJS := $(call objects,userspace/daemon/record/record.c $(wildcard userspace/daemon/lease/*.c))
DAEMON_OBJS := $(sort $(LEASE_OBJS) $(call objects,$(wildcard userspace/daemon/*.c)))

$(B)/bin/snowflaked: $(DAEMON_OBJS) $(STORE_OBJS) $(COMMON_A) $(LIB_A)
	$(LINK) $(STORE_LIBS) -linih

USERSPACE += $(B)/bin/snowflaked
