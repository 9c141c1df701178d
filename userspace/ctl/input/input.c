// SPDX-License-Identifier: MIT
/*
 * Telling what each line is. A line is passed over only if it cannot hold an id of the wanted
 * column; every other one is taken or rejected, so that no row is lost without a word.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cells.h"
#include "common/find.h"
#include "common/log.h"
#include "drawn.h"
#include "json.h"

#define QUOTING_HINT \
	"; give --quoting none for COPY, mysql -B or sqlite3, mysql for INTO OUTFILE, or csv"

enum shape {
	/* One id a line; with --column, the lines outside any table. */
	LIST,
	DELIMITED,
	/* A line for each cell: psql's \x, mysql's \G and sqlite3's line mode. */
	RECORDS,
};

struct reader {
	struct lines lines;
	enum shape shape;
	/* Whether a line that is not blank has come, and whether the column has been found. */
	bool begun, found;
	unsigned int titles;
	/* The first line that starts like JSON where a heading was sought. */
	uint64_t json_line;
	struct drawn drawn;
	struct csv csv;
	/* The columns with an id beside a wanted one; and for each, the first line with one instead. */
	uint64_t id_columns, instead[CSV_ID_COLUMNS];
};

static void reject(struct reader *reader, const char *cause)
{
	reader->lines.input->reject(reader->lines.input, cause, reader->lines.now.number);
}

static bool is_record_mark(struct span line)
{
	const char *start = line.at;

	while (line.at < line.end && strchr("+-*", *line.at))
		line.at++;
	return line.at > start && (snowflake_span_take(&line, "[ RECORD ") ||
				   memmem(line.at, span_length(line), ". row ***", 9));
}

/* Reads "NAME = value" if it has the wanted name, and one of @marks in place of the '='. */
static bool read_labelled(struct reader *reader, const char *marks)
{
	struct input *input = reader->lines.input;
	struct span line = reader->lines.now.text;

	if (span_length(line) > 1 && *line.at == '|' && line.end[-1] == '|')
		line = (struct span){ line.at + 1, line.end - 1 };
	line = without_spaces(line);
	if (!snowflake_span_take(&line, input->format->column ?: "id"))
		return false;
	line = without_spaces(line);
	if (line.at == line.end || !*line.at || !strchr(marks, *line.at++))
		return false;
	take_cell(input, line, reader->lines.now.number);
	reader->shape = RECORDS;
	reader->found = true;
	return true;
}

static bool holds_id(const struct input *input, struct span line)
{
	return find_next(&input->format->decoder, line.at, span_length(line), &(struct found){ 0 });
}

/* Other columns are passed over, but not the rows of another file that was joined to this one. */
static void read_record_line(struct reader *reader)
{
	struct span line = reader->lines.now.text;
	const char *mark = line.at;

	while (mark < line.end && !strchr("|:=", *mark))
		mark++;
	if (!read_labelled(reader, "|:=") &&
	    has_id_cell(reader->lines.input, (struct span){ line.at, mark }))
		reject(reader, "this id has no column name before it, as the other lines do");
}

static void note_other_ids(struct reader *reader)
{
	if (reader->csv.has_id) {
		reader->id_columns |= reader->csv.other_ids;
		return;
	}
	for (size_t i = 0; i < CSV_ID_COLUMNS; i++)
		if (reader->csv.other_ids >> i & 1 && !reader->instead[i])
			reader->instead[i] = reader->lines.now.number;
}

/*
 * A row whose cells were moved can have the usual width, if there is no heading or if a part of it
 * is on another line. A column whose ids only ever stand in place of the wanted ones gives it away.
 */
static void reject_moved_ids(struct reader *reader)
{
	if (!reader->csv.headless && !reader->csv.has_short_rows)
		return;
	for (size_t i = 0; i < CSV_ID_COLUMNS; i++)
		if (reader->instead[i] && !(reader->id_columns >> i & 1))
			reader->lines.input->reject(
				reader->lines.input,
				"the id is in another column, as after a delimiter or line end inside a cell; if the columns are right, give --quoting csv",
				reader->instead[i]);
}

static void read_delimited(struct reader *reader)
{
	struct input *input = reader->lines.input;
	struct span line = reader->lines.now.text, cell;
	bool quotes =
		memchr(line.at, '"', span_length(line)) || memchr(line.at, '\\', span_length(line));
	struct snowflake_cause cause;
	int err = snowflake_csv_row(&reader->csv, &input->stream, line, &cell, &cause);

	if (!err)
		note_other_ids(reader);
	if (err == -EBADMSG) {
		bool unsure = quotes && reader->csv.quoting == CSV_UNKNOWN;

		reject(reader, TEXT("%s%s", cause.text, unsure ? QUOTING_HINT : ""));
	} else if (!err && (column_position(input) ||
			    !snowflake_span_is(trimmed(cell), input->format->column))) {
		/* Files that were joined repeat their heading. */
		take_cell(input, cell, reader->lines.now.number);
	}
}

