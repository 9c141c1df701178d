# SPDX-License-Identifier: MIT
# The stores set STORE_OBJS and STORE_LIBS.
include userspace/daemon/store/build.mk

daemon_objects = $(call objects,$(wildcard $(addprefix userspace/daemon/,$(1))))
LEASE_OBJS := $(call daemon_objects,record/record.c lease/*.c)
DAEMON_OBJS := $(LEASE_OBJS) $(call daemon_objects,*.c commands/*.c config/*.c service/*.c)

$(B)/bin/snowflaked: $(DAEMON_OBJS) $(STORE_OBJS) $(COMMON_A) $(LIB_A)
	$(LINK) $(STORE_LIBS)

USERSPACE += $(B)/bin/snowflaked
