// SPDX-License-Identifier: MIT
/*
 * A row is a value at the top, or in the arrays there. Jansson holds a whole value in memory, and
 * has no unsigned 64-bit numbers. So it gets one row at a time, with each number put in quotes.
 */
#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <string.h>

#include "cells.h"
#include "common/log.h"
#include "json.h"

#define MAX_DEPTH 256
#define MAX_ROW	  (64 << 20)

struct parser {
	struct input *input;
	/* The first line, which has left the stream, and whether its end has too. */
	struct span head;
	bool head_ended;
	/* The next character, or -1; its line; and the brackets that are open before it. */
	int c;
	uint64_t line;
	unsigned int depth;
	uint64_t row_line;
	/* How often the last key of --column came, and how many objects lacked their key. */
	uint64_t found, lacking;
	/* The keys that lead to the current value, and to the first that looks like an id. */
	char keys[128], hint[128];
};

static void advance(struct parser *p)
{
	p->line += p->c == '\n';
	if (p->head.at < p->head.end) {
		p->c = (unsigned char)*p->head.at++;
	} else {
		p->c = p->head_ended ? '\n' : stream_get(&p->input->stream);
		p->head_ended = false;
	}
}

static bool is_bare(int c)
{
	return is_digit(c) || is_letter(c) || c == '+' || c == '-' || c == '.';
}

/* Copies a row to @row, and returns its length. Past a limit, or at the end, it stops early. */
static size_t copy_row(struct parser *p, char *row)
{
	unsigned int outer = p->depth;
	bool quoted = false, escaped = false, bare = false;
	size_t length = 0;

	do {
		int c = p->c;

		if (!quoted && !bare && is_bare(c))
			row[length++] = '"';
		row[length++] = (char)c;
		advance(p);
		bare = !quoted && is_bare(c);
		/* The end of a cut file must not pass for a whole id. */
		if (bare && !is_bare(p->c) && (p->c >= 0 || !p->depth)) {
			row[length++] = '"';
			bare = false;
		}
		if (!quoted && (c == '{' || c == '['))
			p->depth++;
		if (!quoted && (c == '}' || c == ']') && p->depth > outer)
			p->depth--;
		/* Text that was cut in JavaScript has half surrogate pairs, which Jansson refuses. */
		if (escaped && c == 'u' && to_lower(p->c) == 'd')
			p->c = 'e';
		quoted ^= c == '"' && !escaped;
		escaped = quoted && c == '\\' && !escaped;
	} while ((quoted || bare || p->depth > outer) && p->c >= 0 && length <= MAX_ROW &&
		 p->depth <= MAX_DEPTH);
	return length;
}

/* What is left of @path after @key. */
static const char *follow_key(const struct parser *p, const char *path, const char *key)
{
	size_t length = strlen(key);

	if (!path || !*path)
		return NULL;
	if (!p->input->format->column && !strcasecmp(key, "ids"))
		return "";
	if (strncasecmp(key, path, length) != 0)
		return NULL;
	return !path[length] ? "" : path[length] == '.' ? path + length + 1 : NULL;
}

static void reject(const struct parser *p, const char *cause)
{
	p->input->reject(p->input, cause, p->row_line);
}

static void read_scalar(struct parser *p, const json_t *value, const char *path)
{
	const char *start = json_string_value(value);
	struct span text = { start, start + json_string_length(value) };

	if (!p->found && !*p->hint && has_id_cell(p->input, text))
		memcpy(p->hint, p->keys, sizeof(p->hint));
	if (!path)
		return;
	if (*path && p->input->format->column && !is_null(text))
		reject(p, "this value is no object, so it has no keys");
	else if (span_length(text) > 256)
		reject(p, "the value is too long to be an id");
	else
		take_cell(p->input, text, p->row_line);
}

/*
 * @path is what is left of --column: "author.id" for a row, "id" for its author, "" for the id
 * itself, and NULL for a value that is only searched for a hint. Arrays are looked through.
 */
/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it. */
static void read_value(struct parser *p, json_t *value, const char *path)
{
	size_t outer = strlen(p->keys);
	bool found = false;
	const char *key;
	json_t *member;

	if (json_is_string(value))
		read_scalar(p, value, path);
	for (size_t i = 0; i < json_array_size(value); i++)
		read_value(p, json_array_get(value, i), path);
	if (!json_is_object(value))
		return;
	if (path && !*path)
		reject(p, "the value is an object; name its key too, as in id.value");
	json_object_foreach(value, key, member) {
		const char *rest = follow_key(p, path, key);

		if (rest && found) {
			reject(p, "two keys of an object have that name");
			continue;
		}
		found |= !!rest;
		p->found += rest && !*rest;
		if (!p->found)
			snprintf(p->keys + outer, sizeof(p->keys) - outer, "%s%s", outer ? "." : "",
				 key);
		read_value(p, member, rest);
	}
	p->keys[outer] = '\0';
	p->lacking += path && *path && !found;
}

static int read_row(struct parser *p, struct snowflake_cause *cause)
{
	/* The last character may come with two quotes. */
	static char text[MAX_ROW + 3];
	size_t length = copy_row(p, text);
	json_error_t error;
	json_t *row;

	if (length > MAX_ROW)
		return refuse(
			cause, EINVAL,
			"line %" PRIu64
			": a JSON value is longer than 64 MiB; give the rows as a bare array, or as JSON Lines",
			p->row_line);
	if (p->depth > MAX_DEPTH)
		return 0;
	row = json_loadb(text, length, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL,
			 &error);
	if (!row)
		return refuse(cause, EINVAL, "line %" PRIu64 ": the JSON is %s: %s",
			      p->row_line + (error.line > 0 ? error.line - 1 : 0),
			      p->c < 0 && p->depth ? "cut short" : "not valid",
			      make_printable(error.text));
	read_value(p, row, p->input->format->column ?: "id");
	json_decref(row);
	return 0;
}

int read_json(struct lines *lines, struct snowflake_cause *cause)
{
	struct parser p = {
		.input = lines->input,
		.head = lines->now.text,
		.head_ended = !lines->now.cut && lines->input->stream.lines == lines->now.number,
		.line = lines->now.number,
	};

	for (advance(&p); p.c >= 0 && p.depth <= MAX_DEPTH;) {
		p.row_line = p.line;
		p.depth += p.c == '[';
		/* Between rows may also stand a Markdown fence, and the BOM of a joined file. */
		if (p.c && strchr("[, \t\n`\ufeff", p.c)) {
			advance(&p);
		} else if (p.c == ']' && p.depth) {
			p.depth--;
			advance(&p);
		} else if (read_row(&p, cause)) {
			return -EINVAL;
		}
	}
	if (p.depth)
		return refuse(cause, EINVAL, "line %" PRIu64 ": the JSON %s", p.line,
			      p.depth > MAX_DEPTH ? "nests deeper than 256 levels" :
						    "is cut short");
	p.input->empty += p.lacking;
	if (p.found || !p.lacking)
		return 0;
	return refuse(cause, EINVAL, "no object of this JSON has %s%s%s",
		      p.input->format->column ? "that key" : "the key id",
		      *p.hint ? "; try --column " : "",
		      *p.hint ? QUOTED(p.hint, strlen(p.hint)) : "");
}
