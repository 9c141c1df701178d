/* SPDX-License-Identifier: MIT */
/* Finding things in a layout. */
#ifndef SNOWFLAKE_FIELDS_H
#define SNOWFLAKE_FIELDS_H

#include "libsnowflake/layout.h"

static inline const struct snowflake_field *time_field(const struct snowflake_layout *layout)
{
	const struct snowflake_field *field = layout->fields;

	while (field->role != SNOWFLAKE_ROLE_TIME &&
	       field + 1 < layout->fields + layout->field_count)
		field++;
	return field;
}

static inline unsigned int layout_bits(const struct snowflake_layout *layout)
{
	return layout->fields->shift + layout->fields->bits;
}

#endif /* SNOWFLAKE_FIELDS_H */
