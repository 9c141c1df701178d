// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "conf.h"
#include "file.h"
#include "log.h"

#define BLANKS " \t"
#define SPACES BLANKS "\v\f"
#define NBSP   "\xc2\xa0"

static bool starts_comment(char c)
{
	return c == '#' || c == ';';
}

/* Cuts the value out of @text, which follows the '='. NULL if its quotes are wrong. */
static char *cut_value(char *text)
{
	char *value = text + strspn(text, BLANKS), *end, *after;

	if (*value == '"' || *value == '\'') {
		end = strchr(value + 1, *value);
		if (!end)
			return NULL;
		after = end + 1 + strspn(end + 1, BLANKS);
		*end = '\0';
		return !*after || starts_comment(*after) ? value + 1 : NULL;
	}
	for (end = value; *end; end++) {
		if (starts_comment(*end) && isblank((unsigned char)end[-1]))
			break;
	}
	while (end > value && isblank((unsigned char)end[-1]))
		end--;
	*end = '\0';
	return value;
}

/* False if @text holds nothing for the caller. */
static bool cut_line(struct conf_line *line, char *text)
{
	char *end;

	/* Text pasted from a web page has no-break spaces. Those in quotes are kept. */
	for (char *c = text; *c && *c != '"' && *c != '\''; c++) {
		if (!strncmp(c, NBSP, strlen(NBSP)))
			memset(c, ' ', strlen(NBSP));
	}
	text += strspn(text, SPACES);
	while (!strncmp(text, CONFIG_BOM, strlen(CONFIG_BOM)))
		text += strlen(CONFIG_BOM) + strspn(text + strlen(CONFIG_BOM), SPACES);
	if (!*text || starts_comment(*text))
		return false;

	end = strpbrk(text, *text == '[' ? "]" : "=:");
	if (!end) {
		line->fault = "expected 'key = value'";
		return true;
	}
	if (*text == '[') {
		*end = '\0';
		line->section = text + 1;
		return false;
	}
	line->name = text;
	line->value = cut_value(end + 1);
	while (end > text && strchr(SPACES, end[-1]))
		end--;
	*end = '\0';
	return true;
}

int conf_each(const char *text, size_t length,
	      bool (*take)(void *context, const struct conf_line *line), void *context)
{
	struct conf_line line = { .section = "" };
	char *copy = must(calloc(1, length + 1)), *next;
	bool taken = true;

	for (char *at = memcpy(copy, text, length); taken && at < copy + length; at = next) {
		char *stop = at + strcspn(at, "\r\n");
		bool nul = !*stop && stop < copy + length;

		next = stop + (strncmp(stop, "\r\n", 2) ? 1 : 2);
		*stop = '\0';
		line.number++;
		line.fault = nul ? "there is a NUL byte; save it as UTF-8, not UTF-16" : NULL;
		if (nul || cut_line(&line, at))
			taken = take(context, &line);
	}
	free(copy);
	return taken ? 0 : line.number;
}

static bool export_line(UNUSED void *context, const struct conf_line *line)
{
	static const char *const variables[] = { "SNOWFLAKE_DEVICE", "SNOWFLAKE_LAYOUT",
						 "SNOWFLAKE_PARAMETERS" };

	for (size_t i = 0; i < ARRAY_SIZE(variables) && !line->fault && line->value; i++) {
		const char *set = getenv(variables[i]);

		if (strcasecmp(line->name, variables[i] + strlen("SNOWFLAKE_")) != 0)
			continue;
		if ((!set || !*set) && setenv(variables[i], line->value, 1))
			die("out of memory");
	}
	return true;
}

void conf_export(const char *text, size_t length)
{
	conf_each(text, length, export_line, NULL);
}

void conf_export_default(void)
{
	size_t length;
	char *text;

	if (!file_read(CONFIG_PATH, CONFIG_SIZE_MAX, &text, &length))
		conf_export(text, length);
	free(text);
}
