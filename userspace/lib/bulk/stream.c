// SPDX-License-Identifier: MIT
/* Saved text as UTF-8 lines, whatever its encoding and line ends. */
#include <errno.h>
#include <string.h>

#include "stream.h"

/* Reads until @input holds @least bytes or the source ends, and returns how many it holds. */
static size_t read_input(struct stream *stream, size_t least)
{
	size_t have = stream->held;

	while (have < least && !stream->ended) {
		ssize_t got = stream->source(stream->context, stream->input + have,
					     sizeof(stream->input) - have);

		if (got > 0) {
			have += (size_t)got;
		} else if (got != -EINTR) {
			stream->err = (int)got;
			stream->ended = true;
		}
	}
	stream->held = 0;
	return have;
}

/* Without a BOM, UTF-16 shows in the zero half of its first character. */
static enum charset guess_charset(const unsigned char *start, size_t size)
{
	if (size < 2)
		return CHARSET_BYTES;
	if ((start[0] == 0xff && start[1] == 0xfe) || (start[0] && !start[1]))
		return CHARSET_UTF16LE;
	if ((start[0] == 0xfe && start[1] == 0xff) || (!start[0] && start[1]))
		return CHARSET_UTF16BE;
	return CHARSET_BYTES;
}

/* Surrogates are converted one by one: no id holds them, so they only have to be refused. */
static char *put_utf8(char *out, unsigned int unit)
{
	if (unit < 0x80) {
		*out++ = (char)unit;
		return out;
	}
	if (unit < 0x800) {
		*out++ = (char)(0xc0 | unit >> 6);
	} else {
		*out++ = (char)(0xe0 | unit >> 12);
		*out++ = (char)(0x80 | (unit >> 6 & 0x3f));
	}
	*out++ = (char)(0x80 | (unit & 0x3f));
	return out;
}

static void convert_utf16(struct stream *stream, size_t size)
{
	bool big = stream->charset == CHARSET_UTF16BE;
	char *out = stream->converted;

	for (size_t i = 0; i + 1 < size; i += 2)
		out = put_utf8(out, stream->input[i + !big] << 8 | stream->input[i + big]);
	if (size % 2 && stream->ended) {
		/* The file was cut, so its last line must not pass for a whole id. */
		out = put_utf8(out, 0xfffd);
	} else if (size % 2) {
		stream->input[0] = stream->input[size - 1];
		stream->held = 1;
	}
	stream->ready = (struct span){ stream->converted, out };
}

bool snowflake_stream_fill(struct stream *stream)
{
	size_t size = read_input(stream, stream->charset == CHARSET_BYTES ? 1 : 2);
	const char *input = (const char *)stream->input;

	if (stream->charset == CHARSET_UNKNOWN)
		stream->charset = guess_charset(stream->input, size);
	if (stream->charset == CHARSET_BYTES)
		stream->ready = (struct span){ input, input + size };
	else
		convert_utf16(stream, size);
	return size;
}

bool snowflake_stream_line(struct stream *stream, char *line, size_t *length)
{
	size_t used = 0;
	int c;

	while ((c = stream_get(stream)) >= 0 && c != '\n') {
		const char *start = stream->ready.at - 1, *at = start, *end = stream->ready.end;

		while (at < end && *at != '\n' && *at != '\r')
			at++;
		stream->ready.at = at;
		if (used + (size_t)(at - start) > SNOWFLAKE_MAX_LINE) {
			used = SNOWFLAKE_MAX_LINE + 1;
			continue;
		}
		memcpy(line + used, start, (size_t)(at - start));
		used += (size_t)(at - start);
	}
	*length = used;
	return c >= 0 || used;
}
