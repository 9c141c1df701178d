// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "stream.h"

static bool fail(struct stream *stream, int err)
{
	stream->err = err;
	stream->ended = true;
	return false;
}

/* Reads until @input holds @least bytes or the source ends, and returns how many it holds. */
static size_t read_input(struct stream *stream, size_t least)
{
	size_t have = stream->held;

	while (have < least && !stream->ended) {
		ssize_t got = stream->source(stream->context, stream->input + have,
					     sizeof(stream->input) - have);

		if (got > 0)
			have += (size_t)got;
		else if (got != -EINTR)
			fail(stream, (int)got);
	}
	stream->held = 0;
	return have;
}

/* UTF-16 shows in its BOM, or in the zero half of its first character. */
static bool choose_encoding(struct stream *stream)
{
	const char *start = stream->input;
	bool little = !memcmp(start, "\xff\xfe", 2) || (start[0] && !start[1]);
	bool big = !memcmp(start, "\xfe\xff", 2) || (!start[0] && start[1]);
	iconv_t utf16 = little || big ? iconv_open("UTF-8", big ? "UTF-16BE" : "UTF-16LE") : NULL;

	if ((intptr_t)utf16 == -1)
		return fail(stream, -errno);
	stream->utf16 = utf16;
	return true;
}

static void convert(struct stream *stream, size_t size)
{
	char *in = stream->input, *out = stream->converted;
	size_t room = sizeof(stream->converted);

	/* A broken or cut character becomes "X?", so that no digits before it pass for an id. */
	while (iconv(stream->utf16, &in, &size, &out, &room) == (size_t)-1 &&
	       (errno == EILSEQ || stream->ended)) {
		out = mempcpy(out, "X?", 2);
		room -= 2;
		in += 2;
		size -= size < 2 ? size : 2;
	}
	memmove(stream->input, in, size);
	stream->held = size;
	stream->ready = (struct span){ stream->converted, out };
}

bool snowflake_stream_fill(struct stream *stream)
{
	size_t size;

	do {
		size = read_input(stream, stream->started ? stream->held + 1 : 2);
		if (!stream->started && size >= 2 && !choose_encoding(stream))
			return false;
		stream->started = true;
		if (stream->utf16)
			convert(stream, size);
		else
			stream->ready = (struct span){ stream->input, stream->input + size };
	} while (size && !span_length(stream->ready));
	return size;
}

static const char *find_line_end(struct span text)
{
	/* In steps, or a file with only one kind of line end would be searched whole each time. */
	for (size_t step; (step = span_length(text) < 256 ? span_length(text) : 256);) {
		const char *lf = memchr(text.at, '\n', step);
		const char *cr = memchr(text.at, '\r', lf ? (size_t)(lf - text.at) : step);

		if (cr || lf)
			return cr ?: lf;
		text.at += step;
	}
	return text.end;
}

static bool join(struct stream *stream, struct span *line, struct span more)
{
	size_t used = span_length(*line), size = used + span_length(more);

	if (size > stream->joined_size) {
		char *larger = realloc(stream->joined, 2 * size);

		if (!larger)
			return fail(stream, -ENOMEM);
		stream->joined = larger;
		stream->joined_size = 2 * size;
	}
	memcpy(stream->joined + used, more.at, span_length(more));
	*line = (struct span){ stream->joined, stream->joined + size };
	return true;
}

bool snowflake_stream_line(struct stream *stream, size_t max, struct span *line)
{
	int c;

	*line = (struct span){ stream->input, stream->input };
	while ((c = stream_get(stream)) >= 0 && c != '\n') {
		struct span more = { stream->ready.at - 1, find_line_end(stream->ready) };

		stream->ready.at = more.end;
		if (!span_length(*line) && more.end < stream->ready.end)
			*line = more;
		else if (!join(stream, line, more))
			return false;
		if (span_length(*line) > max)
			break;
	}
	/* The line that a failure cut short is no line. */
	return c >= 0 || (span_length(*line) && !stream->err);
}

void snowflake_stream_close(struct stream *stream)
{
	if (stream->utf16)
		iconv_close(stream->utf16);
	free(stream->joined);
}
