/* SPDX-License-Identifier: MIT */
/* Saved text as UTF-8, whatever its encoding and line ends. */
#ifndef SNOWFLAKE_STREAM_H
#define SNOWFLAKE_STREAM_H

#include <iconv.h>
#include <sys/types.h>

#include "text.h"

#define STREAM_CHUNK 65536

/* Start with zeroes, @source and @context. */
struct stream {
	/* Like read(2), but returns a negative errno. */
	ssize_t (*source)(void *context, void *buf, size_t size);
	void *context;
	/* What is ready to be taken. */
	struct span ready;
	/* The number of line ends taken. */
	uint64_t lines;
	/* A negative errno, once reading has failed. */
	int err;
	/* Set @started beforehand for binary input. */
	bool started, ended, after_cr;
	/* NULL unless the input is UTF-16. */
	iconv_t utf16;
	/* Bytes at the start of @input that wait for the rest of their character. */
	size_t held;
	/* Holds a line that began in an earlier chunk. */
	char *joined;
	size_t joined_size;
	char input[STREAM_CHUNK];
	char converted[STREAM_CHUNK / 2 * 3];
};

/* Refills @ready, which must be empty. False at the end, or on an error. */
bool snowflake_stream_fill(struct stream *stream);

/*
 * Takes a line without its end, and returns false if there is none. The caller may change the text,
 * which lasts until the next call. A line longer than @max is only begun: @line is then longer than
 * @max, and the rest stays in the stream.
 */
bool snowflake_stream_line(struct stream *stream, size_t max, struct span *line);

void snowflake_stream_close(struct stream *stream);

/* The next byte, with every kind of line end as '\n'; or -1 at the end. */
static inline int stream_get(struct stream *stream)
{
	while (stream->ready.at != stream->ready.end || snowflake_stream_fill(stream)) {
		unsigned char c = (unsigned char)*stream->ready.at++;
		bool second_half = stream->after_cr && c == '\n';

		stream->after_cr = c == '\r';
		if (second_half)
			continue;
		if (c != '\r' && c != '\n')
			return c;
		stream->lines++;
		return '\n';
	}
	return -1;
}

static inline void stream_skip_line(struct stream *stream)
{
	for (int c = 0; c >= 0 && c != '\n';)
		c = stream_get(stream);
}

#endif /* SNOWFLAKE_STREAM_H */
