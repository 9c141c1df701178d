# SPDX-License-Identifier: MIT
FROM_MANUAL := $(B)/selftests/examples/manual

# The code block of that language.
$(addprefix $(FROM_MANUAL)/id.,python js go java): $(FROM_MANUAL)/id.%: docs/languages.md
	$(call step,SED)sed -n '/^```$*$$/,/^```$$/{/^```/!p}' $< >$@

$(FROM_MANUAL)/id-go: $(FROM_MANUAL)/id.go
	$(call step,GO)$(GO_OFFLINE) build -o $@ $<

$(FROM_MANUAL)/Id.class: $(FROM_MANUAL)/id.java
	$(call step,JAVAC)$(JAVAC) $<

TEST_BUILD += $(EXAMPLES) $(addprefix $(FROM_MANUAL)/,id.python id.js id-go Id.class)
TESTS += selftests/examples/languages.py@default,1