/* 2 for an id at @position, and 1 for a damaged one, which starts a table too, to be refused. */
static int score_split(const struct reader *reader, char delimiter, bool quotes, size_t position,
		       size_t *cells)
{
	int score = 0;

	*cells = 0;
	for (struct span rest = reader->lines.now.text; rest.at;) {
		struct span cell = trimmed(snowflake_csv_take(&rest, delimiter, quotes));

		if (++*cells == position && span_length(cell))
			score = is_value(reader->lines.input, cell) ? 2 : is_digit(*cell.at);
	}
	return score;
}

/* Whether a CSV row starts in @line, with a cell that goes on in the next. */
static bool opens_cell(struct span line)
{
	return span_count(line, '"') % 2 &&
	       (*line.at == '"' || memmem(line.at, span_length(line), ",\"", 2));
}

/* Sets the delimiter that best puts an id at @position. False if the line seems to be no row. */
static bool guess_delimiter(struct reader *reader, size_t position)
{
	size_t best_cells = 0, cells;
	int best = -1;

	for (int quotes = 1; quotes >= 0 && best < 2; quotes--) {
		for (const char *delimiter = CSV_DELIMITERS; *delimiter; delimiter++) {
			int score = score_split(reader, *delimiter, quotes, position, &cells);

			if (score > best ||
			    (score == best && cells > best_cells && (quotes || score == 2))) {
				best = score;
				best_cells = cells;
				reader->csv.delimiter = cells > 1 ? *delimiter : '\n';
			}
		}
	}
	reader->csv.index = position - 1;
	reader->csv.columns = 0;
	if (best > 0 || !opens_cell(reader->lines.now.text))
		return best > 0;
	if (best_cells == 1)
		reader->csv.delimiter = ',';
	return true;
}

/* With --column, takes a line outside any table: a heading, a first row, or a title. */
static int find_table(struct reader *reader, struct snowflake_cause *cause)
{
	struct input *input = reader->lines.input;
	size_t position = column_position(input);
	bool has_ids = has_id_cell(input, reader->lines.now.text);
	size_t matches = snowflake_csv_heading(&reader->csv, reader->lines.now.text, CSV_DELIMITERS,
					       input->format->column);
	int found;

	if (!position && !reader->json_line && starts_json(reader->lines.now.text))
		reader->json_line = reader->lines.now.number;
	/* A number is a name only in a line that is no row, and only if it means another column. */
	if (has_ids || reader->csv.index + 1 == position)
		matches = 0;
	if (position && !matches && (guess_delimiter(reader, position) || has_ids)) {
		reader->shape = DELIMITED;
		reader->found = true;
		reader->csv.headless = true;
		read_delimited(reader);
		return 0;
	}
	found = drawn_heading(&reader->drawn, &reader->lines, cause);
	reader->found |= found || matches;
	if (found)
		return found;
	if (matches > 1)
		return refuse(cause, EINVAL, SAME_NAME, matches);
	if (matches) {
		reader->shape = DELIMITED;
	} else if (read_labelled(reader, "=")) {
		return 0;
	} else if (reader->found && (has_ids || holds_id(input, reader->lines.now.text))) {
		reject(reader, "this row is outside any table");
	} else if (has_ids || (!reader->found && ++reader->titles > CSV_LINES_BEFORE_HEADING)) {
		return refuse(cause, EINVAL, "no heading names that column%s",
			      has_ids ? " above the first id; give its position, such as 1" : "");
	}
	return 0;
}

/* "id" or "order_id", above an export of one column. */
static bool is_list_heading(const struct input *input, struct span line)
{
	line = trimmed(line);
	line.end -= span_length(line) && to_lower(line.end[-1]) == 's';
	for (const char *at = line.at; at < line.end; at++)
		if (!is_letter(*at) && !strchr("_ .", *at))
			return false;
	return span_length(line) >= 2 && !is_value(input, line) &&
	       snowflake_span_is((struct span){ line.end - 2, line.end }, "id");
}

