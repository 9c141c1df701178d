// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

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

void layout_option(const char *text, struct decoder *decoder)
{
	const char *variable = getenv("SNOWFLAKE_LAYOUT") ?: "";
	struct snowflake_cause cause;

	if (decoder_set_layout(decoder, text, &cause))
		die_value(text ? "--layout" : "SNOWFLAKE_LAYOUT", text ?: variable, cause.text);
}

const char *layout_origin(const struct decoder *decoder)
{
	if (decoder->origin == LAYOUT_FROM_SOURCE)
		return snowflake_source_kind(NULL) == SNOWFLAKE_SOURCE_DEVICE ? " (the module's)" :
										" (the source's)";
	if (decoder->origin == LAYOUT_FROM_VARIABLE)
		return " (from SNOWFLAKE_LAYOUT)";
	return decoder->origin == LAYOUT_ASSUMED ? " (the default)" : "";
}

void column_options(const char *column, const char *quoting, struct input_format *format)
{
	if (column && !*column)
		die_usage("--column needs a name");
	format->column = column;
	if (!quoting)
		format->quoting = CSV_UNKNOWN;
	else if (!strcasecmp(quoting, "csv"))
		format->quoting = CSV_RFC;
	else if (!strcasecmp(quoting, "mysql"))
		format->quoting = CSV_MYSQL;
	else if (!strcasecmp(quoting, "none"))
		format->quoting = CSV_PLAIN;
	else
		die_value("--quoting", quoting, "choose csv, mysql or none");
}
