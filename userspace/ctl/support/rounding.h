/* SPDX-License-Identifier: MIT */
/* Signs that ids went through a spreadsheet or a double, which keep too few digits. */
#ifndef CTL_ROUNDING_H
#define CTL_ROUNDING_H

#include <stdbool.h>

#include <libsnowflake.h>

/* Start with zeroes. It looks only at ids that are too long for a double. */
struct rounding {
	uint64_t ids;
	/* How many end in 00 and in 000, and how many a double holds exactly. */
	uint64_t round, rounder, exact;
	/* Of those whose sequence is not 0: how many end in 0000, and how many are exact. */
	uint64_t roundest, odd;
	/* The low bits that are zero in the odd ones, because a double has no room for them. */
	uint64_t odd_bits;
};

void rounding_add(struct rounding *seen, const struct snowflake_layout *layout, uint64_t id);

/* Warns of the ids from @name if they look rounded, and says whether it did. */
bool warn_if_rounded(const struct rounding *seen, const char *name);

/* Whether the duplicate @id may be false. @all_exact: a double holds every id of its files. */
bool warn_of_duplicate(uint64_t id, bool all_exact);

#endif /* CTL_ROUNDING_H */
