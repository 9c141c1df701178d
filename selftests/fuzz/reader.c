// SPDX-License-Identifier: MIT
/* Lists, tables and raw ids, into an audit. How the input is cut up must not matter. */
#include "source.h"

static uint64_t digest(struct source source, unsigned int format, struct snowflake_audit *audit)
{
	struct snowflake_cause cause = { 0 };
	struct snowflake_reader *reader;
	struct snowflake_item item;
	uint64_t sum = 0, id;
	int err;

	assert(!snowflake_reader_open(&reader, format, format == SNOWFLAKE_FORMAT_CSV ? "id" : NULL,
				      take, &source));
	while ((err = fuzz_explained(snowflake_reader_next(reader, &item, &cause), &cause)) ||
	       item.text) {
		assert(item.length <= SNOWFLAKE_MAX_LINE);
		sum = sum * 31 + item.line + (uint64_t)err;
		for (size_t i = 0; i < item.length; i++)
			sum = sum * 31 + (uint8_t)item.text[i];
		if (!err && !snowflake_parse_id(item.text, item.length, 0, &id, NULL))
			assert(!snowflake_audit_add(audit, id, NULL));
	}
	snowflake_reader_close(reader);
	return sum;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct source whole = { data, size, SIZE_MAX }, pieces = { data, size, 1 + size % 3 };
	struct snowflake_audit_totals totals;
	struct snowflake_layout layout;
	struct snowflake_audit *audit;

	assert(!snowflake_parse_layout("discord", &layout, NULL));
	assert(!snowflake_audit_open(&audit, &layout));
	for (unsigned int format = 0; format <= SNOWFLAKE_FORMAT_CSV; format++)
		assert(digest(whole, format, audit) == digest(pieces, format, audit));
	/* Every id went in twice. */
	snowflake_audit_run(audit, 0, NULL, NULL, &totals);
	assert(totals.duplicated == totals.distinct);
	digest(pieces, SNOWFLAKE_FORMAT_RAW, audit);
	snowflake_audit_close(audit);
	return 0;
}
