# SPDX-License-Identifier: MIT
CTL_PACKAGES := 'jansson >= 2.8'
CTL_LIBS := $(shell pkg-config --libs $(CTL_PACKAGES) 2>/dev/null)
CTL_OBJS := $(call objects,$(filter-out %/$(if $(CTL_LIBS),no_json.c,json.c), \
	$(wildcard userspace/ctl/*.c userspace/ctl/*/*.c)))

$(call objects,userspace/ctl/input/json.c): OWN_CFLAGS += $(shell pkg-config --cflags $(CTL_PACKAGES))

$(B)/bin/snowflakectl: $(CTL_OBJS) $(COMMON_A) $(LIB_A)
	$(if $(CTL_LIBS),,@echo "Leaving out snowflakectl's JSON input: it needs $(CTL_PACKAGES) ('make deps')." >&2)
	$(LINK) $(CTL_LIBS)

USERSPACE += $(B)/bin/snowflakectl
