/* SPDX-License-Identifier: MIT */
/* The files of an audit, which it may read twice. */
#ifndef CTL_AUDIT_FILES_H
#define CTL_AUDIT_FILES_H

#include "ctl/input/input.h"

/* Start with zeroes and @path, where "-" is the standard input. */
struct id_file {
	const char *path;
	/* Whether it can be read again, and from where. */
	bool regular;
	off_t start;
};

/* One reading of the files. */
struct pass {
	const struct input_format *format;
	/* 8 bytes an id. A "line" is then the id's number. */
	bool raw;
	/* An error refuses the id. */
	int (*take)(struct pass *pass, const struct id_bits *id, uint64_t line,
		    struct snowflake_cause *cause);
	/* How many refusals to report. */
	uint64_t limit;
	/* A second reading says nothing of the files' faults, and may be ended early. */
	bool again, enough;
	uint64_t ids, refused, empty, unread_files;
	/* A warning of lost digits was given; some id is more than a double holds. */
	bool rounded, inexact;
};

const char *file_name(const struct id_file *file);

void read_file(struct pass *pass, struct id_file *file);

#endif /* CTL_AUDIT_FILES_H */
