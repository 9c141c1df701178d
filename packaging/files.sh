# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# What ./install installs. Each PART_files calls its argument with the kind, the
# source and the path of every file, so adding and removing share one list.

DKMS=$SOURCES/snowflake-id-$VERSION
# shellcheck disable=SC2034
OWN_FOLDERS=("$DOC" "$SHARE" "$DKMS" "$PREFIX/include/libsnowflake" "$PREFIX/libexec/snowflake-id"
	"$TOP/etc/snowflake")

# into ACTION KIND FOLDER SOURCE...
into() {
	local source name

	for source in "${@:4}"; do
		name=${source##*/}
		"$1" "$2" "$source" "$3/${name%.in}"
	done
}

# tree ACTION FOLDER SOURCE-FOLDER FIND-TEST...: the files that pass the test, at any depth.
tree() {
	local name

	while read -r name; do
		if [[ -x $3/$name ]]; then
			"$1" program "$3/$name" "$2/$name"
		else
			"$1" data "$3/$name" "$2/$name"
		fi
	done < <(find "$3" -type f \( "${@:4}" \) -printf '%P\n')
}

manual() {
	local page

	for page in "${@:2}"; do
		wanted "man/$page" || continue
		into "$1" template "$PREFIX/share/man/man${page##*.}" "$BUILD/man/$page"
	done
}

# program ACTION NAME SECTION UNIT...
program() {
	local unit

	into "$1" program "$PREFIX/bin" "$BUILD/bin/$2"
	manual "$1" "$2.$3"
	"$1" data "packaging/completion/$2.bash" "$PREFIX/share/bash-completion/completions/$2"
	for unit in "${@:4}"; do
		into "$1" template "$PREFIX/lib/systemd/system" "packaging/systemd/$unit.in"
	done
}

library_files() {
	local name

	"$1" data "$BUILD/lib/libsnowflake.so.1" "$LIBDIR/libsnowflake.so.1"
	"$1" link libsnowflake.so.1 "$LIBDIR/libsnowflake.so"
	into "$1" data "$LIBDIR" "$BUILD/lib/libsnowflake.a"
	into "$1" template "$LIBDIR/pkgconfig" packaging/config/libsnowflake.pc.in
	into "$1" data "$PREFIX/include" uapi/snowflake.h userspace/lib/libsnowflake.h
	into "$1" data "$PREFIX/include/libsnowflake" userspace/lib/libsnowflake/*.h
	wanted man/libsnowflake.3 || return 0
	manual "$1" libsnowflake.3
	while read -r name; do
		"$1" link libsnowflake.3 "$PREFIX/share/man/man3/$name.3"
	done < <(grep -o '\<snowflake_\w*' userspace/lib/libsnowflake.map)
}

userspace_files() {
	library_files "$1"

	program "$1" snowflakectl 1 snowflake-metrics.{service,timer}
	manual "$1" snowflake.4
	into "$1" data "$PREFIX/lib/udev/rules.d" packaging/config/60-snowflake.rules
	into "$1" setting "$TOP/etc/cdi" packaging/containers/snowflake-id.json
	tree "$1" "$SHARE" monitoring -name '*.yml' -o -name '*.json'
	into "$1" data "$SHARE" userspace/clients/postgresql/snowflake_{backfill,decode}.sql
	tree "$1" "$SHARE/kubernetes" packaging/containers/kubernetes -true
	tree "$1" "$DOC" docs -true
	tree "$1" "$DOC/examples" userspace/examples ! -name build.mk

	program "$1" snowflaked 8 snowflaked{,-release}.service
	manual "$1" snowflaked.conf.5
	into "$1" setting "$TOP/etc/snowflake" packaging/config/snowflaked.conf
	"$1" data packaging/config/snowflaked.sysusers "$PREFIX/lib/sysusers.d/snowflaked.conf"
	"$1" data packaging/config/snowflake.tmpfiles "$PREFIX/lib/tmpfiles.d/snowflake.conf"
	into "$1" program "$PREFIX/libexec/snowflake-id" packaging/init-store

	wanted bin/snowflake-httpd || return 0
	program "$1" snowflake-httpd 8 snowflake-httpd.{service,socket}
	into "$1" data "$SHARE" userspace/httpd/openapi.yaml
	"$1" data packaging/config/snowflake-httpd.sysusers "$PREFIX/lib/sysusers.d/snowflake-httpd.conf"
}

boot_files() {
	"$1" data packaging/config/modules-load.conf "$PREFIX/lib/modules-load.d/snowflake.conf"
}

module_files() {
	local release

	for release in "${RELEASES[@]}"; do
		into "$1" data "$TOP/lib/modules/$release/extra" snowflake.ko
	done
	boot_files "$1"
}

dkms_files() {
	into "$1" template "$DKMS" packaging/config/dkms.conf.in
	into "$1" data "$DKMS" Kbuild
	"$1" data <(scripts/version) "$DKMS/VERSION"
	# Without what a build in the source tree leaves there.
	tree "$1" "$DKMS/module" module ! -name '.*' ! -name '*.o' ! -name '*.mod*'
	tree "$1" "$DKMS/uapi" uapi -true
	boot_files "$1"
}
