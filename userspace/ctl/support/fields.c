// SPDX-License-Identifier: MIT
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/fields.h"
#include "common/json.h"
#include "fields.h"

/* JavaScript's numbers are exact up to here. */
#define SAFE_BITS 53

void print_row(const char *name, const char *format, ...)
{
	char value[PATH_MAX];

	FORMAT_INTO(value, format);
	printf("%-11s %s\n", TEXT("%s:", name), value);
}

void print_fields(const struct snowflake_decoded *id, unsigned int roles, bool json)
{
	for (unsigned int i = 0; i < id->part_count; i++) {
		const struct snowflake_part *part = &id->parts[i];

		if (!(roles & 1U << part->field.role))
			continue;
		if (!json)
			printf(" %s=%s", part->field.name, part->text);
		else if (part->field.bits > SAFE_BITS || !strncmp(part->text, "0x", 2))
			jsonl_string(part->field.name, part->text);
		else
			jsonl_uint(part->field.name, part->value);
	}
}

void json_id_and_time(const struct snowflake_decoded *id)
{
	bool timed = id->unix_ms != SNOWFLAKE_NO_TIME;

	jsonl_string("id", id->text);
	jsonl_int_if(timed, "unix_ms", id->unix_ms);
	jsonl_string("time", timed ? TIME_TEXT(id->unix_ms) : NULL);
}

/* 128 bits do not fit a terminal, so their long fields lose the middle. */
static int print_bits(const struct snowflake_decoded *id, const struct snowflake_field *field)
{
	char bits[129];

	field_binary(id, field, bits);
	if (id->bits > 64 && field->bits > 12)
		return printf("%.4s..%s", bits, bits + field->bits - 4);
	return printf("%s", bits);
}

void print_diagram(const struct snowflake_decoded *id)
{
	const struct snowflake_field *fields[ARRAY_SIZE(id->parts)];
	int widths[ARRAY_SIZE(id->parts)];
	size_t count = 0;

	for (unsigned int i = 0; i < id->part_count; i++) {
		const struct snowflake_field *field = &id->parts[i].field;

		if (!field->bits || field->role == SNOWFLAKE_ROLE_FOLDED)
			continue;
		if (count)
			putchar(' ');
		fields[count] = field;
		widths[count++] = print_bits(id, field);
	}
	putchar('\n');
	while (count--) {
		for (size_t i = 0; i < count; i++)
			printf("|%*s", widths[i], "");
		printf("%s (%u)\n", fields[count]->name, fields[count]->bits);
	}
}
