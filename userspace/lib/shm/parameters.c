// SPDX-License-Identifier: MIT
/* SNOWFLAKE_PARAMETERS: the module's changeable parameters, for a generator in a file. */
#include "parameters.h"
#include "text/text.h"

#define SEPARATORS " \t\r\n,"
#define VARIABLE   "SNOWFLAKE_PARAMETERS: "

static int apply_one(struct sf_core *core, struct span word, struct snowflake_cause *cause)
{
	const struct {
		const char *name;
		u32 *value, largest;
	} known[] = {
		{ "max_wait_ms", &core->max_wait_ms, SF_LARGEST_MAX_WAIT_MS },
		{ "max_ahead_ms", &core->max_ahead_ms, SF_LARGEST_MAX_AHEAD_MS },
		{ "seq_spread", &core->seq_spread, 1U << core->layout.seq_bits },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		struct span rest = word;
		int64_t value;

		if (!snowflake_span_take(&rest, known[i].name) || !snowflake_span_take(&rest, "="))
			continue;
		if (!snowflake_span_number(&rest, &value) || span_length(rest) ||
		    value > known[i].largest)
			return refuse(cause, EINVAL,
				      VARIABLE "%s must be a decimal number, %u at most",
				      known[i].name, known[i].largest);
		*known[i].value = (u32)value;
		return 0;
	}
	return refuse(cause, EINVAL,
		      VARIABLE "'%.*s' is not max_wait_ms=N, max_ahead_ms=N or seq_spread=N",
		      (int)sf_min(span_length(word), 40), word.at);
}

int snowflake_apply_parameters(struct sf_core *core, const char *text,
			       struct snowflake_cause *cause)
{
	struct span all = snowflake_span_trim(text, strlen(text));
	const char *at = all.at;

	while ((at += strspn(at, SEPARATORS)) < all.end) {
		struct span word = { at, at + sf_min(strcspn(at, SEPARATORS), all.end - at) };
		int err = apply_one(core, word, cause);

		if (err)
			return err;
		at = word.end;
	}
	return 0;
}
