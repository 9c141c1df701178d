# SPDX-License-Identifier: MIT
#
# STORES names the shared stores to build: by default, each whose libraries are
# installed and new enough. The file store needs none, and is always built.
PKG_CONFIG ?= pkg-config
store_needs_postgresql := libpq >= 10
store_needs_etcd := libcurl >= 7.60, jansson >= 2.11
store_needs_zookeeper := libzookeeper_mt >= 3.7
store_found = $(shell $(PKG_CONFIG) --exists '$(store_needs_$(1))' 2>/dev/null && echo $(1))
# It has no pkg-config file, so this looks for the newest function that we call.
stores_found := $(call store_found,postgresql) $(call store_found,etcd) \
	$(shell $(CC) $(CPPFLAGS) -E -include zookeeper/zookeeper.h -xc /dev/null 2>/dev/null | \
		grep -q zoo_set_servers_resolution_delay && echo zookeeper)
ifeq ($(origin STORES),undefined)
STORES := $(stores_found)
endif
ifneq ($(filter-out file postgresql etcd zookeeper,$(STORES)),)
$(error STORES takes file, postgresql, etcd and zookeeper, not $(STORES))
endif

store_packages := $(strip $(if $(filter postgresql,$(STORES)),libpq) \
	$(if $(filter etcd,$(STORES)),libcurl jansson))
store_flags = $(if $(store_packages),$(shell $(PKG_CONFIG) $(1) $(store_packages)))
STORE_CPPFLAGS := $(patsubst -I%,-isystem%,$(call store_flags,--cflags))
STORE_LIBS := $(call store_flags,--libs) $(if $(filter etcd,$(STORES)),-lresolv) \
	$(if $(filter zookeeper,$(STORES)),-lzookeeper_mt)

STORE_CORE_OBJS := $(call objects,$(addprefix userspace/daemon/store/, \
	call.c file.c runner.c store.c url.c) $(wildcard userspace/daemon/record/*.c))
STORE_OBJS := $(STORE_CORE_OBJS) \
	$(call objects,$(wildcard $(patsubst %,userspace/daemon/store/%*.c,$(filter-out file,$(STORES)))))

$(STORE_OBJS): OWN_CPPFLAGS += $(STORE_CPPFLAGS)
TIDY_FLAGS += $(STORE_CPPFLAGS)

# Links again when the choice changes.
store_stamp := $(B)/obj/userspace/daemon/store/choice-$(shell echo $(STORES) | tr ' ' -)
$(call objects,userspace/daemon/store/store.c): $(store_stamp)
$(STORE_OBJS): | $(store_stamp)
$(store_stamp):
	@$(foreach s,$(filter-out file $(stores_found),$(STORES)), \
		echo "The $(s) store needs $(store_needs_$(s)): see docs/stores.md" >&2; exit 1;) :
	@mkdir -p $(@D) && rm -f $(@D)/choice-* && touch $@
	@$(foreach s,$(filter-out $(STORES),postgresql etcd zookeeper), \
		echo "  snowflaked is built without the $(s) store, which needs $(store_needs_$(s))";) :
