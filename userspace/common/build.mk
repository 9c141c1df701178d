# SPDX-License-Identifier: MIT
# What the programs share. It is private: nothing installs it, and it may change freely.
$(COMMON_A): $(call objects,$(wildcard userspace/common/*.c userspace/common/*/*.c))
	$(call step,AR)rm -f $@ && $(AR) rcs $@ $^
