/* SPDX-License-Identifier: MIT */
/* What a cell or a line looks like. */
#ifndef CTL_CELLS_H
#define CTL_CELLS_H

#include "input.h"

#define SAME_NAME "%zu columns have that name; give the position of one"

static inline struct span trimmed(struct span text)
{
	return snowflake_span_trim(text.at, span_length(text));
}

/* Drops spaces alone, from both ends. */
struct span without_spaces(struct span text);

/* Whether @cell is one of the ways in which databases write a null. */
bool is_null(struct span cell);

/* Whether @cell is a null, or an id of any size. */
bool is_value(const struct input *input, struct span cell);

/* For struct csv. */
enum csv_likeness judge_cell(const void *input, struct span cell);

/* Whether any cell of @line is surely an id, so that the line is no heading or title. */
bool has_id_cell(const struct input *input, struct span line);

/*
 * Whether @line is what a database client prints after the rows, such as "(3 rows)", or a
 * Markdown fence.
 */
bool is_footer(const struct input *input, struct span line);

/* Whether an input with this first line is JSON, and no {UUID} or [date] of a log. */
bool starts_json(struct span line);

/* The position from 1 that --column gives, or 0. */
size_t column_position(const struct input *input);

/* Passes @cell on, or counts it as empty. */
void take_cell(struct input *input, struct span cell, uint64_t line);

#endif /* CTL_CELLS_H */
