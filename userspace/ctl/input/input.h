/* SPDX-License-Identifier: MIT */
/* Files of ids as people bring them: lists, CSV, the output of database clients, and JSON. */
#ifndef CTL_INPUT_H
#define CTL_INPUT_H

#include "base/csv.h"
#include "common/decoder.h"

struct input_format {
	struct decoder decoder;
	/* A heading, a position from 1, or a JSON key. NULL for a list, or the column "id". */
	const char *column;
	enum csv_quoting quoting;
};

/* Start with zeroes, @format, @stream's source and the callbacks. */
struct input {
	const struct input_format *format;
	/* Gets each line or cell that should be an id. */
	void (*take)(struct input *input, struct span text, uint64_t line);
	/* Gets each row that cannot be read. The rest is still read. */
	void (*reject)(struct input *input, const char *cause, uint64_t line);
	/* Counts the cells that are empty or null. */
	uint64_t empty;
	struct stream stream;
};

/* Reads to the end, or fails with a cause if the rest of the input cannot be read. */
int input_read(struct input *input, struct snowflake_cause *cause);

#endif /* CTL_INPUT_H */
