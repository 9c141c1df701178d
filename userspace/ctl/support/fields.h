/* SPDX-License-Identifier: MIT */
/* Printing named fields, such as those of a decoded id. */
#ifndef CTL_FIELDS_H
#define CTL_FIELDS_H

#include <stdbool.h>

#include "common/util.h"

#define SLOT_ROLES (1U << SNOWFLAKE_ROLE_SLOT | 1U << SNOWFLAKE_ROLE_FOLDED)

/* A line of a listing: "name: value". */
void print_row(const char *name, const char *format, ...) __printf(2, 3);

/* @roles has bit N set to show the fields of enum snowflake_role N. */
void print_fields(const struct snowflake_decoded *id, unsigned int roles, bool json);
void print_diagram(const struct snowflake_decoded *id);
void json_id_and_time(const struct snowflake_decoded *id);

#endif /* CTL_FIELDS_H */
