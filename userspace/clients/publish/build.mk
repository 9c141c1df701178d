# SPDX-License-Identifier: MIT
# The Go module and the jar under the names of whoever publishes them. The project has no domain,
# so the names have no defaults. The packages' READMEs describe the variables.
export GO_MODULE MAVEN_GROUP MAVEN_URL MAVEN_SCM MAVEN_DEVELOPER MAVEN_GPG_KEY

PUBLISH_OUT ?= $(B)/publish
GO_PROXY_TAR := $(PUBLISH_OUT)/snowflake-device-go-proxy-$(VERSION).tar.gz
MAVEN_BUNDLE := $(PUBLISH_OUT)/snowflake-device-maven-$(VERSION).zip

# Phony, since a change of name leaves no trace in any file.
.PHONY: go-proxy maven-bundle

go-proxy: $(CLIENT_GO)
	@scripts/deps publish
	@userspace/clients/publish/go-proxy $(VERSION) $< $(GO_PROXY_TAR)

maven-bundle: $(CLIENT_JAR)
	@scripts/deps publish
	@userspace/clients/publish/maven-bundle $< $(MAVEN_BUNDLE)
