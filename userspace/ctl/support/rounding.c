// SPDX-License-Identifier: MIT
#include <float.h>
#include <inttypes.h>

#include "common/log.h"
#include "rounding.h"

#define LONG_ID UINT64_C(100000000000000000)

/* An id whose sequence is 0 ends in many zero bits anyway, and a quiet host makes no others. */
static bool has_sequence(const struct snowflake_layout *layout, uint64_t id)
{
	const struct snowflake_field *last = &layout->fields[layout->field_count - 1];

	return last->role == SNOWFLAKE_ROLE_SEQUENCE && id << (64 - last->bits);
}

void rounding_add(struct rounding *seen, const struct snowflake_layout *layout, uint64_t id)
{
	int lost_bits;

	if (id < LONG_ID)
		return;
	seen->ids++;
	if (id % 100 == 0) {
		seen->round++;
		seen->rounder += id % 1000 == 0;
		seen->roundest += id % 10000 == 0 && has_sequence(layout, id);
	}
	lost_bits = 64 - __builtin_clzll(id) - DBL_MANT_DIG;
	if (__builtin_ctzll(id) < lost_bits)
		return;
	seen->exact++;
	if (has_sequence(layout, id)) {
		seen->odd++;
		seen->odd_bits += (uint64_t)lost_bits;
	}
}

/* By chance, one true id in 25 ends in 00 and one in 125 in 000, when the sequence is 0. */
static bool end_in_zeros(const struct rounding *seen)
{
	return (seen->roundest && seen->rounder == seen->ids) ||
	       (seen->rounder >= 2 && seen->rounder * 2 >= seen->ids) ||
	       (seen->rounder >= 10 && seen->rounder * 20 >= seen->ids) ||
	       (seen->round >= 3 && seen->round * 10 >= seen->ids * 9);
}

/* By chance, each of the odd bits is zero half of the time. */
static bool fit_doubles(const struct rounding *seen)
{
	return (seen->exact == seen->ids && seen->odd_bits >= 8) ||
	       (seen->odd >= 10 && seen->odd * 4 >= seen->ids);
}

bool warn_if_rounded(const struct rounding *seen, const char *name)
{
	bool zeros = end_in_zeros(seen);

	if (!zeros && !fit_doubles(seen))
		return false;
	log_line(
		LOG_WARNING,
		"%s: warning: %" PRIu64 " of %" PRIu64
		" ids %s: it seems that their last digits were lost, as %s, and duplicates may be false; export the ids again as text",
		name, zeros ? seen->round : seen->exact, seen->ids,
		zeros ? "end in zeros" : "look rounded to floating point",
		zeros ? "in a spreadsheet" : "by int(float(id))");
	return true;
}

bool warn_of_duplicate(uint64_t id, bool all_exact)
{
	if (id < LONG_ID || (id % 10000 && !all_exact))
		return false;
	log_line(LOG_WARNING,
		 "warning: %" PRIu64
		 " %s; if its last digits were lost, as %s, it is no true duplicate",
		 id, all_exact ? "and all the other ids could be rounded" : "ends in zeros",
		 all_exact ? "by int(float(id))" : "in a spreadsheet");
	return true;
}
