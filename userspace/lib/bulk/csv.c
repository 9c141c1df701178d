// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>

#include "csv.h"

/* A real id has this many characters in any encoding. */
#define LONG_ID_LENGTH 10

struct span snowflake_csv_take(struct span *line, char delimiter)
{
	struct span cell = { line->at, line->at };
	bool quoted = false;

	for (; cell.end < line->end && (*cell.end != delimiter || quoted); cell.end++)
		if (*cell.end == '"' &&
		    (quoted || cell.end == cell.at || cell.end[-1] == '"' || cell.end[-1] == ' '))
			quoted = !quoted;
	line->at = cell.end < line->end ? cell.end + 1 : NULL;
	return cell;
}

size_t snowflake_csv_heading(struct csv *csv, struct span line, const char *delimiters,
			     const char *name)
{
	size_t found = 0;

	snowflake_span_take(&line, "\ufeff");
	for (; *delimiters; delimiters++) {
		/* [1] is for names in the same letter case, which beat those in another. */
		size_t matches[2] = { 0 }, index[2] = { 0 }, columns = 0;

		for (struct span rest = line; rest.at; columns++) {
			struct span cell = snowflake_csv_take(&rest, *delimiters);

			cell = snowflake_span_trim(cell.at, span_length(cell));
			if (snowflake_span_is(cell, name)) {
				bool exact = !memcmp(cell.at, name, span_length(cell));

				matches[exact]++;
				index[exact] = columns;
			}
		}
		if ((matches[0] || matches[1]) && (!found || columns > csv->columns)) {
			found = matches[1] ?: matches[0];
			csv->index = index[matches[1] > 0];
			csv->columns = columns;
			csv->delimiter = columns > 1 ? *delimiters : '\n';
		}
	}
	return found;
}

/* The length of @cell if it could be an id in some encoding, else 0. */
static size_t id_length(struct span cell)
{
	size_t digits = 0, length;

	cell = snowflake_span_trim(cell.at, span_length(cell));
	for (const char *at = cell.at; at < cell.end; at++) {
		if (!is_digit(*at) && !is_letter(*at) && *at != '-')
			return 0;
		digits += is_digit(*at);
	}
	length = span_length(cell);
	/* A word is none, and only a UUID has hyphens after its start; a date does not count. */
	if (!digits || length > 36 || (length < 36 && memchr(cell.at + 1, '-', length - 1)))
		return 0;
	return length;
}

struct row {
	/* @filled counts up to the last cell that is not blank. @length is of the wanted cell. */
	size_t cells, filled, length;
	bool open_quote, escaped;
	/* Of the current line: where the wanted cell starts, and whether quotes cover a delimiter. */
	const char *start;
	bool covered;
	/* As in struct csv. */
	uint64_t other_ids;
};

static void keep(struct csv *csv, struct row *row, char c)
{
	if (c != ' ' && c != '\t')
		row->filled = row->cells;
	if (row->cells != csv->index + 1 || row->length > SNOWFLAKE_MAX_LINE)
		return;
	if (row->length < SNOWFLAKE_MAX_LINE)
		csv->cell[row->length] = c;
	row->length++;
}

static uint64_t column_bit(size_t index)
{
	return 1ULL << (index < CSV_ID_COLUMNS ? index : CSV_ID_COLUMNS - 1);
}

/* Nothing can move an id out of the first column, or into it. */
static void note_other_id(const struct csv *csv, struct row *row, struct span cell)
{
	if (csv->index && row->cells != csv->index + 1 && span_length(cell) >= LONG_ID_LENGTH &&
	    (csv->quoting == CSV_UNKNOWN || csv->quoting == CSV_PLAIN) && row->cells > 1 &&
	    id_length(cell) >= LONG_ID_LENGTH)
		row->other_ids |= column_bit(row->cells - 1);
}

static void split_line(struct csv *csv, struct row *row, struct span line)
{
	const char *cell = line.at;
	bool just_closed = false;

	row->start = row->cells == csv->index + 1 && !row->open_quote ? line.at : NULL;
	row->covered = row->open_quote;
	row->escaped = false;
	for (const char *at = line.at; at < line.end; at++) {
		bool reopens = just_closed;

		just_closed = false;
		if (row->escaped || (*at == '\\' && csv->quoting == CSV_MYSQL)) {
			row->escaped = !row->escaped;
			keep(csv, row, *at);
		} else if (*at == '"' && csv->quoting != CSV_PLAIN &&
			   (row->open_quote || reopens || row->filled < row->cells)) {
			just_closed = row->open_quote;
			row->open_quote = !row->open_quote;
			if (reopens)
				keep(csv, row, *at);
		} else if (*at == csv->delimiter && !row->open_quote) {
			note_other_id(csv, row, (struct span){ cell, at });
			cell = at + 1;
			if (row->cells++ == csv->index)
				row->start = at + 1;
		} else {
			row->covered |= *at == csv->delimiter;
			keep(csv, row, *at);
		}
	}
	note_other_id(csv, row, (struct span){ cell, line.end });
}

