// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "log.h"
#include "options.h"
#include "version.h"

const char *usage_command;

void die_usage(const char *format, ...)
{
	char text[1024];

	FORMAT_INTO(text, format);
	log_line(LOG_ERR, "%s; see '%s %s%s--help'", text, program_invocation_short_name,
		 usage_command ?: "", usage_command ? " " : "");
	exit(EXIT_USAGE);
}

void die_value(const char *name, const char *text, const char *cause)
{
	log_line(LOG_ERR, "%s %s: %s", name, QUOTED(text, strlen(text)), cause);
	exit(EXIT_USAGE);
}

static const struct option_spec built_in[] = {
	{ .name = "-h" },
	{ .name = "--help" },
	{ .name = "--version" },
	{ 0 },
};

/* The option that the first @length bytes of @arg name. */
static const struct option_spec *find_option(const char *arg, size_t length,
					     const struct syntax *syntax)
{
	const struct option_spec *lists[] = { syntax->options, built_in, NULL }, *found = NULL;
	size_t matches = 0;

	for (size_t i = 0; lists[i]; i++) {
		for (const struct option_spec *option = lists[i]; option->name; option++) {
			if (strncmp(option->name, arg, length) != 0)
				continue;
			if (!option->name[length])
				return option;
			if (syntax->lenient && !option->exact && !matches++)
				found = option;
		}
	}
	if (matches != 1)
		die_usage("%s option %s", matches ? "ambiguous" : "unknown",
			  QUOTED(arg, strlen(arg)));
	return found;
}

/* Returns how many of @args the option took. */
static size_t take_option(char **args, const struct syntax *syntax)
{
	const char *arg = args[0];
	size_t length = arg[1] == '-' ? strcspn(arg, "=") : 2;
	const char *joined = arg[length] ? arg + length + (arg[length] == '=') : NULL;
	const struct option_spec *option = find_option(arg, length, syntax);

	if (option->value) {
		if (*option->value && !syntax->lenient)
			die_usage("%s is given twice", option->name);
		if (!joined && (!args[1] || (!syntax->lenient && !strncmp(args[1], "--", 2))))
			die_usage("%s needs a value", option->name);
		*option->value = joined ?: args[1];
		return joined ? 1 : 2;
	}
	if (joined)
		die_usage("%s takes no value", option->name);
	if (option->flag) {
		*option->flag = true;
		return 1;
	}
	if (!strcmp(option->name, "--version"))
		printf("%s %s\n", program_invocation_short_name, build_version);
	else
		syntax->help();
	finish(EXIT_SUCCESS);
}

size_t options_parse(char **args, const struct syntax *syntax)
{
	bool only_operands = false;
	size_t count = 0;

	for (char **next = args; *next;) {
		const char *arg = *next;

		if (only_operands || *arg != '-' || !arg[1] || (arg[1] >= '0' && arg[1] <= '9')) {
			if (count == syntax->max_operands)
				die_usage("unexpected argument %s", QUOTED(arg, strlen(arg)));
			args[count++] = *next++;
		} else if (!strcmp(arg, "--")) {
			only_operands = true;
			next++;
		} else {
			next += take_option(next, syntax);
		}
	}
	args[count] = NULL;
	return count;
}

uint64_t option_number(const char *name, const char *text, uint64_t min, uint64_t max)
{
	bool digits = *text && !text[strspn(text, "0123456789")];
	uint64_t value;

	errno = 0;
	value = strtoull(text, NULL, 10);
	if (digits && !errno && value >= min && value <= max)
		return value;
	if (max < UINT64_MAX)
		die_value(name, text,
			  TEXT("give a whole number from %" PRIu64 " to %" PRIu64, min, max));
	if (digits && errno)
		die_value(name, text, "too large; give a smaller number");
	die_value(name, text, TEXT("give a whole decimal number, %" PRIu64 " or more", min));
}
