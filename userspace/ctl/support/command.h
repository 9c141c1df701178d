/* SPDX-License-Identifier: MIT */
/* A command, and the options that several share. Bad input exits with EXIT_USAGE. */
#ifndef CTL_COMMAND_H
#define CTL_COMMAND_H

#include <stdlib.h>

#include "common/options.h"
#include "ctl/input/input.h"

#define LAYOUT_HELP                                                                               \
	"  --layout L     twitter, discord, instagram, mastodon, sonyflake, sonyflake2, tsid,\n"  \
	"                 seata, or widths and an epoch: 41,5,5,12@2020-01-01 or\n"               \
	"                 time:41,shard:13,seq:10@0; the default is SNOWFLAKE_LAYOUT, else the\n" \
	"                 source's layout, else twitter\n"

#define COLUMN_HELP                                                                              \
	"  --column C     the ids' column in a table, by name or by position from 1, or their\n" \
	"                 key in JSON, such as author.id\n"                                      \
	"  --quoting Q    how a table with delimiters is quoted, where that is ambiguous:\n"     \
	"                 csv, mysql or none\n"

struct command {
	const char *name;
	const char *summary;
	/* What follows the name in a call, and the rest of --help. */
	const char *synopsis;
	const char *help;
	/* Gets the arguments after the name, NULL-terminated; returns the exit status. */
	int (*run)(char **args);
};

_Noreturn void run_command(const struct command *command, char **args);

/* options_parse() for the command that is running. */
size_t parse_options(char **args, const struct option_spec *options, size_t max_operands);

unsigned int encoding_option(const char *text);

/* The default for NULL. */
void layout_option(const char *text, struct decoder *decoder);

/* A few words to put after the layout's name, on where it came from. */
const char *layout_origin(const struct decoder *decoder);

/* Sets the column and the quoting of @format. */
void column_options(const char *column, const char *quoting, struct input_format *format);

#endif /* CTL_COMMAND_H */
