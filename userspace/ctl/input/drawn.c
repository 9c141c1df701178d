// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cells.h"
#include "drawn.h"

bool is_rule(struct span line)
{
	bool dashes = false;

	for (const char *at = line.at; at < line.end; at++) {
		if (!*at || !strchr("-=+|: ", *at))
			return false;
		dashes |= at > line.at && *at == at[-1] && (*at == '-' || *at == '=');
	}
	return dashes;
}

static bool starts_with(struct span line, const char *start)
{
	line = without_spaces(line);
	return snowflake_span_take(&line, start);
}

static bool is_framed(const struct rule *rule)
{
	return rule->corner == '+' || rule->corner == '|';
}

static void parse_rule(struct span line, struct rule *rule)
{
	size_t width = span_length(line);
	const char *marks;

	rule->barred = memchr(line.at, '+', width) || memchr(line.at, '|', width);
	rule->corner = *without_spaces(line).at;
	rule->width = width;
	rule->columns = 0;
	marks = rule->barred ? "+|" : " ";
	for (size_t start = 0, i = 0; i <= width; i++) {
		if (i < width && !strchr(marks, line.at[i]))
			continue;
		if (span_length(without_spaces((struct span){ line.at + start, line.at + i }))) {
			if (rule->columns == DRAWN_MAX_COLUMNS) {
				rule->columns = 0;
				return;
			}
			rule->column[rule->columns].start = start;
			rule->column[rule->columns++].end = i;
		}
		start = i + 1;
	}
}

/*
 * A bar inside a cell is not escaped, so the wanted cell may have to be found by its place. Clients
 * disagree on how wide a character outside ASCII is: from nothing up to one column for each byte.
 */
static bool cut_at_bars(const struct rule *rule, size_t index, struct span line, struct span *cell)
{
	size_t start = rule->column[index].start, width = rule->column[index].end - start;
	size_t bars = span_count(line, '|'), usual = rule->columns - 1 + 2 * is_framed(rule);
	bool open_ended = index + 1 == rule->columns && !is_framed(rule);
	size_t first = index + is_framed(rule), ascii = 0, found = 0;
	const char *at = line.at;

	for (size_t i = 0; bars >= usual && i <= first + bars - usual; i++) {
		const char *end = memchr(at, '|', (size_t)(line.end - at)) ?: line.end;
		bool in_place = ascii <= start && start <= (size_t)(at - line.at) &&
				(open_ended ? end == line.end : (size_t)(end - at) == width);

		if (i >= first && (bars == usual || in_place)) {
			*cell = (struct span){ at, end };
			found++;
		}
		for (ascii++; at < end; at++)
			ascii += !(*at & 0x80);
		at += at < line.end;
	}
	return found == 1;
}

static const char *character_at(struct span line, size_t column)
{
	for (; line.at < line.end; line.at++)
		if ((*line.at & 0xc0) != 0x80 && !column--)
			break;
	return line.at;
}

static bool cut_at_spaces(const struct rule *rule, size_t index, struct span line,
			  struct span *cell)
{
	size_t start = index ? rule->column[index].start : 0;
	bool last = index + 1 == rule->columns;

	cell->at = character_at(line, start);
	cell->end = last ? line.end : character_at(line, rule->column[index].end);
	/* Wide characters before it may have moved the id out of sight. */
	if (!span_length(without_spaces(*cell)))
		for (const char *at = line.at; at < cell->at; at++)
			if (*at & 0x80 && span_length(line) > start &&
			    is_digit(without_spaces(line).end[-1]))
				return false;
	return (!index || cell->at == line.end || strchr(" +", cell->at[-1])) &&
	       (cell->end == line.end || strchr(" +", *cell->end));
}

static bool cut_cell(const struct rule *rule, size_t index, struct span line, struct span *cell)
{
	return (rule->barred ? cut_at_bars : cut_at_spaces)(rule, index, line, cell);
}

void drawn_end(struct drawn *drawn, struct input *input)
{
	if (!drawn->has_gaps)
		input->empty += drawn->unsure_blanks;
	*drawn = (struct drawn){ .after_gap = true };
}

void drawn_gap(struct drawn *drawn, struct lines *lines)
{
	struct span line = lines->now.text;

	if (starts_with(line, "+") &&
	    (!drawn->rule.columns || span_length(line) != drawn->rule.width)) {
		drawn_end(drawn, lines->input);
		parse_rule(line, &drawn->rule);
	}
	drawn->after_gap = true;
}

