# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Sourced by the scripts that fill $SNOWFLAKE_CACHE. They leave the
# machine's packages and apt lists alone.
#
# A PACKAGE is NAME[:ARCH][/SUITE]. It comes from this machine's apt sources or,
# with a suite such as bullseye, from that release on the same Debian mirror.
set -euo pipefail
shopt -s inherit_errexit

ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
CACHE=$(realpath -m "${SNOWFLAKE_CACHE:-$ROOT/build/cache}")

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

as_root() {
	if ((EUID)); then sudo "$@"; else "$@"; fi
}

# cached NAME COMMAND...: prints the folder NAME of the cache. If there is none,
# COMMAND fills it first, from inside it. Nobody ever sees a half-filled one.
cached() {
	local folder=$CACHE/$1

	shift
	if [[ ! -d $folder ]]; then
		mkdir -p "${folder%/*}"
		(
			flock 9
			[[ ! -d $folder ]] || exit 0
			trap 'rm -rf "$folder.part"' EXIT
			rm -rf "$folder.part"
			mkdir "$folder.part"
			cd "$folder.part"
			"$@" >&2 9>&-
			mv -T "$folder.part" "$folder"
		) 9>"$folder.lock"
	fi
	echo "$folder"
}

# shellcheck disable=SC2016
debian_mirror() {
	{
		echo "${DEBIAN_MIRROR-}"
		own_apt "" apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Created-By: Packages'
	} | awk 'NF && !found++; END { exit !found }' ||
		die "this machine's apt sources have no Debian mirror; name one in DEBIAN_MIRROR"
}

# Prints the apt.conf of own_apt.
apt_settings() {
	local state=$1 arch=$2 suite=$3 mirror each

	cat <<-END
		#clear APT::Update::Pre-Invoke;
		#clear APT::Update::Post-Invoke;
		#clear APT::Update::Post-Invoke-Success;
		#clear APT::Architectures;
		APT::Architecture "$arch";
		APT::Architectures { "$arch"; };
		APT::Sandbox::User "$(id -un)";
		Acquire::Languages "none";
		Acquire::Retries "3";
		Dir::Cache "$state";
		Dir::Cache::pkgcache "pkgcache.bin";
		Dir::State::Lists "$state/lists";
		Dir::State::status "/dev/null";
	END
	[[ $suite ]] || return 0
	mirror=$(debian_mirror)
	# Backports depend on the release that they were made for.
	for each in $(printf '%s\n' "$suite" "${suite%-backports}" | uniq); do
		echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $each main"
	done >"$state/sources.list"
	cat <<-END
		APT::Default-Release "$suite";
		Dir::Etc::SourceList "$state/sources.list";
		Dir::Etc::SourceParts "/dev/null";
	END
}

# own_apt [:ARCH][/SUITE] apt-get|apt-cache ARG...: runs apt on private lists, at
# most an hour old, because a security update removes the version that it replaces.
own_apt() {
	local tool=$2 arch=${1%/*} suite='' state

	command -v apt-get >/dev/null || die "this needs apt, to fetch packages"
	[[ $1 != */* ]] || suite=${1#*/}
	arch=${arch#:}
	arch=${arch:-$(dpkg --print-architecture)}
	state=$CACHE/apt/$arch${suite:+-$suite}
	shift 2
	mkdir -p "$state/lists/partial"
	(
		flock 9
		[[ -z $(find "$state" -maxdepth 1 -name updated -mmin -60) ]] || exit 0
		apt_settings "$state" "$arch" "$suite" >"$state/apt.conf"
		# One unreachable source need not matter, and the caller notices if it does.
		apt-get -c "$state/apt.conf" -qq update >&2 || true
		! apt-cache -c "$state/apt.conf" show dpkg &>/dev/null || touch "$state/updated"
	) 9>"$state/lock"
	"$tool" -c "$state/apt.conf" "$@"
}

# depends PACKAGE: prints the names of the packages that it depends on.
depends() {
	local name=${1%%[:/]*}

	own_apt "${1#"$name"}" apt-cache depends "$name" | sed -n 's/^ *Depends: \([^<:]*\).*/\1/p'
}

# download PACKAGE...: leaves the .deb files in the current folder.
download() {
	local package name

	for package; do
		name=${package%%[:/]*}
		echo "Fetching $package" >&2
		own_apt "${package#"$name"}" apt-get -qq download "$name" && continue
		rm -f "$CACHE"/apt/*/updated
		own_apt "${package#"$name"}" apt-get -qq download "$name" || die "cannot download $package"
	done
}

# Replaces the .deb files in the current folder by their contents.
open_debs() {
	local deb

	for deb in ./*.deb; do
		dpkg -x "$deb" .
		rm "$deb"
	done
}

# extract PACKAGE...: leaves the packages' files in the current folder.
extract() {
	download "$@"
	open_debs
}
