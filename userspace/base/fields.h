/* SPDX-License-Identifier: MIT */
/* Finding things in a layout. */
#ifndef SNOWFLAKE_FIELDS_H
#define SNOWFLAKE_FIELDS_H

#include "core/layout.h"
#include "libsnowflake/decode.h"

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

/* The module's fields for @layout: 41,10,12 has a worker and no dc. Returns what is wrong, or NULL. */
static inline const char *to_generator_layout(const struct snowflake_layout *layout,
					      struct sf_layout *to)
{
	const struct snowflake_field *fields = layout->fields;
	unsigned int last = layout->field_count - 1;

	*to = (struct sf_layout){
		.epoch_ms = layout->epoch_ms,
		.time_bits = fields[0].bits,
		.dc_bits = last == 3 ? fields[1].bits : 0,
		.worker_bits = last >= 2 ? fields[last - 1].bits : 0,
		.seq_bits = fields[last].bits,
	};
	if (layout->tick_ms != 1 || last > 3 || fields[0].role != SNOWFLAKE_ROLE_TIME ||
	    fields[last].role != SNOWFLAKE_ROLE_SEQUENCE)
		return "it needs a time in milliseconds, at most two fields, and a sequence";
	return sf_layout_fault(to);
}

/* Writes the bits of @field as 0 and 1, from the highest, with a NUL. Returns @text. */
static inline char *field_binary(const struct snowflake_decoded *id,
				 const struct snowflake_field *field, char text[129])
{
	char *at = text;

	for (unsigned int bit = field->shift + field->bits; bit-- > field->shift;)
		*at++ = '0' + ((id->bits == 64 ? id->id >> bit :
						 (uint64_t)id->bytes[15 - bit / 8] >> bit % 8) &
			       1);
	*at = '\0';
	return text;
}

#endif /* SNOWFLAKE_FIELDS_H */