/* The wanted column's position from 1, or 0. */
static int find_column(const struct input *input, const struct rule *rule, struct span line,
		       size_t *position, struct snowflake_cause *cause)
{
	struct heading heading = { .name = input->format->column ?: "id" };
	struct span cell;

	/* Cutting takes a pass over the line for each column. */
	if (span_length(line) > SNOWFLAKE_MAX_LINE * 4 && rule->columns > 64)
		return refuse(cause, EINVAL, "a heading of over 64 columns is longer than 256 KiB");
	for (size_t i = 0; i < rule->columns; i++)
		if (cut_cell(rule, i, line, &cell))
			snowflake_heading_try(&heading, cell, i);
	*position = heading.matches ? heading.index + 1 : 0;
	if (heading.matches > 1)
		return refuse(cause, EINVAL, SAME_NAME, heading.matches);
	return 0;
}

/* The position that needs no heading, or 0. */
static size_t fixed_position(const struct input *input, const struct rule *rule)
{
	size_t position = input->format->column ? column_position(input) : rule->columns == 1;

	return position <= rule->columns ? position : 0;
}

static bool is_label(const struct input *input, struct span cell)
{
	cell = trimmed(cell);
	return span_length(cell) && !is_digit(*cell.at) && *cell.at != '-' &&
	       !is_value(input, cell);
}

int drawn_heading(struct drawn *drawn, struct lines *lines, struct snowflake_cause *cause)
{
	struct input *input = lines->input;
	struct span cell = { 0 };
	struct rule rule;
	size_t position;

	if (has_id_cell(input, lines->now.text) || !lines_peek(lines))
		return 0;
	plain_borders(&lines->next.text);
	if (!is_rule(lines->next.text))
		return 0;
	parse_rule(lines->next.text, &rule);
	if (find_column(input, &rule, lines->now.text, &position, cause))
		return -EINVAL;
	/* Inside a table, a last row with a stray word must not pass for a heading. */
	if (!position && !drawn->position)
		position = fixed_position(input, &rule);
	if (!position && !drawn->position && !input->format->column && rule.columns > 1)
		return refuse(cause, EINVAL, "this table has no column named id; give --column");
	if (!position || !cut_cell(&rule, position - 1, lines->now.text, &cell) ||
	    !is_label(input, cell))
		return 0;

	drawn_end(drawn, input);
	drawn->rule = rule;
	drawn->position = position;
	cell = trimmed(cell);
	snprintf(drawn->name, sizeof(drawn->name), "%.*s", (int)span_length(cell), cell.at);
	return lines_next(lines);
}

/* mysql prints the line ends of a cell as they are, which breaks the frame. */
static void join_pieces(const struct rule *rule, struct lines *lines)
{
	struct span *line = &lines->now.text, *next = &lines->next.text;
	size_t bars = span_count(*line, '|');

	while (!(bars > rule->columns && line->end[-1] == '|' && strchr(" +", line->end[-2])) &&
	       lines_peek(lines)) {
		plain_borders(next);
		bars += span_count(*next, '|');
		/* A damaged row must not swallow the next one. */
		if (starts_with(*next, "| ") || (starts_with(*next, "+") && is_rule(*next)) ||
		    !lines_join(lines))
			return;
	}
}

static void take_row(struct drawn *drawn, struct lines *lines, struct span cell)
{
	struct span line = lines->now.text;

	drawn->has_gaps |= drawn->after_gap && drawn->rows;
	if (span_length(without_spaces(cell)) || drawn->after_gap)
		take_cell(lines->input, cell, lines->now.number);
	else if (!drawn->goes_on)
		drawn->unsure_blanks++;
	drawn->rows++;
	drawn->after_gap = false;
	drawn->goes_on = memmem(line.at, span_length(line), "+|", 2) ||
			 (line.end[-1] == '+' && span_length(line) >= drawn->rule.width);
}

int drawn_row(struct drawn *drawn, struct lines *lines, struct snowflake_cause *cause)
{
	const struct rule *rule = &drawn->rule;
	struct input *input = lines->input;
	struct span cell;
	int found;

	if (is_framed(rule) && !starts_with(lines->now.text, "|") && drawn->after_gap) {
		drawn_end(drawn, input);
		return 0;
	}
	if (rule->corner == '+')
		join_pieces(rule, lines);
	if (!drawn->position || !cut_cell(rule, drawn->position - 1, lines->now.text, &cell) ||
	    is_label(input, cell)) {
		found = drawn_heading(drawn, lines, cause);
		if (found)
			return found;
	}
	drawn->position = drawn->position ?: fixed_position(input, rule);
	if (!drawn->position)
		return refuse(cause, EINVAL,
			      "no heading names that column; give its position with --column");
	if (!cut_cell(rule, drawn->position - 1, lines->now.text, &cell))
		input->reject(input, "the row does not line up with the table's columns",
			      lines->now.number);
	else if (!*drawn->name || !snowflake_span_is(trimmed(cell), drawn->name))
		take_row(drawn, lines, cell);
	return 1;
}
