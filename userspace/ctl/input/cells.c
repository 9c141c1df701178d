// SPDX-License-Identifier: MIT
#include <regex.h>
#include <string.h>

#include "cells.h"
#include "common/find.h"
#include "common/util.h"

struct span without_spaces(struct span text)
{
	while (text.at < text.end && *text.at == ' ')
		text.at++;
	while (text.at < text.end && text.end[-1] == ' ')
		text.end--;
	return text;
}

bool is_null(struct span cell)
{
	static const char *const nulls[] = { "\\N", "NULL", "(null)", "<null>", "[null]" };

	cell = trimmed(cell);
	for (size_t i = 0; i < ARRAY_SIZE(nulls) && span_length(cell) <= 6; i++)
		if (snowflake_span_is(cell, nulls[i]))
			return true;
	return false;
}

/* In base36 a heading is a number too, so a short id must have a digit. */
static bool parse_cell(const struct input *input, struct span cell, struct id_bits *bits)
{
	bool digits = false;

	for (const char *at = cell.at; at < cell.end; at++)
		digits |= is_digit(*at);
	return (digits || span_length(trimmed(cell)) > 10) &&
	       !decoder_parse(&input->format->decoder, cell.at, span_length(cell), bits, NULL);
}

bool is_value(const struct input *input, struct span cell)
{
	struct id_bits bits;

	return is_null(cell) || parse_cell(input, cell, &bits);
}

enum csv_likeness judge_cell(const void *input, struct span cell)
{
	const struct decoder *decoder = &((const struct input *)input)->format->decoder;
	struct snowflake_decoded id;
	struct id_bits bits;

	if (!parse_cell(input, cell, &bits))
		return CSV_NO_ID;
	if (!bits.kind && bits.id < SMALLEST_ID)
		return CSV_SMALL_NUMBER;
	if (decoder_decode(decoder, &bits, &id, NULL) || !decoder_is_plausible(decoder, &id))
		return CSV_LARGE_NUMBER;
	return CSV_PLAUSIBLE_ID;
}

bool has_id_cell(const struct input *input, struct span line)
{
	for (const char *at = line.at;; at++) {
		if (at < line.end && !strchr(CSV_DELIMITERS, *at))
			continue;
		if (judge_cell(input, (struct span){ line.at, at }) >= CSV_LARGE_NUMBER)
			return true;
		if (at == line.end)
			return false;
		line.at = at + 1;
	}
}

static bool take_count(struct span *text)
{
	int64_t count;
	size_t digits = snowflake_span_number(text, &count);

	return digits && digits <= 12;
}

static bool has_footer_shape(struct span line)
{
	if (snowflake_span_take(&line, "(")) {
		/* psql translates the word "rows". */
		if (!take_count(&line) || !snowflake_span_take(&line, " "))
			return false;
		while (line.at < line.end && !is_digit(*line.at) && *line.at != ')')
			line.at++;
		return snowflake_span_is(line, ")");
	}
	if (line.at < line.end && is_digit(*line.at))
		return take_count(&line) &&
		       (snowflake_span_take(&line, " rows ") ||
			snowflake_span_take(&line, " row ")) &&
		       (snowflake_span_take(&line, "in set") ||
			snowflake_span_is(line, "selected."));
	if (snowflake_span_take(&line, "COPY "))
		return take_count(&line) && line.at == line.end;
	if (snowflake_span_take(&line, "Time: "))
		return take_count(&line) && memmem(line.at, span_length(line), " ms", 3);
	if (snowflake_span_take(&line, "```"))
		return span_length(line) < 10;
	return snowflake_span_is(line, "\\.") || snowflake_span_take(&line, "Empty set");
}

bool is_footer(const struct input *input, struct span line)
{
	return has_footer_shape(without_spaces(line)) && !has_id_cell(input, line);
}

bool starts_json(struct span line)
{
	/* Twitter's archive, an object, or an array of rows or of ids. */
	static const char pattern[] =
		"^(window\\.YTD\\.|\\{ *([\"}]|$)|\\[ *([[{\"]|-?(null|[0-9]*) *(,|]?$)))";
	static regex_t regex;

	if (!regex.re_nsub)
		regcomp(&regex, pattern, REG_EXTENDED | REG_ICASE);
	line = without_spaces(line);
	return !regexec(&regex, TEXT("%.*s", (int)span_length(line), line.at), 0, NULL, 0);
}

size_t column_position(const struct input *input)
{
	return max64(span_decimal(span_of(input->format->column ?: ""), 999999999), 0);
}

void take_cell(struct input *input, struct span cell, uint64_t line)
{
	if (!span_length(trimmed(cell)) || is_null(cell))
		input->empty++;
	else
		input->take(input, cell, line);
}
