// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "common/log.h"
#include "lines.h"

/* Puts @text after the first @kept bytes of the copy, and makes that the current line. */
static void keep(struct lines *lines, size_t kept, struct span text)
{
	size_t size = kept + span_length(text);

	if (size >= lines->copy_size) {
		lines->copy_size = 2 * size + 1;
		lines->copy = must(realloc(lines->copy, lines->copy_size));
	}
	memcpy(lines->copy + kept, text.at, span_length(text));
	lines->now.text = (struct span){ lines->copy, lines->copy + size };
}

bool lines_peek(struct lines *lines)
{
	struct line now;

	if (!lines->peeked) {
		if (lines->now.text.at != lines->copy)
			keep(lines, 0, lines->now.text);
		now = lines->now;
		lines->peeked = lines_next(lines);
		lines->next = lines->now;
		lines->now = now;
	}
	return lines->peeked && !lines->next.cut;
}

bool lines_join(struct lines *lines)
{
	size_t length = span_length(lines->now.text);

	if (length + span_length(lines->next.text) >= lines->max)
		return false;
	lines->copy[length] = ' ';
	keep(lines, length + 1, lines->next.text);
	lines->peeked = false;
	return true;
}

static char plain_border(const char *at)
{
	if (!memcmp(at, "\u2500", 3) || !memcmp(at, "\u2501", 3) || !memcmp(at, "\u2550", 3))
		return '-';
	if (!memcmp(at, "\u2502", 3) || !memcmp(at, "\u2503", 3) || !memcmp(at, "\u2551", 3))
		return '|';
	/* The rest of U+2500 to U+257F, and psql's arrow for a cell that goes on. */
	if (!memcmp(at, "\xe2\x94", 2) || !memcmp(at, "\xe2\x95", 2) || !memcmp(at, "\u21b5", 3))
		return '+';
	return 0;
}

void plain_borders(struct span *text)
{
	char *to = memchr(text->at, 0xe2, span_length(*text));
	const char *at = to;

	for (; to && at < text->end; to++) {
		char plain = text->end - at >= 3 ? plain_border(at) : 0;

		*to = plain ?: *at;
		at += plain ? 3 : 1;
	}
	text->end = to ?: text->end;
	for (at = text->end; at > text->at && (at[-1] == ' ' || at[-1] == '\t');)
		at--;
	if (at > text->at && strchr("-|+", at[-1]))
		text->end = at;
}
