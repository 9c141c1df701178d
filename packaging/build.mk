# SPDX-License-Identifier: MIT
#
# PREFIX, LIBDIR and DESTDIR reach packaging/install through the environment,
# where make puts the variables of its command line.
TARBALL := $(B)/snowflake-$(VERSION).tar.gz

.PHONY: install install-userspace install-dkms uninstall dist deb rpm no-man-pages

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
