/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A read, which gets a run of consecutive ids, a time to wait, or a refusal:
 *
 *	while ((err = sf_core_cut(..., &ask, &run)) == -EAGAIN)
 *		sf_ask_slept(&ask, &run, sleep(run.wait_ns));
 */
#ifndef _SNOWFLAKE_CORE_READ_H
#define _SNOWFLAKE_CORE_READ_H

#include "share.h"
#include "state.h"

/* The most ids in one cut, which bounds the time between checks for a signal. */
#define SF_RUN_MAX 4096

struct sf_ask {
	s64 now_ns; /* the wall clock */
	s64 mono_ns; /* the monotonic clock; needed only if max_ahead_ms is set */
	size_t want; /* how many ids the read still needs; at least 1 */
	u32 spare; /* how many more to cut, if there is room, for the caller to serve later */
	bool nonblock; /* the read will take fewer than @want rather than sleep */

	/* Zeros at first, and then set by sf_ask_slept(). */
	s64 slept_ns; /* since the last cut */
	s64 behind_ns; /* how long the read has waited for a clock that is behind */
};

struct sf_run {
	s64 ms;
	s64 first;
	u32 count; /* for the read: 1 to @want */
	u32 spare; /* after those; not counted in ids_issued */

	/* With -EAGAIN, in place of the above: */
	s64 wait_ns; /* a duration: a wait until a time of day grows if the clock steps back */
	bool behind; /* the wait is for a clock that is behind, not for more ids */
};

/* Returns 0 and a run; -EAGAIN if the read must wait; or the errno of a refusing state. */
int sf_core_cut(struct sf_core *core, struct sf_sharing *sharing, struct sf_share *share,
		const struct sf_ask *ask, struct sf_run *run);

/* What a cut of one id would return. It takes and counts nothing, but the file may turn hungry. */
int sf_core_peek(struct sf_core *core, struct sf_sharing *sharing, struct sf_share *share,
		 const struct sf_ask *ask, struct sf_run *run);

/* The read has slept for @ns, as @run told it to. Its next cut counts that. */
static inline void sf_ask_slept(struct sf_ask *ask, const struct sf_run *run, s64 ns)
{
	ask->slept_ns = sf_max(ns, 1);
	if (run->behind)
		ask->behind_ns += sf_min(ns, run->wait_ns);
}

/*
 * A shorter way, for the usual host that has ids to spare: the first of @count +
 * @spare ids. Returns -1, and leaves the case to sf_core_cut(), if there is
 * anything to count, to wait for or to share out.
 */
static inline s64 sf_core_cut_easy(struct sf_core *core, struct sf_sharing *sharing,
				   const struct sf_share *share, s64 now_ms, u32 count, u32 spare)
{
	bool first = now_ms > core->last_ms;

	if (unlikely(core->in_rollback || !sf_core_is_on_time(core, now_ms) ||
		     sf_is_recent(sharing->round.short_ms, now_ms)))
		return -1;
	if (first)
		sf_core_open(core, now_ms);
	if (!(first && count + spare == 1) &&
	    sf_core_left(core) < count + spare + sf_share_headroom(core))
		return -1;
	sf_share_note(sharing, share, now_ms);
	return sf_core_take(core, count, spare);
}

#endif /* _SNOWFLAKE_CORE_READ_H */
