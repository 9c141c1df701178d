/* SPDX-License-Identifier: MIT */
/*
 * Tables that are drawn for people, by psql, mysql and sqlite3 or in Markdown. A "rule" is a line
 * of dashes, which shows where the columns are:
 *
 *	 id | note	+----+------+	id  note
 *	----+------	| id | note |	--  ----
 */
#ifndef CTL_DRAWN_H
#define CTL_DRAWN_H

#include "lines.h"

/* PostgreSQL's limit is 1,664. */
#define DRAWN_MAX_COLUMNS 4096

struct rule {
	/* 0 if there is no table, or one with too many. */
	size_t columns, width;
	/* The first mark: a frame starts with '+', and Markdown with '|'. */
	char corner;
	/* Bars part the cells, and not only spaces. */
	bool barred;
	struct {
		uint32_t start, end;
	} column[DRAWN_MAX_COLUMNS];
};

struct drawn {
	struct rule rule;
	/* The wanted column from 1, or 0 until it is known; and its heading. */
	size_t position;
	char name[64];
	/*
	 * A cell of several lines leaves the other cells blank below their first line. psql ends each
	 * line that goes on with '+'. sqlite3 then parts all rows with a rule or an empty line.
	 */
	bool goes_on, after_gap, has_gaps;
	uint64_t rows, unsure_blanks;
};

bool is_rule(struct span line);

/* Takes a rule or an empty line. The top of a frame starts a table. */
void drawn_gap(struct drawn *drawn, struct lines *lines);

/*
 * Starts a table if this line is a heading with the wanted column, and the next one a rule.
 * Returns 1 if so, 0 if not, or -EINVAL if it needs a --column to choose.
 */
int drawn_heading(struct drawn *drawn, struct lines *lines, struct snowflake_cause *cause);

/* Reads a line of the table. Returns as above; 0 means that the table has ended. */
int drawn_row(struct drawn *drawn, struct lines *lines, struct snowflake_cause *cause);

void drawn_end(struct drawn *drawn, struct input *input);

#endif /* CTL_DRAWN_H */
