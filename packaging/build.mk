# SPDX-License-Identifier: MIT
#
# PREFIX, LIBDIR and DESTDIR reach packaging/install through the environment,
# where make puts the variables of its command line.
TARBALL := $(B)/snowflake-$(VERSION).tar.gz
IMAGE := $(B)/snowflake-id-image-$(VERSION).tar
RELEASE_DIR := $(B)/release

.PHONY: install install-userspace install-dkms uninstall dist deb rpm image release no-man-pages

$(B)/man/%: $(wildcard docs/*.md packaging/manual/*)
	$(call step,MAN)packaging/manual/generate $* >$@

ifneq ($(shell command -v go-md2man),)
USERSPACE += $(addprefix $(B)/man/,$(shell awk '/^[a-z]/ { print $$1 }' packaging/manual/pages))
else
USERSPACE += no-man-pages
endif

no-man-pages:
	@echo "Leaving out the man pages: they need go-md2man ('make deps')." >&2

install: module userspace
	@KDIR='$(KDIR)' packaging/install add module userspace

install-userspace: userspace
	@packaging/install add userspace

install-dkms:
	@packaging/install add dkms

uninstall:
	@packaging/install remove

dist:
	@packaging/dist $(TARBALL)

deb: dist
	@scripts/deps build deb
	@packaging/deb $(TARBALL)

rpm: dist
	@scripts/deps build rpm
	@packaging/rpm $(TARBALL) $(if $(filter zookeeper,$(STORES)),--with zookeeper)

image: deb
	@scripts/deps debootstrap image
	@packaging/image $(B)/deb $(IMAGE)

# Those two need the names of whoever publishes them.
release: $(if $(GO_MODULE),go-proxy) $(if $(MAVEN_GROUP),maven-bundle) clients image rpm
	@packaging/release $(RELEASE_DIR) $(TARBALL) $(B)/*snowflake-id*.deb $(B)/snowflake-id-*.rpm \
		$(B)/rpm/SRPMS/*.rpm $(IMAGE) $(CLIENTS) $(if $(GO_MODULE),$(GO_PROXY_TAR)) \
		$(if $(MAVEN_GROUP),$(MAVEN_BUNDLE))
