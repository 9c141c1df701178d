/* SPDX-License-Identifier: MIT */
/* JSON arrays and JSON Lines of any size, in constant memory, with every digit kept. */
#ifndef CTL_JSON_H
#define CTL_JSON_H

#include "lines.h"

/* Whether an input with this first line is JSON, and no {UUID} or [date] of a log. */
bool starts_json(struct span line);

/* Reads the current line, and the rest of the input. */
int read_json(struct lines *lines, struct snowflake_cause *cause);

#endif /* CTL_JSON_H */
