# SPDX-License-Identifier: MIT
# shellcheck shell=bash

_snowflaked() {
	local word=$2 before=$3 command='' words='' earlier
	local commands='init check run release slots who reserve delay confirm-clock confirm-clone move'
	commands+=' repair migrate'

	[[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]}
	for earlier in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ -n $command || " $commands " != *" $earlier "* ]] || command=$earlier
	done

	case $command in
	'') words='--version' ;;
	init) words='--floor --after-id --force --layout' ;;
	run) words='--release' ;;
	slots) words='--dc --all --json' ;;
	who) words='--json' ;;
	reserve) words='--dc --for --undo --floor --after-id --force' ;;
	delay) words='--dc --undo --floor --after-id --force' ;;
	repair) words='--dc --for --floor --after-id --force --header --layout' ;;
	migrate) words='--to --to-config --watch' ;;
	esac
	words+=' --config --help'
	if [[ $word != -* ]]; then
		case $command in
		'') words=$commands ;;
		who | reserve | delay | repair) words='' ;;
		esac
	fi

	case $before in
	--config | -c | --to-config)
		compopt -o default
		return
		;;
	--floor | --after-id | --layout | --dc | --for | --to) words='' ;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -F _snowflaked snowflaked
