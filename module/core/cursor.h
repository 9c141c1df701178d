/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Taking ids. A "cut" moves the cursor over a run of consecutive ids of one millisecond. */
#ifndef _SNOWFLAKE_CORE_CURSOR_H
#define _SNOWFLAKE_CORE_CURSOR_H

#include "core.h"

/* The most ids in one cut, which bounds the time between checks for a signal. */
#define SF_RUN_MAX 4096

/* What one reader has had lately. It starts as zeros but for @key, and is used under the lock. */
struct sf_share {
	u64 key; /* not 0, and different for each reader that is open */
	s64 ms; /* the millisecond that @taken counts in */
	s64 won_ms; /* the last one in which it took more than a light reader does */
	s64 lost_ms; /* the last one in which it found no id left */
	s64 since_ms; /* the first such since it was last served, or 0 */
	u32 taken;
};

struct sf_ask {
	s64 now_ns; /* the wall clock */
	s64 mono_ns; /* the monotonic clock; needed only if max_ahead_ms is set */
	size_t want; /* how many ids the read still needs; at least 1 */
	u32 spare; /* how many more to cut, if there is room, for the caller to serve later */
	bool nonblock; /* the read will not sleep */
};

struct sf_run {
	s64 ms;
	s64 first;
	u32 count; /* for the read: 1 to @want */
	u32 spare; /* after those; not counted in ids_issued */

	/* With -EAGAIN, in place of the above: */
	s64 wait_ns; /* how long to wait before asking again */
	bool behind; /* the wait is for a clock that is behind, not for more ids */
};

/* Returns 0 and a run; -EAGAIN if the read must wait; or the errno of a refusing state. */
int sf_core_cut(struct sf_core *core, struct sf_share *share, const struct sf_ask *ask,
		struct sf_run *run);

/*
 * A shorter way to one id, for the usual host that reads a few a millisecond.
 * Returns -1, and leaves the case to sf_core_cut(), if there is anything to
 * count, to wait for or to share out.
 */
s64 sf_core_cut_one(struct sf_core *core, struct sf_share *share, s64 now_ms);

/*
 * What a non-blocking cut of one id would return at @ask's time. It takes and
 * counts nothing, but may start the timing of ids that are ahead.
 */
int sf_core_peek(struct sf_core *core, const struct sf_share *share, const struct sf_ask *ask,
		 struct sf_run *run);

/* The reader is closing, so the next one does not compete with it. */
void sf_core_forget(struct sf_core *core, const struct sf_share *share);

#endif /* _SNOWFLAKE_CORE_CURSOR_H */
