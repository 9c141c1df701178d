/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The state is not stored: it follows from the grant, the newest id and the clock. */
#ifndef _SNOWFLAKE_CORE_STATE_H
#define _SNOWFLAKE_CORE_STATE_H

#include "core.h"

/* The first millisecond in which the clock is not behind. */
static inline s64 sf_core_resume_ms(const struct sf_core *core)
{
	return sf_max(core->last_ms, core->not_before_ms);
}

/*
 * Whether max_ahead_ms lets ids go on although the clock is behind the newest.
 * They never jump to the start of a window, and they stop when they have no
 * next millisecond to move to.
 */
static inline bool sf_core_rides(const struct sf_core *core, s64 now_ms)
{
	s64 last_ms = core->last_ms;

	return now_ms < last_ms && last_ms - now_ms <= core->max_ahead_ms &&
	       last_ms >= core->not_before_ms && last_ms + 1 < core->not_after_ms &&
	       sf_layout_holds_ms(&core->layout, last_ms + 1);
}

static inline enum snowflake_state sf_core_state(const struct sf_core *core, s64 now_ms)
{
	if (!core->granted)
		return core->cloned ? SNOWFLAKE_STATE_CLONED : SNOWFLAKE_STATE_UNCONFIGURED;
	if (!sf_layout_holds_ms(&core->layout, now_ms))
		return SNOWFLAKE_STATE_OUT_OF_RANGE;
	if (now_ms >= core->not_after_ms)
		return SNOWFLAKE_STATE_EXPIRED;
	if (now_ms < sf_core_resume_ms(core) && !sf_core_rides(core, now_ms))
		return SNOWFLAKE_STATE_CLOCK_BEHIND;
	return SNOWFLAKE_STATE_READY;
}

/* Whether the state is ready with no help from max_ahead_ms. No grant is an empty window. */
static inline bool sf_core_is_on_time(const struct sf_core *core, s64 now_ms)
{
	return now_ms >= core->last_ms && now_ms >= core->not_before_ms &&
	       now_ms < core->not_after_ms && sf_layout_holds_ms(&core->layout, now_ms);
}

/* Whether an id issued now would be ahead of the clock. */
static inline bool sf_core_is_ahead(const struct sf_core *core, s64 now_ms)
{
	return now_ms < core->last_ms && sf_core_state(core, now_ms) == SNOWFLAKE_STATE_READY;
}

const char *sf_state_name(enum snowflake_state state);

/* The negative errno of a read that @state refuses; 0 for ready. */
int sf_state_errno(enum snowflake_state state);

/* The answers to SNOWFLAKE_IOC_INFO and SNOWFLAKE_IOC_STATS. */
void sf_core_info(const struct sf_core *core, s64 now_ms, struct snowflake_info *info);
void sf_core_stats(const struct sf_core *core, struct snowflake_stats *stats);

#endif /* _SNOWFLAKE_CORE_STATE_H */
