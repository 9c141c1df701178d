// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "command.h"
#include "common/log.h"

static const struct command *running;

void run_command(const struct command *command, char **args)
{
	running = command;
	usage_command = command->name;
	finish(command->run(args));
}

static void print_help(void)
{
	printf("usage: snowflakectl %s %s\n\n%s", running->name, running->synopsis, running->help);
}

size_t parse_options(char **args, const struct option_spec *options, size_t max_operands)
{
	return options_parse(args, &(struct syntax){ options, max_operands, print_help, false });
}

unsigned int encoding_option(const char *text)
{
	unsigned int encoding = SNOWFLAKE_ENCODING_DEC;
	struct snowflake_cause cause;

	if (text && snowflake_parse_encoding(text, &encoding, &cause))
		die_value("--encoding", text, cause.text);
	return encoding;
}

const char *layout_option(const char *text, struct snowflake_layout *layout)
{
	struct snowflake_cause cause;

	if (!text)
		return snowflake_default_layout(layout) ? " (the module's)" : " (the default)";
	if (snowflake_parse_layout(text, layout, &cause))
		die_value("--layout", text, cause.text);
	return "";
}
