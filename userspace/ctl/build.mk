# SPDX-License-Identifier: MIT
$(B)/bin/snowflakectl: $(call objects,$(wildcard userspace/ctl/*.c userspace/ctl/*/*.c)) $(COMMON_A) $(LIB_A)
	$(LINK)

USERSPACE += $(B)/bin/snowflakectl
