// SPDX-License-Identifier: MIT
/* Items from a list, a CSV column or raw ids. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "stream.h"

#define MAX_LINES_BEFORE_HEADING 100
#define NO_DELIMITER		 (-2)

struct snowflake_reader {
	unsigned int format;
	char *column;
	/* Of the heading; @columns is 0 until it has been found. */
	size_t index, columns;
	int delimiter;
	bool done;
	char text[SNOWFLAKE_MAX_LINE];
	struct stream stream;
};

int snowflake_reader_open(struct snowflake_reader **reader, unsigned int format, const char *column,
			  ssize_t (*source)(void *context, void *buf, size_t size), void *context)
{
	struct snowflake_reader *made;

	*reader = NULL;
	if (format > SNOWFLAKE_FORMAT_RAW || (format == SNOWFLAKE_FORMAT_CSV) != !!column)
		return -EINVAL;
	made = calloc(1, sizeof(*made));
	if (!made)
		return -ENOMEM;
	made->column = column ? strdup(column) : NULL;
	if (column && !made->column) {
		free(made);
		return -ENOMEM;
	}
	made->format = format;
	made->stream.source = source;
	made->stream.context = context;
	made->stream.line = 1;
	if (format == SNOWFLAKE_FORMAT_RAW)
		made->stream.charset = CHARSET_BYTES;
	*reader = made;
	return 0;
}

void snowflake_reader_close(struct snowflake_reader *reader)
{
	if (reader)
		free(reader->column);
	free(reader);
}

static int next_line(struct snowflake_reader *reader, struct snowflake_item *item,
		     struct snowflake_cause *cause)
{
	do {
		item->line = reader->stream.line;
		if (!snowflake_stream_line(&reader->stream, reader->text, &item->length))
			return 0;
		if (item->length > SNOWFLAKE_MAX_LINE)
			return refuse(cause, EBADMSG, "the line is longer than 64 KiB");
	} while (!span_length(snowflake_span_trim(reader->text, item->length)));
	item->text = reader->text;
	return 0;
}

/* A list of decimal ids would pass for raw ids from the 2030s. */
static bool is_decimal_list(struct span span)
{
	for (const char *at = span.at; at < span.end; at++)
		if (!is_digit(*at) && *at != '\n' && *at != '\r')
			return false;
	return span_length(span) >= 16;
}

static int next_raw(struct snowflake_reader *reader, struct snowflake_item *item,
		    struct snowflake_cause *cause)
{
	struct stream *stream = &reader->stream;

	item->line = stream->line++;
	if (item->line == 1 && snowflake_stream_fill(stream) && is_decimal_list(stream->ready))
		return refuse(cause, EINVAL, "this is decimal text, not raw ids");
	item->length = sizeof(uint64_t);
	if (span_length(stream->ready) >= item->length) {
		item->text = stream->ready.at;
		stream->ready.at += item->length;
		return 0;
	}
	for (size_t i = 0; i < item->length; i++) {
		if (!span_length(stream->ready) && !snowflake_stream_fill(stream))
			return i ? refuse(cause, EBADMSG, "it has only %zu of its 8 bytes", i) : 0;
		reader->text[i] = *stream->ready.at++;
	}
	item->text = reader->text;
	return 0;
}

struct heading {
	size_t columns, index, matches;
	bool exact;
};

/* A name in the same letter case beats one in another. */
static void match_name(struct span cell, const char *column, struct heading *heading)
{
	struct span name = snowflake_span_trim(cell.at, span_length(cell));
	bool exact;

	if (!snowflake_span_is(name, column))
		return;
	exact = !memcmp(name.at, column, span_length(name));
	if (exact && !heading->exact)
		heading->matches = 0;
	if (exact || !heading->exact) {
		heading->index = heading->columns;
		heading->exact = exact;
		heading->matches++;
	}
}

static struct heading split_heading(struct span line, char delimiter, const char *column)
{
	struct heading heading = { 0 };
	bool quoted = false;
	const char *start;

	snowflake_span_take(&line, "\ufeff");
	start = line.at;
	for (const char *at = line.at;; at++) {
		if (at == line.end || (*at == delimiter && !quoted)) {
			match_name((struct span){ start, at }, column, &heading);
			heading.columns++;
			if (at == line.end)
				return heading;
			start = at + 1;
		} else if (*at == '"' && (quoted || at == start || strchr("\" ", at[-1]))) {
			quoted = !quoted;
		}
	}
}

