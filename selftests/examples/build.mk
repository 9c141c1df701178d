# SPDX-License-Identifier: MIT
EXAMPLE_FIXTURES := $(addprefix $(B)/selftests/examples/,enter-state Interrupted.class)

$(B)/selftests/examples/enter-state: $(call objects,selftests/examples/enter-state.c \
		selftests/library/common.c selftests/library/device.c selftests/support/guest.c) \
		$(LIB_A)
	$(LINK)

$(B)/selftests/examples/Interrupted.class: selftests/examples/Interrupted.java $(B)/examples/Ids.class
	$(call step,JAVAC)$(JAVAC) -cp $(B)/examples -d $(@D) $<

TEST_BUILD += $(EXAMPLES) $(EXAMPLE_FIXTURES)
TESTS += selftests/examples/languages.py@6.12
