/* SPDX-License-Identifier: MIT */
#ifndef SNOWFLAKE_STREAM_H
#define SNOWFLAKE_STREAM_H

#include "text/text.h"

#define STREAM_CHUNK 65536

enum charset {
	CHARSET_UNKNOWN,
	/* UTF-8 and binary input pass through as they are. */
	CHARSET_BYTES,
	CHARSET_UTF16LE,
	CHARSET_UTF16BE,
};

struct stream {
	ssize_t (*source)(void *context, void *buf, size_t size);
	void *context;
	/* What is ready to be taken. */
	struct span ready;
	/* The line that the next byte is on. */
	uint64_t line;
	/* The source's negative errno, once it has failed. */
	int err;
	enum charset charset;
	bool ended, after_cr;
	/* Bytes at the start of @input that wait for the rest of their character. */
	size_t held;
	unsigned char input[STREAM_CHUNK];
	char converted[STREAM_CHUNK / 2 * 3];
};

/* Makes @ready non-empty. False at the end, or on an error. */
bool snowflake_stream_fill(struct stream *stream);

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
		stream->line++;
		return '\n';
	}
	return -1;
}

/*
 * Takes a line, and returns false at the end. If *@length is over
 * SNOWFLAKE_MAX_LINE, the line was too long to store.
 */
bool snowflake_stream_line(struct stream *stream, char *line, size_t *length);

#endif /* SNOWFLAKE_STREAM_H */
