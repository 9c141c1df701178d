/* SPDX-License-Identifier: MIT */
/* JSON arrays and JSON Lines of any length, a row at a time, with every digit kept. */
#ifndef CTL_JSON_H
#define CTL_JSON_H

#include "lines.h"

/* Reads the current line, and the rest of the input. */
int read_json(struct lines *lines, struct snowflake_cause *cause);

#endif /* CTL_JSON_H */
