// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "commands/commands.h"
#include "common/conf.h"
#include "common/log.h"

/* The first is the default. */
/* clang-format off */
static const struct command *const commands[] = {
	&status_command,
	&set_command,
	&revoke_command,
	&stats_command,
	&metrics_command,
	&next_command,
	&decode_command,
	&bounds_command,
	&audit_command,
	&doctor_command,
	NULL,
};
/* clang-format on */

static void print_help(void)
{
	printf("usage: snowflakectl [COMMAND] [OPTION]...\n\n"
	       "Runs /dev/snowflake, the host's generator of unique ids, and explains ids.\n\n");
	for (size_t i = 0; commands[i]; i++)
		printf("  %-8s %s\n", commands[i]->name, commands[i]->summary);
	printf("\n"
	       "  --json     print JSON, one object a line; ids are strings\n"
	       "  --help     print this, or after a command its options\n"
	       "  --version  print the version\n\n"
	       "SNOWFLAKE_DEVICE names another source of ids: a path, shm:PATH, or local.\n"
	       "SNOWFLAKE_LAYOUT is the default for --layout.\n"
	       "They override device and layout in " CONFIG_PATH ".\n"
	       "Exit status: 0 success, 1 failure, 2 bad usage.\n");
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; commands[i]; i++)
		if (!strcmp(name, commands[i]->name))
			return commands[i];
	die_usage("unknown command %s", QUOTED(name, strlen(name)));
}

int main(int argc, char **argv)
{
	char **args = argv + (argc > 0);

	conf_export_default();
	if (args[0] && args[1] && !strcmp(args[0], "help"))
		run_command(find_command(args[1]), (char *[]){ "--help", NULL });
	if (args[0] &&
	    (!strcmp(*args, "--help") || !strcmp(*args, "-h") || !strcmp(*args, "help"))) {
		print_help();
		finish(EXIT_SUCCESS);
	}
	if (args[0] && args[1] && !strcmp(args[0], "--json") && *args[1] != '-') {
		args[0] = args[1];
		args[1] = "--json";
	}
	if (!*args || **args == '-')
		run_command(commands[0], args);
	run_command(find_command(*args), args + 1);
}
