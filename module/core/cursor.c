// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The pace of a cursor that is ahead of the clock. */
#include "cursor.h"

/* Half the speed of the clock, so that it catches up. */
#define SF_AHEAD_PACE_NS (2 * SF_NS_PER_MS)

s64 sf_core_until_next(struct sf_core *core, s64 now_ns, s64 mono_ns)
{
	s64 now_ms = sf_ns_to_ms(now_ns), lead_ms = core->last_ms - now_ms;
	s64 tick_ns = (now_ms + 1) * SF_NS_PER_MS - now_ns;

	if (!lead_ms)
		return tick_ns;

	/*
	 * The clock had reached the newest millisecond before it was set back.
	 * One millisecond from now, it would therefore have reached the next.
	 */
	if (core->paced_ms != core->last_ms) {
		core->paced_ms = core->last_ms;
		core->advance_ns = sf_max(core->advance_ns, mono_ns + SF_NS_PER_MS);
	}
	/* Readers in different time namespaces disagree on the monotonic clock. */
	core->advance_ns = sf_min(core->advance_ns, mono_ns + SF_AHEAD_PACE_NS);

	/* Moving on must not take ids past the bound, where the next read would fail. */
	return sf_max(core->advance_ns - mono_ns, lead_ms < core->max_ahead_ms ? 0 : tick_ns);
}

void sf_core_open_ahead(struct sf_core *core, s64 mono_ns)
{
	sf_core_open(core, core->last_ms + 1);
	core->paced_ms = core->last_ms;
	core->advance_ns = mono_ns + SF_AHEAD_PACE_NS;
}
