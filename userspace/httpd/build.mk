# SPDX-License-Identifier: MIT
HTTPD_PACKAGES := 'libmicrohttpd >= 0.9.72' 'jansson >= 2.8'
HTTPD_OBJS := $(call objects,$(wildcard userspace/httpd/*.c userspace/httpd/*/*.c))

ifeq ($(shell pkg-config --exists $(HTTPD_PACKAGES) 2>/dev/null && echo found),found)
HTTPD_CFLAGS := $(shell pkg-config --cflags $(HTTPD_PACKAGES))
HTTPD_LIBS := $(shell pkg-config --libs $(HTTPD_PACKAGES))

$(HTTPD_OBJS): OWN_CFLAGS += $(HTTPD_CFLAGS)
$(call objects,userspace/httpd/routes/assets.c): $(wildcard userspace/httpd/page/*) \
	userspace/httpd/openapi.yaml

$(B)/bin/snowflake-httpd: $(HTTPD_OBJS) $(COMMON_A) $(LIB_A)
	$(LINK) $(HTTPD_LIBS)

USERSPACE += $(B)/bin/snowflake-httpd
TIDY_FLAGS += $(HTTPD_CFLAGS)
else
.PHONY: no-httpd
no-httpd:
	@echo "Leaving out snowflake-httpd: it needs $(HTTPD_PACKAGES) ('make deps')." >&2

USERSPACE += no-httpd
endif
