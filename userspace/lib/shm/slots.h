/* SPDX-License-Identifier: MIT */
/* The file's table of the slots that have had a grant. */
#ifndef SNOWFLAKE_SHM_SLOTS_H
#define SNOWFLAKE_SHM_SLOTS_H

#include "format.h"

/* The slot's index, or -1 if it has no entry. */
int snowflake_slots_find(const struct shm_file *file, u32 dc, u32 worker);

/*
 * An sf_remember_fn for a struct shm_file. It works outside the commit, which is
 * harmless if that fails: the value is true, and only grows.
 */
s64 snowflake_slots_remember(void *file, u32 dc, u32 worker, s64 ms);

/* Makes @time at least @ms, and returns what it then is. */
static inline s64 shm_raise(_Atomic s64 *time, s64 ms)
{
	s64 known = *time;

	while (known < ms && !atomic_compare_exchange_strong(time, &known, ms))
		;
	return sf_max(known, ms);
}

#endif /* SNOWFLAKE_SHM_SLOTS_H */
