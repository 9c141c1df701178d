/* SPDX-License-Identifier: MIT */
/* The lines of an input, with a look at the next one. */
#ifndef CTL_LINES_H
#define CTL_LINES_H

#include "input.h"

struct line {
	struct span text;
	uint64_t number;
	/* It is longer than @max, and the rest of it is still in the stream. */
	bool cut;
};

struct lines {
	struct input *input;
	size_t max;
	struct line now, next;
	bool peeked;
	/* Where @now's text is kept while the stream is past it. */
	char *copy;
	size_t copy_size;
};

/* Moves to the next line. False at the end. */
static inline bool lines_next(struct lines *lines)
{
	struct stream *stream = &lines->input->stream;

	if (lines->peeked) {
		lines->now = lines->next;
		lines->peeked = false;
		return true;
	}
	lines->now.number = stream->lines + 1;
	if (!snowflake_stream_line(stream, lines->max, &lines->now.text))
		return false;
	lines->now.cut = span_length(lines->now.text) > lines->max;
	return true;
}

/* Fills @next, and moves the text of @now. False at the end, or if the next line is too long. */
bool lines_peek(struct lines *lines);

/* After lines_peek(), adds the next line to this one, with a space. False if that is too long. */
bool lines_join(struct lines *lines);

/* Turns the characters that draw boxes into '-', '|' and '+', in place; and drops blanks after one. */
void plain_borders(struct span *text);

#endif /* CTL_LINES_H */
