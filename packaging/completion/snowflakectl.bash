# SPDX-License-Identifier: MIT
# shellcheck shell=bash

_snowflakectl() {
	local word=$2 before=$3 command='' words earlier
	local commands='status set revoke stats metrics next decode bounds audit doctor'

	[[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]}
	for earlier in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ -n $command || $earlier == -* ]] || command=$earlier
	done

	case $command in
	'') words='--json --version' ;;
	status | revoke | doctor) words='--json' ;;
	set) words='--dc --worker --not-before --after-id --rewind --force --json' ;;
	stats) words='--watch --json' ;;
	metrics) words='--output' ;;
	next) words='--count --encoding --type --json' ;;
	decode) words='--layout --encoding --column --quoting --find --json' ;;
	bounds) words='--layout --encoding --json' ;;
	audit) words='--layout --encoding --column --quoting --now --limit --json' ;;
	esac
	words+=' --help'
	if [[ $word != -* ]]; then
		case $command in
		'' | help) words=$commands ;;
		decode | bounds) words='' ;;
		audit) words='<file>' ;;
		esac
	fi

	case $before in
	--layout)
		words='twitter discord instagram mastodon sonyflake sonyflake2 tsid seata'
		[[ $command == bounds ]] || words+=' ulid uuid'
		[[ $command != decode ]] || words+=' all'
		;;
	--encoding)
		words='dec hex base32 base36 base58 zbase32'
		[[ $command != next && $command != audit ]] || words+=' raw'
		;;
	--type) words='snowflake ulid uuid7 uuid4' ;;
	--quoting) words='csv mysql none' ;;
	--limit) words='all' ;;
	--output) words='<file>' ;;
	--dc | --worker | --not-before | --after-id | -n | --count | --column | --now) words='' ;;
	esac

	if [[ $words == '<file>' ]]; then
		compopt -o default
	else
		mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
	fi
}
complete -F _snowflakectl snowflakectl
