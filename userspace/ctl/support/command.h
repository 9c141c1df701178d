/* SPDX-License-Identifier: MIT */
/* A command, and the options that several share. Bad input exits with EXIT_USAGE. */
#ifndef CTL_COMMAND_H
#define CTL_COMMAND_H

#include <stdlib.h>

#include "common/options.h"

#define LAYOUT_HELP                                                                          \
	"  --layout L     twitter, discord, instagram, mastodon, sonyflake, or widths and\n" \
	"                 an epoch: 41,5,5,12@2020-01-01 or time:41,shard:13,seq:10@0;\n"    \
	"                 the default is the loaded module's, else twitter\n"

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

/* The default for NULL. Returns a few words on where the layout came from, or "". */
const char *layout_option(const char *text, struct snowflake_layout *layout);

#endif /* CTL_COMMAND_H */
