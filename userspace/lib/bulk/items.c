// SPDX-License-Identifier: MIT
/* Items from a list, a CSV column or raw ids. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/csv.h"

struct snowflake_reader {
	unsigned int format;
	char *column;
	bool done;
	/* The number of raw ids so far, and one that came in pieces. */
	uint64_t raw_ids;
	char raw[sizeof(uint64_t)];
	struct csv csv;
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
	made->csv.quoting = CSV_RFC;
	made->stream.source = source;
	made->stream.context = context;
	made->stream.started = format == SNOWFLAKE_FORMAT_RAW;
	*reader = made;
	return 0;
}

void snowflake_reader_close(struct snowflake_reader *reader)
{
	if (!reader)
		return;
	snowflake_stream_close(&reader->stream);
	free(reader->column);
	free(reader);
}

static int next_line(struct snowflake_reader *reader, struct snowflake_item *item,
		     struct snowflake_cause *cause)
{
	struct span line;

	do {
		item->line = reader->stream.lines + 1;
		if (!snowflake_stream_line(&reader->stream, SNOWFLAKE_MAX_LINE, &line))
			return 0;
		item->length = span_length(line);
		if (item->length > SNOWFLAKE_MAX_LINE) {
			stream_skip_line(&reader->stream);
			return refuse(cause, EBADMSG, "the line is longer than 64 KiB");
		}
	} while (!span_length(snowflake_span_trim(line.at, item->length)));
	item->text = line.at;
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

	item->line = ++reader->raw_ids;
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
		reader->raw[i] = *stream->ready.at++;
	}
	item->text = reader->raw;
	return 0;
}

static int find_heading(struct snowflake_reader *reader, struct snowflake_cause *cause)
{
	size_t matches = 0;
	struct span line;

	while (!matches) {
		if (reader->stream.lines > CSV_LINES_BEFORE_HEADING ||
		    !snowflake_stream_line(&reader->stream, SNOWFLAKE_MAX_LINE, &line))
			return refuse(cause, EINVAL, "no heading names that column");
		if (span_length(line) > SNOWFLAKE_MAX_LINE)
			stream_skip_line(&reader->stream);
		else
			matches = snowflake_csv_heading(&reader->csv, line, CSV_DELIMITERS,
							reader->column);
	}
	if (matches > 1)
		return refuse(cause, EINVAL, "%zu columns have that name; rename all but one",
			      matches);
	return 0;
}

static int next_cell(struct snowflake_reader *reader, struct snowflake_item *item,
		     struct snowflake_cause *cause)
{
	struct span line, cell;
	int err;

	if (!reader->csv.columns && find_heading(reader, cause))
		return -EINVAL;
	do {
		item->line = reader->stream.lines + 1;
		if (!snowflake_stream_line(&reader->stream, CSV_MAX_LINE, &line))
			return 0;
		err = snowflake_csv_row(&reader->csv, &reader->stream, line, &cell, cause);
		if (err == -EBADMSG)
			return err;
		/* Files that were joined repeat their heading. */
	} while (err || snowflake_span_is(snowflake_span_trim(cell.at, span_length(cell)),
					  reader->column));
	item->text = cell.at;
	item->length = span_length(cell);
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
		err = refuse(cause, -reader->stream.err, "%s", strerror(-reader->stream.err));
	if (err)
		item->text = NULL;
	if (!item->text)
		item->length = 0;
	reader->done = reader->stream.err || (err && err != -EBADMSG);
	return err;
}
