// SPDX-License-Identifier: MIT
/*
 * A row is a value at the top, or in the arrays there. Jansson holds a whole value in memory, and
 * has no unsigned 64-bit numbers. So it reads one row at a time, and sees each number in quotes.
 */
#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <string.h>

#include "cells.h"
#include "common/log.h"
#include "json.h"

#define SMALLER_ROWS "give the rows as a bare array, or as JSON Lines"
#define MAX_ROW	     (64 << 20)
#define MAX_MEMORY   (512 << 20)

struct parser {
	struct input *input;
	/* The first line, which has left the stream, and whether its end has too. */
	struct span head;
	bool head_ended;
	/* The next character, or -1; and whether it is in a string, after a backslash, or in a word. */
	int c;
	bool quoted, escaped, bare;
	/* Its line, the arrays that are open around the row, and the row's line and bytes so far. */
	uint64_t line, depth, row_line, length;
	/* Why Jansson was given no more, or NULL. */
	const char *stop;
	/* How often the last key of --column came, and how many objects lacked their key. */
	uint64_t found, lacking;
	/* The keys that lead to the current value, and to the first that looks like an id. */
	char keys[128], hint[128];
};

/* What Jansson has asked for in this row, with malloc's own share. */
static size_t memory;

static void *allocate(size_t size)
{
	memory += size + 2 * sizeof(size_t);
	return malloc(size) ?: (die("out of memory in one JSON value; " SMALLER_ROWS), NULL);
}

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

/* Gives Jansson one byte, so that it reads no further than the row. */
static size_t feed(void *byte, UNUSED size_t size, void *parser)
{
	struct parser *p = parser;
	int c = p->c;
	bool bare = !p->quoted && (is_digit(c) || is_letter(c) || c == '+' || c == '-' || c == '.');

	/* The end of a cut file must not pass for a whole id. */
	if (bare != p->bare && (c >= 0 || !p->depth)) {
		p->bare = bare;
		*(char *)byte = '"';
		return 1;
	}
	p->stop = c < 0			? "the JSON is cut short" :
		  ++p->length > MAX_ROW ? "a JSON value is longer than 64 MiB; " SMALLER_ROWS :
		  memory > MAX_MEMORY ? "a JSON value needs over 512 MiB of memory; " SMALLER_ROWS :
					NULL;
	if (p->stop)
		return 0;
	advance(p);
	/* Text that was cut in JavaScript has half surrogate pairs, which Jansson refuses. */
	if (p->escaped && c == 'u' && to_lower(p->c) == 'd')
		p->c = 'e';
	p->quoted ^= c == '"' && !p->escaped;
	p->escaped = p->quoted && c == '\\' && !p->escaped;
	*(char *)byte = (char)c;
	return 1;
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
/* NOLINTNEXTLINE(misc-no-recursion): Jansson bounds the depth. */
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

static int read_row(struct parser *p, bool wrapped, struct snowflake_cause *cause)
{
	const char *path = p->input->format->column ?: "id";
	json_error_t error;
	json_t *row;
	void *first;

	p->row_line = p->line;
	p->length = 0;
	memory = 0;
	row = json_load_callback(feed, p,
				 JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES |
					 JSON_ALLOW_NUL,
				 &error);
	if (!row)
		return refuse(
			cause, EINVAL, "line %" PRIu64 ": %s",
			p->row_line + (error.line > 0 && !p->stop ? error.line - 1 : 0),
			p->stop ?: TEXT("the JSON is not valid: %s", make_printable(error.text)));
	first = json_object_iter(row);
	wrapped &= json_object_size(row) == 1 && !follow_key(p, path, json_object_iter_key(first));
	read_value(p, wrapped ? json_object_iter_value(first) : row, path);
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
	/* Twitter's: window.YTD.tweets.part0 = [{"tweet": ROW}, ...], and perhaps further parts. */
	bool archive = *without_spaces(p.head).at == 'w', naming = false;

	json_set_alloc_funcs(allocate, free);
	for (advance(&p); p.c >= 0;) {
		naming = archive && !p.depth && (p.c == 'w' || (naming && p.c != '['));
		/* Between rows may also stand a Markdown fence, and the BOM of a joined file. */
		if (naming || (p.c && strchr("[,; \t\n`\ufeff", p.c)) || (p.c == ']' && p.depth)) {
			p.depth += (p.c == '[') - (p.c == ']');
			advance(&p);
		} else if (read_row(&p, archive, cause)) {
			return -EINVAL;
		}
	}
	if (p.depth || naming)
		return refuse(cause, EINVAL, "line %" PRIu64 ": the JSON is cut short", p.line);
	p.input->empty += p.lacking;
	if (p.found || !p.lacking)
		return 0;
	return refuse(cause, EINVAL, "no object of this JSON has %s%s%s",
		      p.input->format->column ? "that key" : "the key id",
		      *p.hint ? "; try --column " : "",
		      *p.hint ? QUOTED(p.hint, strlen(p.hint)) : "");
}
