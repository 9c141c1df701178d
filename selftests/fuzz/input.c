// SPDX-License-Identifier: MIT
/* The tools' lists, tables and JSON. How the input is cut up must not matter. */
#include "ctl/input/input.h"
#include "source.h"

static uint64_t sum;

static void take_text(struct input *input, struct span text, uint64_t line)
{
	(void)input;
	for (sum += line; text.at < text.end; text.at++)
		sum = sum * 31 + (uint8_t)*text.at;
}

static void reject(struct input *input, const char *cause, uint64_t line)
{
	take_text(input, (struct span){ cause, cause + strlen(cause) }, line);
}

static uint64_t digest(struct source source, const struct input_format *format)
{
	struct input input = { format, take_text, reject,
			       .stream = { .source = take, .context = &source } };
	struct snowflake_cause cause = { 0 };
	int err;

	sum = 0;
	err = fuzz_explained(input_read(&input, &cause), &cause);
	return sum * 31 + input.empty * 2 + !err;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const columns[] = { NULL, "id", "2", "a.id" };
	struct source whole = { data, size, SIZE_MAX }, pieces = { data, size, 1 + size % 3 };
	struct input_format format = { .quoting = size / 4 % 4 };

	assert(!decoder_set_layout(&format.decoder, "discord", NULL));
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
		format.column = columns[i];
		assert(digest(whole, &format) == digest(pieces, &format));
	}
	return 0;
}
