// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "read.h"

/* A longer wait ends this often, to notice a corrected clock, a new grant or a new setting. */
#define SF_WAIT_SLICE_NS (50 * SF_NS_PER_MS)

/* One interrupt that wakes a whole crowd holds up its CPU. So it wakes in groups, 0.5 ms in all. */
#define SF_WAKE_GROUP  16
#define SF_WAKE_GAP_NS 70000

/* What a read gets in a state other than ready. */
static int sf_wait_or_refuse(const struct sf_core *core, enum snowflake_state state,
			     const struct sf_ask *ask, struct sf_run *run)
{
	s64 resume_ms = sf_core_resume_ms(core);

	/* A clock that keeps stepping back must not hold a read for ever. */
	if (state != SNOWFLAKE_STATE_CLOCK_BEHIND ||
	    resume_ms - sf_ns_to_ms(ask->now_ns) > core->max_wait_ms ||
	    ask->behind_ns > (s64)core->max_wait_ms * SF_NS_PER_MS)
		return sf_state_errno(state);
	run->behind = true;
	run->wait_ns = sf_min(resume_ms * SF_NS_PER_MS - ask->now_ns, SF_WAIT_SLICE_NS);
	return -EAGAIN;
}

static int sf_wait_for_ids(struct sf_core *core, struct sf_round *round, struct sf_share *share,
			   const struct sf_ask *ask, struct sf_run *run)
{
	u32 before;

	run->behind = false;
	run->wait_ns = sf_core_until_next(core, ask->now_ns, ask->mono_ns);
	if (!run->wait_ns)
		return 0;
	/* While ids are ahead, a late waker would delay every later millisecond too. */
	before = core->in_rollback ? 0 : sf_share_queue(round, share, core, ask->nonblock);
	run->wait_ns += before / SF_TURNS * SF_NS_PER_MS +
			before % SF_TURNS / SF_WAKE_GROUP * SF_WAKE_GAP_NS;
	return -EAGAIN;
}

static u32 sf_find_room(struct sf_core *core, struct sf_sharing *sharing, struct sf_share *share,
			u32 want, bool nonblock)
{
	u32 room = sf_share_ask(sharing, share, core, want, nonblock);

	if (room)
		return room;
	sf_share_fall_short(&sharing->round, share);
	if (core->overflow_ms != core->last_ms) {
		core->overflow_ms = core->last_ms;
		core->sequence_overflows++;
		core->ran_out = true;
	}
	return 0;
}

static int sf_cut_slowly(struct sf_core *core, struct sf_sharing *sharing, struct sf_share *share,
			 const struct sf_ask *ask, u32 want, struct sf_run *run)
{
	s64 now_ms = sf_ns_to_ms(ask->now_ns);
	enum snowflake_state state = sf_core_state(core, now_ms);
	bool rollback = core->granted && now_ms < core->last_ms;
	u32 room;
	int err;

	core->clock_rollbacks += rollback && !core->in_rollback;
	core->in_rollback = rollback;

	if (state != SNOWFLAKE_STATE_READY) {
		err = sf_wait_or_refuse(core, state, ask, run);
		core->refused[state] += err != -EAGAIN;
		return err;
	}

	if (now_ms > core->last_ms)
		sf_core_open(core, now_ms);
	room = sf_find_room(core, sharing, share, want, ask->nonblock);
	/* Asked even if there is room, so that the pace starts with the first read after a step. */
	if (rollback && !sf_wait_for_ids(core, &sharing->round, share, ask, run) && !room) {
		sf_core_open_ahead(core, ask->mono_ns);
		room = sf_find_room(core, sharing, share, want, ask->nonblock);
	}
	if (!room)
		return sf_wait_for_ids(core, &sharing->round, share, ask, run);

	run->ms = core->last_ms;
	run->count = sf_min(want, room);
	/* Spare ids may be served only while the clock shows their millisecond. */
	run->spare =
		sf_share_take(sharing, share, core, want, run->count, rollback ? 0 : ask->spare);
	run->first = sf_core_take(core, run->count, run->spare);
	if (rollback)
		core->ids_ahead += run->count;
	return 0;
}

int sf_core_cut(struct sf_core *core, struct sf_sharing *sharing, struct sf_share *share,
		const struct sf_ask *ask, struct sf_run *run)
{
	u32 want = ask->want < SF_RUN_MAX ? ask->want : SF_RUN_MAX;

	if (ask->slept_ns) {
		core->waits++;
		core->wait_ns += ask->slept_ns;
	}
	run->ms = sf_ns_to_ms(ask->now_ns);
	run->count = want;
	run->spare = ask->spare;
	run->first = sf_core_cut_easy(core, sharing, share, run->ms, want, ask->spare);
	return run->first < 0 ? sf_cut_slowly(core, sharing, share, ask, want, run) : 0;
}

int sf_core_peek(struct sf_core *core, struct sf_sharing *sharing, struct sf_share *share,
		 const struct sf_ask *ask, struct sf_run *run)
{
	s64 now_ms = sf_ns_to_ms(ask->now_ns);
	enum snowflake_state state = sf_core_state(core, now_ms);

	if (state != SNOWFLAKE_STATE_READY)
		return sf_wait_or_refuse(core, state, ask, run);
	if (now_ms > core->last_ms || sf_share_ask(sharing, share, core, 1, true))
		return 0;
	sf_share_fall_short(&sharing->round, share);
	return sf_wait_for_ids(core, &sharing->round, share, ask, run);
}
