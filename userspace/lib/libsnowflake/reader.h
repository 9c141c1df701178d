/* SPDX-License-Identifier: MIT */
/* Files of ids as people save them, read a line at a time. A reader is for one thread. */
#ifndef LIBSNOWFLAKE_READER_H
#define LIBSNOWFLAKE_READER_H

#include <sys/types.h>

#include <libsnowflake/api.h>
#include <libsnowflake/cause.h>

LIBSNOWFLAKE_BEGIN

/* The longest line of a list, or wanted cell of a table, in bytes of UTF-8. */
#define SNOWFLAKE_MAX_LINE 65536

/* Text is UTF-8, or UTF-16 of either byte order; lines end with LF, CRLF or CR. */
enum snowflake_format {
	/* An item a line. Blank lines are skipped. */
	SNOWFLAKE_FORMAT_LINES = 0,
	/*
	 * One column of a table with commas, semicolons, tabs or bars. Up to 100
	 * lines may precede the heading. Rows with nothing in them are skipped.
	 * Quotes are those of RFC 4180. A row is refused if one of its lines is
	 * longer than 64 MiB.
	 */
	SNOWFLAKE_FORMAT_CSV = 1,
	/* 8 bytes an item, as the device gives them. */
	SNOWFLAKE_FORMAT_RAW = 2,
};

/* @text is not NUL-terminated, and lasts until the next call. @line counts from 1. */
struct snowflake_item {
	const char *text;
	size_t length;
	uint64_t line;
};

struct snowflake_reader;

/*
 * @source is like read(2), but returns a negative errno. @column is the heading
 * to look for with SNOWFLAKE_FORMAT_CSV, else NULL. -EINVAL, -ENOMEM.
 */
int snowflake_reader_open(struct snowflake_reader **reader, unsigned int format, const char *column,
			  ssize_t (*source)(void *context, void *buf, size_t size), void *context);

/*
 * The next item, or at the end one whose @text is NULL. -EBADMSG refuses the
 * item at @item->line alone. After any other error the input is at its end:
 * -EINVAL if it is not in the format, or the errno of @source.
 */
int snowflake_reader_next(struct snowflake_reader *reader, struct snowflake_item *item,
			  struct snowflake_cause *cause);

/* Accepts NULL. */
void snowflake_reader_close(struct snowflake_reader *reader);

LIBSNOWFLAKE_END

#endif /* LIBSNOWFLAKE_READER_H */
