/* SPDX-License-Identifier: MIT */
/* The syntax of snowflaked.conf, and its keys that choose the source for all three programs. */
#ifndef COMMON_CONF_H
#define COMMON_CONF_H

#include <stdbool.h>
#include <stddef.h>

#define CONFIG_PATH	"/etc/snowflake/snowflaked.conf"
#define CONFIG_SIZE_MAX (1 << 20)
/* Some editors start a UTF-8 file with it. */
#define CONFIG_BOM "\xef\xbb\xbf"

/* A line that is neither empty, nor a comment, nor the head of a section. */
struct conf_line {
	int number;
	const char *fault; /* why it is no pair, or NULL */
	const char *section, *name;
	const char *value; /* NULL if its quotes are wrong */
};

/* Gives @take each line, until it returns false. Returns that line's number, or 0. */
int conf_each(const char *text, size_t length,
	      bool (*take)(void *context, const struct conf_line *line), void *context);

/* Puts device, layout and parameters into the library's variables, unless those are set. */
void conf_export(const char *text, size_t length);

/* The same for CONFIG_PATH, if it can be read. Only snowflaked complains of its faults. */
void conf_export_default(void);

#endif /* COMMON_CONF_H */
