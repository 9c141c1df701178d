// SPDX-License-Identifier: MIT
/* SNOWFLAKE_PARAMETERS: the module's changeable parameters for a generator in a file, and lend. */
#include "base/text.h"
#include "parameters.h"

#define SEPARATORS " \t\r\n,"
#define VARIABLE   "SNOWFLAKE_PARAMETERS: "

static int apply_one(struct sf_core *core, u32 *lend, struct span word, struct open_fault *fault)
{
	const struct {
		const char *name;
		u32 *value, largest;
	} known[] = {
		{ "max_wait_ms", &core->max_wait_ms, SF_LARGEST_MAX_WAIT_MS },
		{ "max_ahead_ms", &core->max_ahead_ms, SF_LARGEST_MAX_AHEAD_MS },
		{ "seq_spread", &core->seq_spread, 1U << core->layout.seq_bits },
		{ "lend", lend, 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		struct span rest = word;
		int64_t value;

		if (!snowflake_span_take(&rest, known[i].name) || !snowflake_span_take(&rest, "="))
			continue;
		if (!snowflake_span_number(&rest, &value) || span_length(rest) ||
		    value > known[i].largest)
			return refuse_open(fault, EINVAL,
					   VARIABLE "%s must be a decimal number, %u at most",
					   known[i].name, known[i].largest);
		*known[i].value = (u32)value;
		return 0;
	}
	return refuse_open(fault, EINVAL,
			   VARIABLE
			   "'%.*s' is not max_wait_ms=N, max_ahead_ms=N, seq_spread=N or lend=1",
			   (int)sf_min(span_length(word), 40), word.at);
}

static int apply_all(struct sf_core *core, u32 *lend, const char *text, struct open_fault *fault)
{
	struct span all = snowflake_span_trim(text, strlen(text));
	const char *at = all.at;

	while ((at += strspn(at, SEPARATORS)) < all.end) {
		struct span word = { at, at + sf_min(strcspn(at, SEPARATORS), all.end - at) };
		int err = apply_one(core, lend, word, fault);

		if (err)
			return err;
		at = word.end;
	}
	return 0;
}

/* Other programs may have the file mapped, and would not notice that its format had changed. */
int snowflake_apply_parameters(struct sf_core *core, const char *text, struct open_fault *fault)
{
	u32 lends = core->seq_lent > 0, lend = lends;
	int err = apply_all(core, &lend, text, fault);

	if (err || lend == lends)
		return err;
	return refuse_with(fault, EINVAL,
			   "without it, run 'snowflaked release', then remove the file",
			   VARIABLE "lend=%u needs a new shm: file", lend);
}

int snowflake_parameters_lend(const struct sf_layout *layout, const char *text,
			      struct open_fault *fault)
{
	u32 lend = 0;
	int err = apply_all(&(struct sf_core){ .layout = *layout }, &lend, text ?: "", fault);

	if (!err && lend && !layout->seq_bits)
		return refuse_open(fault, EINVAL, VARIABLE "lend=1 needs a layout with a sequence");
	return err ?: (int)lend;
}
