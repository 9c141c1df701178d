// SPDX-License-Identifier: MIT
/*
 * The command line. getopt_long() would accept abbreviations, which a new
 * option could break, and would take a negative id for an option.
 */
#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "ctl/ctl.h"

const struct command *current_command;

void usage_error(const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	complain("%s; see 'snowflakectl %s%s--help'", text,
		 current_command ? current_command->name : "", current_command ? " " : "");
	exit(EXIT_USAGE);
}

void bad_value(const char *name, const char *text, const char *cause)
{
	complain("%s %s: %s", name, quoted(text, strlen(text)), cause);
	exit(EXIT_USAGE);
}

static void answer_common_option(const char *arg)
{
	if (!strcmp(arg, "--help") || !strcmp(arg, "-h")) {
		printf("usage: snowflakectl %s %s\n\n%s", current_command->name,
		       current_command->synopsis, current_command->help);
		finish(EXIT_SUCCESS);
	}
	if (!strcmp(arg, "--version")) {
		puts("snowflakectl " SNOWFLAKE_VERSION);
		finish(EXIT_SUCCESS);
	}
}

/* Returns how many of @args the option took. */
static size_t take_option(char **args, const struct ctl_option *option)
{
	const char *arg = args[0];
	size_t length = arg[1] == '-' ? strcspn(arg, "=") : 2;
	const char *joined = arg[length] ? arg + length + (arg[length] == '=') : NULL;

	answer_common_option(arg);
	while (option->name && (strncmp(option->name, arg, length) != 0 || option->name[length]))
		option++;
	if (!option->name)
		usage_error("unknown option %s", quoted(arg, strlen(arg)));
	if (option->flag) {
		if (joined)
			usage_error("%s takes no value", option->name);
		*option->flag = true;
		return 1;
	}
	if (*option->value)
		usage_error("%s is given twice", option->name);
	if (!joined && (!args[1] || !strncmp(args[1], "--", 2)))
		usage_error("%s needs a value", option->name);
	*option->value = joined ?: args[1];
	return joined ? 1 : 2;
}

size_t parse_options(char **args, const struct ctl_option *options, size_t max_operands)
{
	bool only_operands = false;
	size_t count = 0;

	for (char **next = args; *next;) {
		const char *arg = *next;

		if (only_operands || *arg != '-' || !arg[1] || (arg[1] >= '0' && arg[1] <= '9')) {
			if (count == max_operands)
				usage_error("unexpected argument %s", quoted(arg, strlen(arg)));
			args[count++] = *next++;
		} else if (!strcmp(arg, "--")) {
			only_operands = true;
			next++;
		} else {
			next += take_option(next, options);
		}
	}
	args[count] = NULL;
	return count;
}

uint64_t number_option(const char *name, const char *text)
{
	uint64_t value;

	if (!*text || text[strspn(text, "0123456789")])
		bad_value(name, text, "give a whole decimal number, 0 or more");
	errno = 0;
	value = strtoull(text, NULL, 10);
	if (errno)
		bad_value(name, text, "too large; give a smaller number");
	return value;
}

unsigned int encoding_option(const char *text)
{
	unsigned int encoding = SNOWFLAKE_ENCODING_DEC;
	struct snowflake_cause cause;

	if (text && snowflake_parse_encoding(text, &encoding, &cause))
		bad_value("--encoding", text, cause.text);
	return encoding;
}

const char *layout_option(const char *text, struct snowflake_layout *layout)
{
	struct snowflake_cause cause;

	if (!text)
		return snowflake_default_layout(layout) ? " (the module's)" : " (the default)";
	if (snowflake_parse_layout(text, layout, &cause))
		bad_value("--layout", text, cause.text);
	return "";
}
