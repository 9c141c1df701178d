// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "cursor.h"
#include "state.h"

/*
 * While readers compete, the last 1/32 of each millisecond is kept for light
 * readers: those that take at most SF_LIGHT_IDS in it. Readers compete for
 * SF_SHARED_MS after one has followed another at the cursor.
 */
#define SF_RESERVE_SHIFT 5
#define SF_LIGHT_IDS	 8
#define SF_SHARED_MS	 100

/* A heavy reader wakes one step earlier for each millisecond since it last won. */
#define SF_WAKE_STEPS	16
#define SF_WAKE_STEP_NS 10000

static bool sf_is_recent(s64 then_ms, s64 ms)
{
	return (u64)(ms - then_ms) < SF_SHARED_MS;
}

static inline void sf_note_reader(struct sf_core *core, struct sf_share *share, s64 ms)
{
	if (core->reader != share->key) {
		if (core->reader && sf_is_recent(core->reader_ms, ms))
			core->shared_ms = ms;
		core->reader = share->key;
	}
	core->reader_ms = ms;
	if (share->ms != ms) {
		share->ms = ms;
		share->taken = 0;
	}
}

static u32 sf_reserve(const struct sf_core *core)
{
	return (1U << core->layout.seq_bits) >> SF_RESERVE_SHIFT;
}

/* How many more ids @share may take in this millisecond and still be a light reader. */
static u32 sf_allowance(const struct sf_share *share, s64 ms)
{
	return SF_LIGHT_IDS - (share->ms == ms ? sf_min(share->taken, SF_LIGHT_IDS) : 0);
}

/* The ids left in the newest millisecond for a reader that may take @allowance from the reserve. */
static u32 sf_room(const struct sf_core *core, u32 allowance)
{
	s64 left = core->limit - core->cursor;

	if (!sf_is_recent(core->shared_ms, core->last_ms))
		return left;
	return sf_max(left - sf_reserve(core), sf_min(left, allowance));
}

static int sf_wait_for_next_ms(const struct sf_core *core, const struct sf_share *share, bool light,
			       const struct sf_ask *ask, struct sf_run *run)
{
	u64 lost = core->last_ms - share->won_ms;

	run->behind = false;
	run->wait_ns = (core->last_ms + 1) * SF_NS_PER_MS - ask->now_ns;
	if (!light && lost < SF_WAKE_STEPS && sf_is_recent(core->shared_ms, core->last_ms))
		run->wait_ns += (SF_WAKE_STEPS - lost) * SF_WAKE_STEP_NS;
	return -EAGAIN;
}

/* What a read gets in a state other than ready. */
static int sf_wait_or_refuse(const struct sf_core *core, enum snowflake_state state, s64 now_ns,
			     struct sf_run *run)
{
	s64 resume_ms = sf_core_resume_ms(core);

	if (state != SNOWFLAKE_STATE_CLOCK_BEHIND ||
	    resume_ms - sf_ns_to_ms(now_ns) > core->max_wait_ms)
		return sf_state_errno(state);
	run->behind = true;
	run->wait_ns = resume_ms * SF_NS_PER_MS - now_ns;
	return -EAGAIN;
}

static inline void sf_open_ms(struct sf_core *core, s64 ms)
{
	s64 base = sf_layout_base_id(&core->layout, ms, core->dc, core->worker);
	u32 seq_max = sf_field_max(core->layout.seq_bits);

	if (core->spread >= core->seq_spread)
		core->spread = 0;
	core->cursor = base + (core->spread++ & seq_max) - 1;
	core->limit = base + seq_max;
	core->last_ms = ms;
	core->slot_last_ms = ms;
}

static inline void sf_take(struct sf_core *core, struct sf_share *share, u32 count)
{
	core->cursor += count;
	core->ids_issued += count;
	share->taken += count;
	if (share->taken > SF_LIGHT_IDS)
		share->won_ms = share->ms;
}

int sf_core_cut(struct sf_core *core, struct sf_share *share, const struct sf_ask *ask,
		struct sf_run *run)
{
	s64 now_ms = sf_ns_to_ms(ask->now_ns);
	enum snowflake_state state = sf_core_state(core, now_ms);
	bool rollback = core->granted && now_ms < core->last_ms;
	u32 allowance, room;
	int err;

	if (rollback && !core->in_rollback)
		core->clock_rollbacks++;
	core->in_rollback = rollback;

	if (state != SNOWFLAKE_STATE_READY) {
		err = sf_wait_or_refuse(core, state, ask->now_ns, run);
		if (err != -EAGAIN)
			core->refused[state]++;
		return err;
	}

	if (now_ms > core->last_ms)
		sf_open_ms(core, now_ms);
	sf_note_reader(core, share, core->last_ms);

	/* A read that would have to sleep for the rest anyway leaves the reserve alone. */
	allowance = sf_allowance(share, core->last_ms);
	if (ask->want > allowance && !ask->nonblock)
		allowance = 0;
	room = sf_room(core, allowance);
	if (!room) {
		if (core->overflow_ms != core->last_ms)
			core->sequence_overflows++;
		core->overflow_ms = core->last_ms;
		return sf_wait_for_next_ms(core, share, ask->want <= allowance, ask, run);
	}

	run->ms = core->last_ms;
	run->first = core->cursor + 1;
	run->count = sf_min(ask->want < SF_RUN_MAX ? ask->want : SF_RUN_MAX, room);
	sf_take(core, share, run->count);
	run->spare = sf_min(ask->spare, sf_room(core, 0));
	core->cursor += run->spare;
	return 0;
}

s64 sf_core_cut_one(struct sf_core *core, struct sf_share *share, s64 now_ms)
{
	if (core->in_rollback || sf_core_state(core, now_ms) != SNOWFLAKE_STATE_READY)
		return -1;

	/* Every reader may have the first id of a millisecond. */
	if (now_ms > core->last_ms)
		sf_open_ms(core, now_ms);
	else if (core->limit - core->cursor <= sf_reserve(core))
		return -1;
	sf_note_reader(core, share, now_ms);
	sf_take(core, share, 1);
	return core->cursor;
}

int sf_core_peek(struct sf_core *core, const struct sf_share *share, const struct sf_ask *ask,
		 struct sf_run *run)
{
	s64 now_ms = sf_ns_to_ms(ask->now_ns);
	enum snowflake_state state = sf_core_state(core, now_ms);
	u32 allowance = sf_allowance(share, core->last_ms);

	if (state != SNOWFLAKE_STATE_READY)
		return sf_wait_or_refuse(core, state, ask->now_ns, run);
	if (now_ms > core->last_ms || sf_room(core, allowance))
		return 0;
	return sf_wait_for_next_ms(core, share, allowance, ask, run);
}

void sf_core_forget(struct sf_core *core, const struct sf_share *share)
{
	if (core->reader == share->key)
		core->reader = 0;
}
