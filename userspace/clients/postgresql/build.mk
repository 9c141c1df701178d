# SPDX-License-Identifier: MIT
# Builds the extension from this checkout, with libsnowflake linked in.
PG_CONFIG ?= pg_config
POSTGRESQL_DIR := userspace/clients/postgresql
POSTGRESQL_OUT := $(B)/clients/postgresql
POSTGRESQL_SO := $(POSTGRESQL_OUT)/snowflake_id.so

# PGXS has its own idea of flags, and of what our variables mean.
POSTGRESQL_MAKE = env -u MAKEFLAGS -u CFLAGS $(MAKE) -s -C $(POSTGRESQL_OUT) \
	-f $(CURDIR)/$(POSTGRESQL_DIR)/Makefile PG_CONFIG=$(PG_CONFIG) \
	VPATH=$(CURDIR)/$(POSTGRESQL_DIR) \
	SNOWFLAKE_CFLAGS='-I$(CURDIR)/uapi -I$(CURDIR)/userspace/lib $(if $(WERROR),-Werror)' \
	SNOWFLAKE_LIBS='$(abspath $(LIB_A)) -Wl,--exclude-libs,ALL'

# What was built for one server does not load in another.
.PHONY: ask-pg-config
$(POSTGRESQL_OUT)/server: ask-pg-config
	@mkdir -p $(@D) && server=$$($(PG_CONFIG) --version --pkglibdir) && \
		{ [ "$$server" = "$$(cat $@ 2>/dev/null)" ] || echo "$$server" >$@; }

$(POSTGRESQL_SO): $(wildcard $(POSTGRESQL_DIR)/*) $(LIB_A) $(POSTGRESQL_OUT)/server
	$(call step,PGXS)rm -f $(@D)/*.o && $(POSTGRESQL_MAKE)

.PHONY: postgresql install-postgresql
postgresql: $(POSTGRESQL_SO)

install-postgresql: $(POSTGRESQL_SO)
	@$(POSTGRESQL_MAKE) DESTDIR=$(if $(DESTDIR),$(abspath $(DESTDIR))) install

TIDY_FLAGS += $(addprefix -isystem ,$(shell $(PG_CONFIG) --includedir-server 2>/dev/null))
