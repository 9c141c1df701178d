# SPDX-License-Identifier: MIT
RUSTC ?= rustc
EXAMPLES := $(addprefix $(B)/examples/,ids-c ids-rust)

.PHONY: examples
examples: $(EXAMPLES)

$(B)/examples/ids-c: $(call objects,userspace/examples/ids.c) $(LIB_A)
	$(LINK)

$(B)/examples/ids-rust: userspace/examples/ids.rs
	$(call step,RUSTC)MAKEFLAGS= $(RUSTC) --edition 2021 -C strip=debuginfo \
		$(if $(WERROR),-D warnings) -o $@ $<
