// SPDX-License-Identifier: MIT
/* Layouts. One that is accepted must survive its own name, and arithmetic at its edges. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_string(data, size);
	struct snowflake_cause cause = { 0 };
	struct snowflake_layout layout, again;
	struct snowflake_decoded decoded;
	unsigned int encoding;
	uint64_t low = 0, high = 0;

	fuzz_explained(snowflake_parse_encoding(text, &encoding, &cause), &cause);
	if (!fuzz_explained(snowflake_parse_layout(text, &layout, &cause), &cause)) {
		assert(!snowflake_parse_layout(layout.name, &again, NULL));
		assert(!memcmp(&layout, &again, sizeof(layout)));
		if (layout.fields->role == SNOWFLAKE_ROLE_TIME)
			assert(!snowflake_bounds(&layout, INT64_MIN, INT64_MAX, &low, &high, NULL));
		assert(!low && !snowflake_decode_id(high, &layout, &decoded, NULL));
		fuzz_explained(snowflake_decode_id(high + 1, &layout, &decoded, &cause), &cause);
		fuzz_explained(snowflake_bounds(&layout, INT64_MAX, INT64_MAX, &low, &high, &cause),
			       &cause);
	}
	free(text);
	return 0;
}
