# SPDX-License-Identifier: MIT
# "make clients" leaves the language packages and the PostgreSQL extension in $(B)/clients.
include userspace/clients/postgresql/build.mk

GO ?= go
JAVAC ?= javac
CLIENTS_DIR := userspace/clients
CLIENTS_OUT := $(abspath $(B))/clients
CLIENTS_OBJ := $(abspath $(B))/obj/clients
GO_OFFLINE := GOCACHE=$(SNOWFLAKE_CACHE)/go GOPROXY=off GOFLAGS=-buildvcs=false $(GO)
client_files = $(shell find $(CLIENTS_DIR)/$(1) -type f ! -name '*.pyc') LICENSES/MIT

CLIENT_WHEEL := $(B)/clients/snowflake_device-$(VERSION)-py3-none-any.whl
CLIENT_NPM := $(B)/clients/snowflake-device-$(VERSION).tgz
CLIENT_JAR := $(B)/clients/snowflake-device-$(VERSION).jar
CLIENT_GO := $(B)/clients/snowflake-device-go-$(VERSION).tar.gz
CLIENTS := $(CLIENT_WHEEL) $(CLIENT_NPM) $(CLIENT_JAR) $(CLIENT_GO)

# Their tools write beside the sources, so each works on a copy, which also gets the licence.
copy_client = rm -rf $(CLIENTS_OBJ)/$(1) && mkdir -p $(CLIENTS_OBJ) && \
	cp -R $(CLIENTS_DIR)/$(1) $(CLIENTS_OBJ) && cd $(CLIENTS_OBJ)/$(1) && \
	cp $(CURDIR)/LICENSES/MIT LICENSE
quietly = $(1) >build.log 2>&1 || { cat build.log; false; }

.PHONY: clients
clients:
	@scripts/deps clients
	@$(MAKE) $(CLIENTS) postgresql

$(CLIENT_WHEEL): $(call client_files,python)
	$(call step,WHEEL)$(call copy_client,python) && \
		$(call quietly,/usr/bin/python3 -m build --no-isolation --wheel --outdir $(CLIENTS_OUT))

$(CLIENT_NPM): $(call client_files,node)
	$(call step,NPM)$(call copy_client,node) && \
		$(call quietly,npm pack --offline --cache .npm --pack-destination $(CLIENTS_OUT))

$(CLIENT_GO): $(call client_files,go)
	$(call step,TAR)$(call copy_client,go) && \
		tar -czf $(abspath $@) --transform 's,^\.,snowflake-device,' .

# Offline, from links to Debian's repository, with the newest version of each plugin there.
MAVEN_REPO := /usr/share/maven-repo
maven_plugin = -D$(1).version=$(shell \
	ls $(MAVEN_REPO)/org/apache/maven/plugins/maven-$(1)-plugin | grep '^[0-9]' | sort -V | tail -n 1)

$(CLIENT_JAR): $(call client_files,java)
	$(call step,MAVEN)$(call copy_client,java) && cp -Rs $(MAVEN_REPO) repo && \
		mkdir -p src/main/resources/META-INF && mv LICENSE src/main/resources/META-INF && \
		export MAVEN_OPTS=-XX:TieredStopAtLevel=1 && \
		$(call quietly,mvn --batch-mode --offline -Dmaven.repo.local=repo \
			$(foreach name,compiler jar resources,$(call maven_plugin,$(name))) package) && \
		cp target/$(@F) $(CLIENTS_OUT)

include userspace/clients/publish/build.mk

LINTS += lint-python-client lint-go lint-node lint-java
.PHONY: lint-python-client lint-go lint-node lint-java

lint-python-client:
	cd $(CLIENTS_DIR)/python && /usr/bin/python3 -m mypy --no-error-summary \
		--cache-dir=$(CLIENTS_OBJ)/mypy --package snowflake_device

# Without optimisation, which is most of the cost of compiling another system's library.
lint-go:
	! gofmt -d userspace selftests | grep .
	cd selftests/clients/go && $(GO_OFFLINE) vet ./... snowflake-device
	cd $(CLIENTS_DIR)/go && for system in darwin/arm64 windows/amd64; do \
		CGO_ENABLED=0 GOOS=$${system%/*} GOARCH=$${system#*/} \
			$(GO_OFFLINE) build -gcflags='all=-N -l' . || exit; done

# Node's own types are in Debian's nodejs, which need not be the one installed. The program of the
# package's thread is a string, so the copy has it as a file.
lint-node:
	$(call copy_client,node) && node -p 'require("./lib/attempts")' >attempts.js && \
		$(CURDIR)/scripts/lint $(CLIENTS_OBJ)/node/attempts.js
	tsc --project $(CLIENTS_OBJ)/node \
		--typeRoots "$$(scripts/unpack nodejs)/usr/share/nodejs/@types"

JAVA_FILES = $(shell find userspace selftests -name '*.java')

lint-java:
	checkstyle -c $(CLIENTS_DIR)/java/checkstyle.xml $(JAVA_FILES)
	$(JAVAC) --release 11 -Xlint:all -Xdoclint:all,-missing -Werror \
		-d $(CLIENTS_OBJ)/lint $(JAVA_FILES)
