/* SPDX-License-Identifier: MIT */
/* One column of a table with delimiters. */
#ifndef SNOWFLAKE_CSV_H
#define SNOWFLAKE_CSV_H

#include "libsnowflake/reader.h"
#include "stream.h"

#define CSV_DELIMITERS		 ",;\t|"
#define CSV_MAX_LINE		 ((size_t)64 << 20)
#define CSV_LINES_BEFORE_HEADING 100
#define CSV_ID_COLUMNS		 64

enum csv_quoting {
	/* As CSV_RFC, but a row is refused if its quotes may hide another row's id. */
	CSV_UNKNOWN,
	/* RFC 4180: quotes enclose a cell, and a quote in it is doubled. */
	CSV_RFC,
	/* The same, and a backslash escapes the next character. */
	CSV_MYSQL,
	CSV_PLAIN,
};

/* How much a cell looks like an id. */
enum csv_likeness {
	CSV_NO_ID,
	CSV_SMALL_NUMBER,
	/* Its time is not plausible, but the layout may be wrong. */
	CSV_LARGE_NUMBER,
	CSV_PLAUSIBLE_ID,
};

struct csv {
	enum csv_quoting quoting;
	/* Needed for CSV_UNKNOWN alone. */
	enum csv_likeness (*judge)(const void *context, struct span cell);
	const void *context;
	/* '\n' for a table of one column. */
	char delimiter;
	/* The wanted column, from 0, and the number of columns. The first row fills in a 0. */
	size_t index, columns;
	/* With no heading to go by, all rows must have the same number of cells. */
	bool headless;
	/* As a line end inside a cell leaves them. */
	bool has_short_rows;
	/*
	 * Of the last row: whether the wanted cell looks like an id, and a bit for each other column
	 * that does and to which a stray delimiter could have moved it. The last bit is for the rest.
	 */
	bool has_id;
	uint64_t other_ids;
	char cell[SNOWFLAKE_MAX_LINE];
};

/* The search for a name among the cells of a heading. Start with zeroes and @name. */
struct heading {
	const char *name;
	/* How many cells have the name, and the last of them. */
	size_t matches, index;
	/* They have it in the same letter case, which beats any other. */
	bool exact;
};

void snowflake_heading_try(struct heading *heading, struct span cell, size_t index);

/* Takes a cell off @line, and sets @line->at to NULL after the last. @quotes may enclose a cell. */
struct span snowflake_csv_take(struct span *line, char delimiter, bool quotes);

/*
 * Looks for the heading @name in @line, between any of @delimiters. Returns how many columns have
 * it, and unless that is 0, sets the delimiter, the index and the number of columns.
 */
size_t snowflake_csv_heading(struct csv *csv, struct span line, const char *delimiters,
			     const char *name);

/*
 * Reads the row that starts with @line, and takes its other lines from @stream. Returns 0 and the
 * wanted cell, -ENOMSG if all cells are blank, or -EBADMSG.
 */
int snowflake_csv_row(struct csv *csv, struct stream *stream, struct span line, struct span *cell,
		      struct snowflake_cause *cause);

#endif /* SNOWFLAKE_CSV_H */
