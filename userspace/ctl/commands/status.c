// SPDX-License-Identifier: MIT
#include "commands.h"
#include "common/advice.h"
#include "common/snapshot.h"
#include "ctl/support/report.h"

static int run(char **args)
{
	bool json = false;
	const struct option_spec options[] = { { "--json", .flag = &json }, { 0 } };
	struct snowflake_info info;
	struct snowflake *sf;

	parse_options(args, options, 0);
	sf = must_open(0);
	info = must_get_info(sf);
	snowflake_close(sf);
	print_status(&info, explain_state(&info), json);
	return info.state == SNOWFLAKE_STATE_READY ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command status_command = {
	.name = "status",
	.summary = "show the state, slot, grant and layout (the default)",
	.synopsis = "[--json]",
	.help = "Shows whether the device issues ids, and if not, why and what to do.\n"
		"The exit status is 0 only if the state is ready.\n",
	.run = run,
};
