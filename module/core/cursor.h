/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The cursor, which is all that makes ids unique: it only moves forward within
 * a millisecond, and a slot's millisecond is opened once.
 */
#ifndef _SNOWFLAKE_CORE_CURSOR_H
#define _SNOWFLAKE_CORE_CURSOR_H

#include "core.h"

/* How many ids a millisecond has. */
static inline u32 sf_core_size(const struct sf_core *core)
{
	return (1U << core->layout.seq_bits) - core->seq_lent;
}

/* How many of them the newest millisecond has left. */
static inline u32 sf_core_left(const struct sf_core *core)
{
	return core->limit - core->cursor;
}

/* Moves to @ms, which is after the newest millisecond and inside the grant. */
static inline void sf_core_open(struct sf_core *core, s64 ms)
{
	s64 base = sf_layout_base_id(&core->layout, ms, core->dc, core->worker);

	core->cursor = base - 1;
	core->limit = core->cursor + sf_core_size(core);
	core->last_ms = ms;
	core->slot_last_ms = ms;

	/* Skipping ids is for quiet times. A read that is waiting for them gets them all. */
	if (unlikely(core->seq_spread) && !core->ran_out) {
		if (core->spread >= core->seq_spread || core->spread >= sf_core_size(core))
			core->spread = 0;
		core->cursor += core->spread++;
	}
	core->ran_out = false;
}

/* The first of @count + @spare ids, which sf_core_left() must cover. Only @count are counted. */
static inline s64 sf_core_take(struct sf_core *core, u32 count, u32 spare)
{
	s64 first = core->cursor + 1;

	core->cursor += count + spare;
	core->ids_issued += count;
	return first;
}

/* For a state of ready: the wait until the next millisecond may be opened, or 0. */
s64 sf_core_until_next(struct sf_core *core, s64 now_ns, s64 mono_ns);

/* Opens the next millisecond, ahead of the clock, once sf_core_until_next() is 0. */
void sf_core_open_ahead(struct sf_core *core, s64 mono_ns);

#endif /* _SNOWFLAKE_CORE_CURSOR_H */
