/* SPDX-License-Identifier: MIT */
/*
 * The command line. Everything here exits with EXIT_USAGE on bad input. It is not getopt_long(),
 * which takes a negative id for an option, and in which a new option can break an abbreviation.
 */
#ifndef COMMON_OPTIONS_H
#define COMMON_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>

#include "util.h"

#define EXIT_USAGE 2

/* Has either @value, which must start as NULL, or @flag. A list ends with an empty entry. */
struct option_spec {
	/* With its dashes: "--config", "-c". */
	const char *name;
	const char **value;
	bool *flag;
	/* Never abbreviated. Set it on each new option, so that old abbreviations stay unique. */
	bool exact;
};

struct syntax {
	const struct option_spec *options;
	size_t max_operands;
	/* Prints the text of -h and --help. --version is answered too. */
	void (*help)(void);
	/* The rules of getopt_long(): a unique prefix names an option, and the last value wins. */
	bool lenient;
};

/* @args ends with NULL. Leaves only the operands in it, and returns their number. */
size_t options_parse(char **args, const struct syntax *syntax);

/* @text as a decimal number. @name is the option's, for the message. */
uint64_t option_number(const char *name, const char *text, uint64_t min, uint64_t max);

/* Says "NAME 'TEXT': CAUSE". */
_Noreturn void die_value(const char *name, const char *text, const char *cause);

/* Adds "; see 'PROGRAM --help'", with usage_command after PROGRAM if that is set. */
_Noreturn void die_usage(const char *format, ...) __printf(1, 2);
extern const char *usage_command;

#endif /* COMMON_OPTIONS_H */
