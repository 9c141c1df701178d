/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The generator, as plain C on one struct. The module, libsnowflake and the
 * lease simulation all run this code:
 *
 *	layout.h	the fields of an id
 *	state.h		whether ids may be issued now, and reports on that
 *	grant.h		which slot, and which timestamps, ids may have
 *	cursor.h	taking ids, each once
 *	share.h		who gets them when there are too few
 *	read.h		a read, which puts these together, and its waits
 *	request.h	the sizes of the ioctls' structs
 *
 * Nothing here locks, sleeps, logs, allocates or reads a clock. The caller has
 * the struct to itself during a call, and reads the clock only once it has: an
 * earlier reading could be older than the newest id, and would look like a
 * clock that was set back.
 */
#ifndef _SNOWFLAKE_CORE_CORE_H
#define _SNOWFLAKE_CORE_CORE_H

#include <snowflake.h>

#include "layout.h"

#define SF_STATES (SNOWFLAKE_STATE_CLOCK_BEHIND + 1)

#define SF_DEFAULT_MAX_WAIT_MS	10
#define SF_LARGEST_MAX_WAIT_MS	60000
#define SF_LARGEST_MAX_AHEAD_MS 3600000

/*
 * What makes ids unique. A new generator is all zeros, but for a valid @layout,
 * a random @generation and the settings.
 *
 * A call stores to it in no particular order. A caller that can be killed must
 * work on a copy, and publish that in one step before it hands out any id.
 */
struct sf_core {
	struct sf_layout layout;

	/* The settings. The caller may change them between calls. */
	u32 max_wait_ms;
	u32 max_ahead_ms;
	u32 seq_spread; /* at most 1 << seq_bits */
	u32 seq_lent; /* how many numbers at the top of the sequence are not the cursor's */

	/* The grant. The slot, which is @dc and @worker, stays when the grant ends. */
	u64 generation;
	s64 not_before_ms;
	s64 not_after_ms;
	u8 token[SNOWFLAKE_TOKEN_SIZE];
	u32 dc;
	u32 worker;
	u8 granted;
	u8 cloned;

	/* The cursor. */
	u8 in_rollback; /* the last read found the clock before @last_ms */
	u8 ran_out; /* a read found no id left for it in @last_ms */
	u32 spread; /* the first sequence of the next millisecond */
	s64 last_ms; /* the newest millisecond issued on any slot */
	s64 slot_last_ms; /* the newest issued on this one */
	s64 cursor; /* the last id taken; "next free" would carry into the worker */
	s64 limit; /* the last id of @last_ms */
	s64 overflow_ms; /* the last millisecond counted in @sequence_overflows */

	/* While ids are ahead of the clock: when, in monotonic time, they may leave @paced_ms. */
	s64 paced_ms;
	s64 advance_ns;

	/* The counters of struct snowflake_stats. */
	u64 ids_issued;
	u64 ids_ahead;
	u64 clock_rollbacks;
	u64 sequence_overflows;
	u64 waits;
	u64 wait_ns;
	u64 refused[SF_STATES];
};

#endif /* _SNOWFLAKE_CORE_CORE_H */