static int read_list_line(struct reader *reader, struct snowflake_cause *cause)
{
	struct input *input = reader->lines.input;
	struct span line = reader->lines.now.text;
	int found = 0;

	/* A line with an id is passed on at once, as the next one may be long in coming. */
	if (!is_value(input, line) && !holds_id(input, line))
		found = drawn_heading(&reader->drawn, &reader->lines, cause);
	if (!found && !is_list_heading(input, reader->lines.now.text))
		take_cell(input, reader->lines.now.text, reader->lines.now.number);
	return found;
}

/* A negative result ends the reading. */
static int read_line(struct reader *reader, struct snowflake_cause *cause)
{
	struct input *input = reader->lines.input;
	struct span *line = &reader->lines.now.text;
	int done = 0;

	if (reader->shape != DELIMITED || reader->csv.delimiter == '|')
		plain_borders(line);
	if (!span_length(*line) || is_rule(*line)) {
		if (reader->shape == LIST)
			drawn_gap(&reader->drawn, &reader->lines);
		else if (reader->shape == RECORDS &&
			 memmem(line->at, span_length(*line), "-+-", 3) &&
			 lines_peek(&reader->lines) && span_length(reader->lines.next.text))
			reject(reader,
			       "a table starts among records; give it as a file of its own");
	} else if (is_footer(input, *line)) {
		drawn_end(&reader->drawn, input);
	} else if (reader->shape == DELIMITED) {
		read_delimited(reader);
	} else if (!span_length(trimmed(*line))) {
		input->empty += reader->drawn.rule.columns == 1;
	} else if (!reader->drawn.position && is_record_mark(*line)) {
		reader->shape = RECORDS;
	} else if (reader->shape == RECORDS) {
		read_record_line(reader);
	} else {
		if (reader->drawn.rule.columns)
			done = drawn_row(&reader->drawn, &reader->lines, cause);
		reader->found |= done;
		if (!done)
			done = (input->format->column ? find_table : read_list_line)(reader, cause);
	}
	return done;
}

static int read_lines(struct reader *reader, struct snowflake_cause *cause)
{
	struct lines *lines = &reader->lines;
	struct input *input = lines->input;
	struct span *line = &lines->now.text;
	bool plain_list = !input->format->column;

	/* The first line may be JSON of any length, of which only the start is needed. */
	lines->max = column_position(input) ? CSV_MAX_LINE : SNOWFLAKE_MAX_LINE;
	while (lines_next(lines)) {
		/* Most lines of most files. */
		if (plain_list && span_length(*line) && !lines->now.cut && is_digit(*line->at) &&
		    is_digit(line->end[-1])) {
			reader->begun = true;
			input->take(input, *line, lines->now.number);
			continue;
		}
		snowflake_span_take(line, "\ufeff");
		if (!reader->begun && !column_position(input) && starts_json(*line))
			return read_json(lines, cause);
		reader->begun |= span_length(trimmed(*line)) && !is_footer(input, *line);
		if (reader->begun && !plain_list)
			lines->max = CSV_MAX_LINE;
		if (lines->now.cut) {
			reject(reader, span_length(*line) < CSV_MAX_LINE / 2 ?
					       "the line is longer than 64 KiB" :
					       "the line is longer than 64 MiB");
			stream_skip_line(&input->stream);
		} else if (read_line(reader, cause) < 0) {
			return -EINVAL;
		}
		plain_list = !input->format->column && reader->shape == LIST &&
			     !reader->drawn.rule.columns;
		if (!input->format->column)
			lines->max = plain_list ? SNOWFLAKE_MAX_LINE : CSV_MAX_LINE;
	}
	drawn_end(&reader->drawn, input);
	reject_moved_ids(reader);
	if (reader->found || (!input->format->column && reader->shape == LIST))
		return 0;
	if (!input->format->column)
		return refuse(cause, EINVAL,
			      "these records have no column named id; give --column");
	return refuse(cause, EINVAL, "%s",
		      !reader->begun	     ? "it is empty, and has no heading" :
		      column_position(input) ? "no row has an id there" :
					       "no heading names that column");
}

int input_read(struct input *input, struct snowflake_cause *cause)
{
	struct reader *reader = must(calloc(1, sizeof(*reader)));
	int err;

	reader->lines.input = input;
	reader->csv.quoting = input->format->quoting;
	reader->csv.judge = judge_cell;
	reader->csv.context = input;
	err = read_lines(reader, cause);
	if (err && !reader->found && reader->json_line)
		err = refuse(cause, EINVAL,
			     "line %" PRIu64 " starts JSON; remove the text above it",
			     reader->json_line);
	if (input->stream.err)
		err = refuse(cause, -input->stream.err, "%s", strerror(-input->stream.err));
	snowflake_stream_close(&input->stream);
	free(reader->lines.copy);
	free(reader);
	return err;
}