static int find_heading(struct snowflake_reader *reader, struct snowflake_cause *cause)
{
	struct heading best = { 0 };
	size_t length;

	while (!best.matches) {
		if (reader->stream.line > MAX_LINES_BEFORE_HEADING + 1 ||
		    !snowflake_stream_line(&reader->stream, reader->text, &length))
			return refuse(cause, EINVAL, "no heading names that column");
		for (const char *d = ",;\t|"; *d && length <= SNOWFLAKE_MAX_LINE; d++) {
			struct span line = { reader->text, reader->text + length };
			struct heading heading = split_heading(line, *d, reader->column);

			if (heading.matches && heading.columns > best.columns) {
				best = heading;
				reader->delimiter = heading.columns > 1 ? *d : NO_DELIMITER;
			}
		}
	}
	if (best.matches > 1)
		return refuse(cause, EINVAL, "%zu columns have that name; rename all but one",
			      best.matches);
	reader->index = best.index;
	reader->columns = best.columns;
	return 0;
}

struct row {
	/* @filled counts up to the last cell that is not blank. */
	size_t cells, filled, length;
	bool open_quote;
};

static void keep(struct snowflake_reader *reader, struct row *row, int c)
{
	if (c != ' ' && c != '\t')
		row->filled = row->cells;
	if (row->cells != reader->index + 1 || row->length > SNOWFLAKE_MAX_LINE)
		return;
	if (row->length < SNOWFLAKE_MAX_LINE)
		reader->text[row->length] = (char)c;
	row->length++;
}

/* Stores only the wanted cell, so the others may be of any size. False at the end. */
static bool read_row(struct snowflake_reader *reader, struct row *row)
{
	bool just_closed = false;
	int c;

	*row = (struct row){ .cells = 1 };
	while ((c = stream_get(&reader->stream)) >= 0 && (c != '\n' || row->open_quote)) {
		bool reopens = just_closed;

		just_closed = c == '"' && row->open_quote;
		if (c == '"' && (row->open_quote || reopens || row->filled < row->cells)) {
			row->open_quote = !row->open_quote;
			if (reopens)
				keep(reader, row, c);
		} else if (c == reader->delimiter && !row->open_quote) {
			row->cells++;
		} else {
			keep(reader, row, c);
		}
	}
	return c >= 0 || row->filled || row->open_quote;
}

static int next_cell(struct snowflake_reader *reader, struct snowflake_item *item,
		     struct snowflake_cause *cause)
{
	struct row row;

	if (!reader->columns && find_heading(reader, cause))
		return -EINVAL;
	do {
		item->line = reader->stream.line;
		if (!read_row(reader, &row))
			return 0;
		if (row.open_quote)
			return refuse(cause, EBADMSG,
				      "a quote is never closed, and hides the rest");
		if (row.length > SNOWFLAKE_MAX_LINE)
			return refuse(cause, EBADMSG, "the cell is longer than 64 KiB");
		/* Files that were joined repeat their heading. */
	} while (!row.filled ||
		 snowflake_span_is(snowflake_span_trim(reader->text, row.length), reader->column));

	/* A stray delimiter shifts the cells, and some other number would pass for the id. */
	if (row.filled > reader->columns || row.cells <= reader->index)
		return refuse(cause, EBADMSG, "the heading has %zu cells, and this row has %zu",
			      reader->columns, row.cells);
	item->text = reader->text;
	item->length = row.length;
	return 0;
}

int snowflake_reader_next(struct snowflake_reader *reader, struct snowflake_item *item,
			  struct snowflake_cause *cause)
{
	int err;

	*item = (struct snowflake_item){ 0 };
	if (reader->done)
		return 0;
	if (reader->format == SNOWFLAKE_FORMAT_LINES)
		err = next_line(reader, item, cause);
	else if (reader->format == SNOWFLAKE_FORMAT_CSV)
		err = next_cell(reader, item, cause);
	else
		err = next_raw(reader, item, cause);

	/* The item that a failure cut short is no item. */
	if (reader->stream.err)
		err = refuse(cause, -reader->stream.err, "%s",
			     strerrordesc_np(-reader->stream.err) ?: "unknown error");
	if (err)
		item->text = NULL;
	if (!item->text)
		item->length = 0;
	reader->done = reader->stream.err || (err && err != -EBADMSG);
	return err;
}
