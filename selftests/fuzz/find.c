// SPDX-License-Identifier: MIT
/* Ids in text. What is found must be that id alone, and be found again after any allowed cut. */
#include "common/find.h"
#include "fuzz.h"

static uint64_t digest(const struct decoder *decoder, const char *text, size_t length)
{
	struct found found = { 0 };
	struct id_bits again;
	uint64_t sum = 0;

	while (find_next(decoder, text, length, &found)) {
		size_t size = found.end - found.start;

		assert(found.start < found.end && found.end <= length);
		assert(!find_one(decoder, text + found.start, size, &again, NULL));
		assert(again.id == found.bits.id && !memcmp(again.bytes, found.bits.bytes, 16));
		sum += again.id + again.bytes[15];
	}
	return sum;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const layouts[] = { "twitter", "all", "ulid" };
	struct decoder decoder = { .encoding = size % 4 ? 0 : size / 4 % 6 };
	struct reading readings[MAX_READINGS];
	struct snowflake_cause cause = { 0 };
	const char *text = (const char *)data;
	size_t cut = size / 2;
	struct id_bits bits;

	assert(!decoder_set_layout(&decoder, layouts[size % 3], NULL));
	if (!fuzz_explained(find_one(&decoder, text, size, &bits, &cause), &cause))
		assert(decoder_readings(&bits, readings));
	while (cut && !find_may_cut_after(text[cut - 1]))
		cut--;
	assert(digest(&decoder, text, size) ==
	       digest(&decoder, text, cut) + digest(&decoder, text + cut, size - cut));
	return 0;
}
