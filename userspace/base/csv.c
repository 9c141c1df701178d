// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>

#include "csv.h"

/* A real id has this many characters in any encoding. */
#define LONG_ID_LENGTH 10

struct span snowflake_csv_take(struct span *line, char delimiter, bool quotes)
{
	struct span cell = { line->at, line->at };
	bool quoted = false;

	for (; cell.end < line->end && (*cell.end != delimiter || quoted); cell.end++)
		if (quotes && *cell.end == '"' &&
		    (quoted || cell.end == cell.at || cell.end[-1] == '"' || cell.end[-1] == ' '))
			quoted = !quoted;
	line->at = cell.end < line->end ? cell.end + 1 : NULL;
	return cell;
}

void snowflake_heading_try(struct heading *heading, struct span cell, size_t index)
{
	bool exact;

	cell = snowflake_span_trim(cell.at, span_length(cell));
	if (!snowflake_span_is(cell, heading->name))
		return;
	exact = !memcmp(cell.at, heading->name, span_length(cell));
	if (exact < heading->exact)
		return;
	heading->matches = exact > heading->exact ? 1 : heading->matches + 1;
	heading->index = index;
	heading->exact = exact;
}

size_t snowflake_csv_heading(struct csv *csv, struct span line, const char *delimiters,
			     const char *name)
{
	size_t found = 0;

	snowflake_span_take(&line, "\ufeff");
	for (; *delimiters; delimiters++) {
		struct heading heading = { .name = name };
		size_t columns = 0;

		for (struct span rest = line; rest.at; columns++)
			snowflake_heading_try(
				&heading, snowflake_csv_take(&rest, *delimiters, true), columns);
		if (heading.matches && (!found || columns > csv->columns)) {
			found = heading.matches;
			csv->index = heading.index;
			csv->columns = columns;
			csv->delimiter = columns > 1 ? *delimiters : '\n';
		}
	}
	return found;
}

/* Whether @cell could be a real id in some encoding. It is asked of every cell, so it is quick. */
static bool has_id_shape(struct span cell)
{
	size_t digits = 0, length;

	cell = snowflake_span_trim(cell.at, span_length(cell));
	length = span_length(cell);
	if (length < LONG_ID_LENGTH || length > 36)
		return false;
	for (const char *at = cell.at; at < cell.end; at++) {
		if (!is_digit(*at) && !is_letter(*at) && *at != '-')
			return false;
		digits += is_digit(*at);
	}
	/* A word is none, and only a UUID has hyphens after its start; a date does not count. */
	return digits && (length == 36 || !memchr(cell.at + 1, '-', length - 1));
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
	    has_id_shape(cell))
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

static enum csv_likeness likelier(enum csv_likeness a, enum csv_likeness b)
{
	return a > b ? a : b;
}

/*
 * PostgreSQL's COPY and mysql do not quote, and MySQL's OUTFILE writes \" for a quote. In their
 * files, what looks like a quoted cell may cover whole rows. This takes @line for a row of its own,
 * and says how much the best of its other candidates looks like an id.
 */
static enum csv_likeness hidden_id(const struct csv *csv, const struct row *row, struct span line)
{
	enum csv_likeness best = CSV_NO_ID;
	size_t cells = span_count(line, csv->delimiter) + 1, spare;

	/* A short line may be a row that goes on, but an id alone is taken for text. */
	if (cells <= csv->index || (cells < csv->columns && (cells == 1 || row->start)))
		return CSV_NO_ID;
	/* Each spare delimiter may be inside an earlier cell, and so move the id to the right. */
	spare = csv->columns && cells > csv->columns ? cells - csv->columns : 0;
	if (spare && row->start)
		return CSV_NO_ID;
	for (size_t i = 0; i <= csv->index + spare; i++) {
		const char *end = memchr(line.at, csv->delimiter, span_length(line)) ?: line.end;

		if (i >= csv->index && line.at != row->start)
			best = likelier(best,
					csv->judge(csv->context, (struct span){ line.at, end }));
		line.at = end + (end < line.end);
	}
	return cells < csv->columns && best == CSV_SMALL_NUMBER ? CSV_NO_ID : best;
}

int snowflake_csv_row(struct csv *csv, struct stream *stream, struct span line, struct span *cell,
		      struct snowflake_cause *cause)
{
	struct row row = { .cells = 1 };
	enum csv_likeness hidden = CSV_NO_ID;
	uint64_t moved;

	for (;;) {
		if (span_length(line) > CSV_MAX_LINE) {
			stream_skip_line(stream);
			return refuse(cause, EBADMSG, "the line is longer than 64 MiB");
		}
		split_line(csv, &row, line);
		if (csv->quoting == CSV_UNKNOWN && (row.covered || row.open_quote))
			hidden = likelier(hidden, hidden_id(csv, &row, line));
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

	/* Beside a real id, neither the 12 of "12, Main Street" nor a parcel's number is one. */
	if (hidden && hidden >= (csv->judge(csv->context, *cell) ?: CSV_LARGE_NUMBER))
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
	csv->has_id = has_id_shape(*cell);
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
