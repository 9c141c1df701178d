# SPDX-License-Identifier: MIT
#
# STORES names the shared stores to build: by default, each whose library is
# installed. The file store needs none, and is always built.
PKG_CONFIG ?= pkg-config
store_found = $(shell $(2) >/dev/null 2>&1 && echo $(1))
ifeq ($(origin STORES),undefined)
STORES := $(call store_found,postgresql,$(PKG_CONFIG) --exists libpq) \
	$(call store_found,etcd,$(PKG_CONFIG) --exists libcurl jansson) \
	$(call store_found,zookeeper,$(CC) $(CPPFLAGS) -E -include zookeeper/zookeeper.h -xc /dev/null)
endif
ifneq ($(filter-out file postgresql etcd zookeeper,$(STORES)),)
$(error STORES takes file, postgresql, etcd and zookeeper, not $(STORES))
endif

store_packages := $(strip $(if $(filter postgresql,$(STORES)),libpq) \
	$(if $(filter etcd,$(STORES)),libcurl jansson))
store_flags = $(if $(store_packages),$(shell $(PKG_CONFIG) $(1) $(store_packages)))
STORE_CPPFLAGS := $(patsubst -I%,-isystem%,$(call store_flags,--cflags))
STORE_LIBS := $(call store_flags,--libs) $(if $(filter zookeeper,$(STORES)),-lzookeeper_mt)

STORE_CORE_OBJS := $(call objects,$(addprefix userspace/daemon/store/, \
	call.c file.c runner.c store.c url.c) userspace/daemon/record/codec.c)
STORE_OBJS := $(STORE_CORE_OBJS) \
	$(call objects,$(wildcard $(patsubst %,userspace/daemon/store/%*.c,$(filter-out file,$(STORES)))))

$(STORE_OBJS): OWN_CPPFLAGS += $(STORE_CPPFLAGS)
TIDY_FLAGS += $(STORE_CPPFLAGS)

# Links again when the choice changes.
store_stamp := $(B)/obj/userspace/daemon/store/choice-$(shell echo $(STORES) | tr ' ' -)
$(call objects,userspace/daemon/store/store.c): $(store_stamp)
$(store_stamp):
	@mkdir -p $(@D) && rm -f $(@D)/choice-* && touch $@
	@$(foreach s,$(filter-out $(STORES),postgresql etcd zookeeper), \
		echo "  snowflaked is built without the $(s) store: see docs/stores.md";) :