/*
 * PostgreSQL's COPY and mysql do not quote, and MySQL's OUTFILE writes \" for a quote. In their
 * files, what looks like a quoted cell may cover whole rows. This takes @line for a row of its own,
 * and returns a bit for the length of each other id that it could then have.
 */
static uint64_t hidden_ids(const struct csv *csv, const struct row *row, struct span line)
{
	size_t cells = 1, spare;
	uint64_t lengths = 0;

	for (const char *at = line.at; at < line.end; at++)
		cells += *at == csv->delimiter;
	/* A short line may be a row that goes on, but an id alone is taken for text. */
	if (cells <= csv->index || (cells < csv->columns && (cells == 1 || row->start)))
		return 0;
	/* Each spare delimiter may be inside an earlier cell, and so move the id to the right. */
	spare = csv->columns && cells > csv->columns ? cells - csv->columns : 0;
	if (spare && row->start)
		return 0;
	for (size_t i = 0; i <= csv->index + spare; i++) {
		const char *end = memchr(line.at, csv->delimiter, span_length(line)) ?: line.end;

		if (i >= csv->index && line.at != row->start)
			lengths |= 1ULL << id_length((struct span){ line.at, end });
		line.at = end + (end < line.end);
	}
	return lengths & ~low_bits(cells < csv->columns ? LONG_ID_LENGTH : 1);
}

int snowflake_csv_row(struct csv *csv, struct stream *stream, struct span line, struct span *cell,
		      struct snowflake_cause *cause)
{
	struct row row = { .cells = 1 };
	uint64_t hidden = 0, moved;
	size_t length;

	for (;;) {
		if (span_length(line) > CSV_MAX_LINE) {
			stream_skip_line(stream);
			return refuse(cause, EBADMSG, "the line is longer than 64 MiB");
		}
		split_line(csv, &row, line);
		if (csv->quoting == CSV_UNKNOWN && (row.covered || row.open_quote))
			hidden |= hidden_ids(csv, &row, line);
		if (!(row.open_quote || row.escaped) ||
		    !snowflake_stream_line(stream, CSV_MAX_LINE, &line))
			break;
		keep(csv, &row, '\n');
	}
	if (row.length > SNOWFLAKE_MAX_LINE && !row.open_quote)
		return refuse(cause, EBADMSG, "the cell is longer than 64 KiB");
	if (row.open_quote)
		return refuse(cause, EBADMSG, "a quote is never closed, and hides the rest");
	csv->has_short_rows |= row.cells > 1 && row.cells < csv->columns;
	if (!row.filled)
		return -ENOMSG;
	*cell = (struct span){ csv->cell, csv->cell + row.length };

	/* Beside a long id, the 12 of "12, Main Street" is no id. */
	length = id_length(*cell);
	if (hidden >> (length >= LONG_ID_LENGTH ? LONG_ID_LENGTH : 0))
		return refuse(cause, EBADMSG,
			      "the quoting is ambiguous: a quoted cell here may hide other rows");

	/* A stray delimiter shifts the cells, and some other number would pass for the id. */
	csv->columns = csv->columns ?: row.cells;
	if (csv->headless && row.cells <= csv->index)
		return refuse(cause, EBADMSG, "this row has %zu cells, and so no column %zu",
			      row.cells, csv->index + 1);
	if (csv->headless && row.cells != csv->columns)
		return refuse(cause, EBADMSG, "the first row has %zu cells, and this row has %zu",
			      csv->columns, row.cells);
	csv->has_id = length >= LONG_ID_LENGTH;
	csv->other_ids = row.other_ids;
	/* Spare delimiters move an id to the right, and a line end in a cell moves it to the left. */
	moved = row.cells > csv->columns ? ~(column_bit(csv->index) - 1) :
		row.cells < csv->columns ? UINT64_MAX :
					   0;
	if (row.filled > csv->columns || row.cells <= csv->index ||
	    (!csv->has_id && (row.other_ids & moved)))
		return refuse(cause, EBADMSG, "the heading has %zu cells, and this row has %zu",
			      csv->columns, row.cells);
	return 0;
}
