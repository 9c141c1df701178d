# SPDX-License-Identifier: MIT
# What the programs share. It is private: nothing installs it, and it may change freely.
$(COMMON_A): $(call objects,$(wildcard userspace/common/*.c userspace/common/*/*.c))
	$(call step,AR)rm -f $@ && $(AR) rcs $@ $^

# The commit is in this one object, whose source is rewritten only when it changes.
$(COMMON_A): $(B)/obj/version.o

$(B)/obj/version.o: $(B)/obj/version.c
	$(call step,CC)$(CC) $(OWN_CFLAGS) $(CFLAGS) -c -o $@ $<

.PHONY: check-version
$(B)/obj/version.c: check-version
	@mkdir -p $(@D) && text="const char build_version[] = \"$$(scripts/version)\";" && \
		{ grep -qsxF "$$text" $@ || echo "$$text" >$@; }
