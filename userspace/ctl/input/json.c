// SPDX-License-Identifier: MIT
/*
 * Each value at the top is a row, and arrays are looked through at any depth. In the functions
 * below, @path is what is left of --column for a value: "author.id" for a row, "id" for its author,
 * "" for the id itself, and NULL for a value that is only stepped over.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cells.h"
#include "common/log.h"
#include "json.h"

#define MAX_DEPTH 256
#define MAX_TOKEN 256

struct parser {
	struct input *input;
	struct snowflake_cause *cause;
	/* The first line, which has left the stream, and whether its end has too. */
	struct span head;
	bool head_ended;
	/* The next character, or -1, and its line. */
	int c;
	uint64_t line;
	unsigned int depth;
	/* The start of the last string or literal. @length may be larger. */
	char token[MAX_TOKEN];
	size_t length;
	/* How often the last key of the path came, and how many objects lacked their key. */
	uint64_t found, lacking;
	/* The keys that lead to the current value, and to the first that looks like an id. */
	char keys[128], hint[128];
};

bool starts_json(struct span line)
{
	int64_t number;

	line = without_spaces(line);
	if (snowflake_span_take(&line, "{")) {
		line = without_spaces(line);
		return line.at == line.end || *line.at == '"' || *line.at == '}';
	}
	if (!snowflake_span_take(&line, "["))
		return false;
	line = without_spaces(line);
	if (line.at == line.end || strchr("[{\"", *line.at))
		return true;
	snowflake_span_take(&line, "-");
	if (!snowflake_span_take(&line, "null"))
		snowflake_span_number(&line, &number);
	line = without_spaces(line);
	return line.at == line.end || *line.at == ',' || snowflake_span_is(line, "]");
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

static int skip_blanks(struct parser *p)
{
	while (p->c == ' ' || p->c == '\t' || p->c == '\n')
		advance(p);
	return p->c;
}

static bool take(struct parser *p, int c)
{
	if (skip_blanks(p) != c)
		return false;
	advance(p);
	return true;
}

static int expected(struct parser *p, const char *what)
{
	if (p->c < 0)
		return refuse(p->cause, EINVAL, "line %" PRIu64 ": the JSON is cut short", p->line);
	return refuse(p->cause, EINVAL, "line %" PRIu64 ": the JSON has %s where %s should be",
		      p->line, QUOTED(&(char){ (char)p->c }, 1), what);
}

static void keep(struct parser *p, int c)
{
	if (p->length < MAX_TOKEN)
		p->token[p->length] = (char)c;
	p->length++;
	advance(p);
}

static struct span token(const struct parser *p)
{
	return (struct span){ p->token,
			      p->token + (p->length < MAX_TOKEN ? p->length : MAX_TOKEN) };
}

/* No id has an escape, so they are only stepped over. */
static int read_string(struct parser *p)
{
	p->length = 0;
	if (!take(p, '"'))
		return expected(p, "a key in quotes");
	while (p->c != '"') {
		if (p->c == '\\')
			keep(p, p->c);
		if (p->c < 0 || p->c == '\n')
			return expected(p, "the end of a string");
		keep(p, p->c);
	}
	advance(p);
	return 0;
}

static int read_scalar(struct parser *p, const char *path)
{
	uint64_t line = p->line;

	if (p->c == '"') {
		if (read_string(p))
			return -EINVAL;
	} else {
		for (p->length = 0;
		     is_digit(p->c) || is_letter(p->c) || (p->c > 0 && strchr("+-.", p->c));)
			keep(p, p->c);
		if (!p->length)
			return expected(p, "a value");
		/* The end of a cut file must not pass for a whole id. */
		if (p->c < 0 && p->depth)
			return expected(p, "more");
	}
	if (!p->found && !*p->hint && has_id_cell(p->input, token(p)))
		memcpy(p->hint, p->keys, sizeof(p->hint));
	if (!path)
		return 0;
	if (*path && p->input->format->column && !is_null(token(p)))
		p->input->reject(p->input, "this value is no object, so it has no keys", line);
	else if (p->length > MAX_TOKEN)
		p->input->reject(p->input, "the value is too long to be an id", line);
	else
		take_cell(p->input, token(p), line);
	return 0;
}

/* What is left of @path after the key that was just read. */
static const char *follow_key(const struct parser *p, const char *path)
{
	size_t length = p->length;

	if (!path || !*path || length > MAX_TOKEN)
		return NULL;
	if (!p->input->format->column && snowflake_span_is(token(p), "ids"))
		return "";
	if (length > strlen(path) || memchr(p->token, 0, length) ||
	    strncasecmp(p->token, path, length) != 0)
		return NULL;
	return !path[length] ? "" : path[length] == '.' ? path + length + 1 : NULL;
}

static int read_value(struct parser *p, const char *path);

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it. */
static int read_object(struct parser *p, const char *path)
{
	size_t outer = strlen(p->keys);
	bool found = false;

	if (path && !*path)
		p->input->reject(p->input,
				 "the value is an object; name its key too, as in id.value",
				 p->line);
	while (skip_blanks(p) != '}') {
		const char *rest;

		if (read_string(p))
			return -EINVAL;
		if (!take(p, ':'))
			return expected(p, "':'");
		rest = follow_key(p, path);
		if (rest && found) {
			p->input->reject(p->input, "two keys of an object have that name", p->line);
			rest = NULL;
		}
		found |= !!rest;
		p->found += rest && !*rest;
		if (!p->found)
			snprintf(p->keys + outer, sizeof(p->keys) - outer, "%s%.*s",
				 outer ? "." : "", (int)span_length(token(p)), p->token);
		if (read_value(p, rest))
			return -EINVAL;
		if (!take(p, ','))
			break;
	}
	p->keys[outer] = '\0';
	p->lacking += path && *path && !found;
	return take(p, '}') ? 0 : expected(p, "',' or '}'");
}

static int read_array(struct parser *p, const char *path)
{
	while (skip_blanks(p) != ']') {
		if (read_value(p, path))
			return -EINVAL;
		if (!take(p, ','))
			break;
	}
	return take(p, ']') ? 0 : expected(p, "',' or ']'");
}

static int read_value(struct parser *p, const char *path)
{
	int opening = skip_blanks(p), err;

	if (opening != '{' && opening != '[')
		return read_scalar(p, path);
	if (p->depth == MAX_DEPTH)
		return refuse(p->cause, EINVAL,
			      "line %" PRIu64 ": the JSON nests deeper than %d levels", p->line,
			      MAX_DEPTH);
	advance(p);
	p->depth++;
	err = opening == '{' ? read_object(p, path) : read_array(p, path);
	p->depth--;
	return err;
}
/* NOLINTEND(misc-no-recursion) */

int read_json(struct lines *lines, struct snowflake_cause *cause)
{
	const char *column = lines->input->format->column;
	struct parser p = {
		.input = lines->input,
		.cause = cause,
		.head = lines->now.text,
		.head_ended = !lines->now.cut && lines->input->stream.lines == lines->now.number,
		.line = lines->now.number,
	};

	advance(&p);
	while (skip_blanks(&p) >= 0) {
		/* A Markdown fence. */
		if (take(&p, '`'))
			continue;
		/* The BOM of a file that was joined to this one. */
		if (take(&p, 0xef) && !(take(&p, 0xbb) && take(&p, 0xbf)))
			return expected(&p, "a value");
		if (read_value(&p, column ?: "id"))
			return -EINVAL;
		take(&p, ',');
	}
	p.input->empty += p.lacking;
	if (p.found || !p.lacking)
		return 0;
	return refuse(cause, EINVAL, "no object of this JSON has %s%s%s",
		      column ? "that key" : "the key id", *p.hint ? "; try --column " : "",
		      *p.hint ? QUOTED(p.hint, strlen(p.hint)) : "");
}
