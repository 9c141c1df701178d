# SPDX-License-Identifier: MIT
LIB_OBJS := $(call objects,$(wildcard userspace/lib/*.c userspace/lib/*/*.c userspace/base/*.c \
	module/core/*.c))
LIB_MAP := userspace/lib/libsnowflake.map

$(LIB_OBJS): OWN_CFLAGS += -fPIC -fvisibility=hidden -fno-semantic-interposition -fno-plt

$(LIB_A): $(LIB_OBJS)
	$(call step,AR)rm -f $@ && $(AR) rcs $@ $^

# nodelete: threads run its destructor as they exit, which may be after dlclose().
$(B)/lib/libsnowflake.so.1: $(LIB_OBJS) $(LIB_MAP)
	$(LINK) -shared -Wl,-soname,$(@F),--version-script,$(LIB_MAP),-z,defs,-z,nodelete

$(B)/lib/libsnowflake.so: $(B)/lib/libsnowflake.so.1
	$(call step,LN)ln -sf $(<F) $@

USERSPACE += $(LIB_A) $(B)/lib/libsnowflake.so
