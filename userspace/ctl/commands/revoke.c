// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "commands.h"
#include "common/advice.h"
#include "common/json.h"
#include "common/log.h"
#include "common/snapshot.h"

static void print_json(const struct snowflake_info *info, bool revoked, int64_t end_ms)
{
	jsonl_open(NULL, '{');
	jsonl_bool("revoked", revoked);
	if (revoked) {
		jsonl_int("dc", info->dc);
		jsonl_int("worker", info->worker);
		jsonl_int("end_ms", end_ms);
		jsonl_string("end", TIME_TEXT(end_ms));
	}
	jsonl_close('}');
}

static int run(char **args)
{
	bool json = false, granted;
	const struct option_spec options[] = { { "--json", .flag = &json }, { 0 } };
	struct snowflake_revoke revoke = { 0 };
	struct snowflake_info info;
	struct snowflake *sf;
	int err;

	parse_options(args, options, 0);
	sf = must_open(SNOWFLAKE_ADMIN);
	info = must_get_info(sf);
	granted = has_grant(&info);
	revoke.generation = info.generation;
	err = granted ? snowflake_revoke_grant(sf, &revoke, sizeof(revoke)) : 0;
	snowflake_close(sf);
	if (err)
		die("cannot revoke the grant: %s; check the status", snowflake_strerror(err));

	if (json)
		print_json(&info, granted, revoke.end_ms);
	else if (!granted)
		puts("There is no grant to revoke.");
	else if (revoke.end_ms <= info.epoch_ms)
		printf("Revoked dc %u, worker %u, which has issued no id since the generator started.\n",
		       info.dc, info.worker);
	else
		printf("Revoked dc %u, worker %u. Its next holder needs --not-before %s\n", info.dc,
		       info.worker, TIME_TEXT(revoke.end_ms));
	if (grant_is_leased(&info))
		log_line(
			LOG_ERR,
			"that slot was leased, and snowflaked's store still counts it as its own; do not set it by hand");
	return EXIT_SUCCESS;
}

const struct command revoke_command = {
	.name = "revoke",
	.summary = "stop issuing ids",
	.synopsis = "[--json]",
	.help = "Ends the grant, so that reads fail, and prints the time from which another host\n"
		"may use the slot. With no grant it does nothing, and succeeds.\n",
	.run = run,
};
