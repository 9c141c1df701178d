# SPDX-License-Identifier: MIT
# The stage is a folder with the drivers, and the packages as "make clients" built them.
STAGE := $(B)/selftests/clients/stage
STAGED := $(addprefix $(STAGE)/,driver driver.py driver.js Driver.class grant announce_clone.ko)
STAGED += $(STAGE)/Interrupts.class

$(STAGE)/driver: selftests/clients/go/driver/main.go $(call client_files,go)
	$(call step,GO)cd $(<D) && $(GO_OFFLINE) build -o $(abspath $@) && touch $(abspath $@)

$(STAGE)/driver.py: selftests/clients/python/driver.py $(CLIENT_WHEEL)
	$(call step,STAGE)/usr/bin/python3 -m zipfile -e $(CLIENT_WHEEL) $(@D) && cp $< $@

$(STAGE)/driver.js: selftests/clients/node/driver.js $(CLIENT_NPM)
	$(call step,STAGE)mkdir -p $(@D)/node_modules/snowflake-device && \
		tar -xf $(CLIENT_NPM) --strip-components=1 -C $(@D)/node_modules/snowflake-device && \
		cp $< $@

$(STAGE)/snowflake-device.jar: $(CLIENT_JAR)
	$(call step,STAGE)cp $< $@

# Joining strings by invokedynamic takes seconds to start in an emulated guest.
$(STAGE)/%.class: selftests/clients/java/%.java $(STAGE)/snowflake-device.jar
	$(call step,JAVAC)$(JAVAC) -XDstringConcat=inline -cp $(word 2,$^) -d $(@D) $<

$(STAGE)/grant: $(call objects,selftests/clients/grant.c selftests/support/guest.c)
	$(LINK)

# Built each time, since the cache may have a new kernel.
.PHONY: $(STAGE)/announce_clone.ko
$(STAGE)/announce_clone.ko:
	$(call step,KBUILD)mkdir -p $(CLIENTS_OBJ) && cp -Ru selftests/clients/clone $(CLIENTS_OBJ) && \
		env -u MAKEFLAGS -u MAKELEVEL make -s -C "$$(selftests/vm/kernel default)/build" \
			M=$(CLIENTS_OBJ)/clone CONFIG_DEBUG_INFO_BTF_MODULES= modules && \
		cp $(CLIENTS_OBJ)/clone/$(@F) $@

TEST_BUILD += $(CLIENTS) $(STAGED)
TESTS += selftests/clients/device.py@default,1
TESTS += $(addprefix selftests/clients/,install.py layouts.py local.py service.py)
TESTS += $(addprefix selftests/clients/,claims.py fake.py loans.py only_python.py replicas.py)
TESTS += $(addprefix selftests/clients/,only_go.py only_java.py publish.py)
TESTS += selftests/clients/node/applications.py

include selftests/clients/bench/build.mk
