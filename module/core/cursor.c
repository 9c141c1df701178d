// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The cursor, and how readers share a millisecond that has too few ids for
 * them all. docs/design.md gives the reasons.
 */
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

/*
 * A heavy reader wins a millisecond by taking more than SF_LIGHT_IDS in it. It
 * wakes one step earlier for each millisecond since its last win, so that a few
 * such readers take turns. In a crowd, many run out of steps. The next
 * millisecond then keeps ids for those that have waited longest.
 */
#define SF_WAKE_STEPS	16
#define SF_WAKE_STEP_NS 10000

/* Ids that are ahead move at half the speed of the clock, so that it catches up. */
#define SF_AHEAD_PACE_NS (2 * SF_NS_PER_MS)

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

static bool sf_has_turn(const struct sf_core *core, const struct sf_share *share)
{
	return share->since_ms && share->since_ms <= core->turn.since_ms;
}

/* The ids left in the newest millisecond for @share, which may take @allowance from the reserve. */
static u32 sf_room(const struct sf_core *core, const struct sf_share *share, u32 allowance)
{
	s64 left = core->limit - core->cursor, kept = sf_reserve(core);

	if (!sf_is_recent(core->shared_ms, core->last_ms))
		return left;
	if (!sf_has_turn(core, share))
		kept += core->turn.ids;
	return sf_max(left - kept, sf_min(left, allowance));
}

/*
 * Notes that @share found no room for @want ids. A turn lasts for one
 * millisecond, so a reader that gives up or dies costs the others no more.
 */
static void sf_ask_for_turn(struct sf_core *core, struct sf_share *share, u32 want)
{
	struct sf_turn *next = &core->next_turn;
	s64 ms = core->last_ms;

	if (share->lost_ms == ms && share->since_ms)
		return;
	if (!share->since_ms || !sf_is_recent(share->lost_ms, ms))
		share->since_ms = ms;
	share->lost_ms = ms;
	if (ms - share->since_ms < SF_WAKE_STEPS)
		return;

	if (!next->ids || share->since_ms < next->since_ms)
		*next = (struct sf_turn){ .since_ms = share->since_ms };
	if (share->since_ms == next->since_ms)
		next->ids += want;
}

/* The wait until the next millisecond may be opened; 0 if ids that are ahead may move now. */
static s64 sf_until_next_ms(struct sf_core *core, const struct sf_ask *ask)
{
	s64 now_ms = sf_ns_to_ms(ask->now_ns), lead_ms = core->last_ms - now_ms;
	s64 tick_ns = (now_ms + 1) * SF_NS_PER_MS - ask->now_ns;

	if (!lead_ms)
		return tick_ns;

	/*
	 * The clock had reached the newest millisecond before it was set back.
	 * One millisecond from now, it would therefore have reached the next.
	 */
	if (core->paced_ms != core->last_ms) {
		core->paced_ms = core->last_ms;
		core->advance_ns = sf_max(core->advance_ns, ask->mono_ns + SF_NS_PER_MS);
	}
	/* Readers in different time namespaces disagree on the monotonic clock. */
	core->advance_ns = sf_min(core->advance_ns, ask->mono_ns + SF_AHEAD_PACE_NS);

	/* Moving on must not take ids past the bound, where the next read would fail. */
	return sf_max(core->advance_ns - ask->mono_ns, lead_ms < core->max_ahead_ms ? 0 : tick_ns);
}

static int sf_wait_for_next_ms(struct sf_core *core, const struct sf_share *share, bool light,
			       const struct sf_ask *ask, struct sf_run *run)
{
	u64 lost = core->last_ms - share->won_ms;
	s64 step_ns = SF_WAKE_STEP_NS;

	/*
	 * While ids are ahead, a late waker delays every later millisecond too.
	 * A reader that the clock overtakes in its sleep waits a third
	 * millisecond, so nothing is added when the clock is that close.
	 */
	if (core->paced_ms == core->last_ms)
		step_ns = core->last_ms - sf_ns_to_ms(ask->now_ns) > 3 ? step_ns / 2 : 0;
	run->behind = false;
	run->wait_ns = sf_until_next_ms(core, ask);
	if (!light && lost < SF_WAKE_STEPS && sf_is_recent(core->shared_ms, core->last_ms))
		run->wait_ns += (SF_WAKE_STEPS - lost) * step_ns;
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
	u32 seq_max = sf_field_max(core->layout.seq_bits), first = 0;

	/* Skipping ids is for quiet times. A read that is waiting for them gets them all. */
	if (!core->ran_out) {
		if (core->spread >= core->seq_spread)
			core->spread = 0;
		first = core->spread++ & seq_max;
	}
	core->ran_out = false;
	core->turn = core->next_turn;
	core->next_turn.ids = 0;
	core->cursor = base + first - 1;
	core->limit = base + seq_max;
	core->last_ms = ms;
	core->slot_last_ms = ms;
}

/* Takes @count ids for a read that wanted @want. */
static inline void sf_take(struct sf_core *core, struct sf_share *share, u32 count, u32 want)
{
	core->cursor += count;
	core->ids_issued += count;
	share->taken += count;
	if (share->taken > SF_LIGHT_IDS)
		share->won_ms = share->ms;

	if (sf_has_turn(core, share))
		core->turn.ids -= sf_min(count, core->turn.ids);
	if (count == want || share->taken > SF_LIGHT_IDS)
		share->since_ms = 0;
}

/* A read that would have to sleep for the rest anyway leaves the reserve alone. */
static u32 sf_allowance_for(const struct sf_share *share, s64 ms, const struct sf_ask *ask)
{
	u32 allowance = sf_allowance(share, ms);

	return ask->want <= allowance || ask->nonblock ? allowance : 0;
}

/* The ids that this read may take from the newest millisecond. */
static u32 sf_find_room(struct sf_core *core, struct sf_share *share, const struct sf_ask *ask)
{
	u32 room;

	sf_note_reader(core, share, core->last_ms);
	room = sf_room(core, share, sf_allowance_for(share, core->last_ms, ask));
	if (!room && core->overflow_ms != core->last_ms) {
		core->overflow_ms = core->last_ms;
		core->sequence_overflows++;
		core->ran_out = true;
	}
	return room;
}

int sf_core_cut(struct sf_core *core, struct sf_share *share, const struct sf_ask *ask,
		struct sf_run *run)
{
	s64 now_ms = sf_ns_to_ms(ask->now_ns);
	enum snowflake_state state = sf_core_state(core, now_ms);
	bool rollback = core->granted && now_ms < core->last_ms;
	u32 room, want = ask->want < SF_RUN_MAX ? ask->want : SF_RUN_MAX;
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
	room = sf_find_room(core, share, ask);
	/* Asked even if there is room, so that the pace starts with the first read after a step. */
	if (rollback && !sf_until_next_ms(core, ask) && !room) {
		sf_open_ms(core, core->last_ms + 1);
		core->paced_ms = core->last_ms;
		core->advance_ns = ask->mono_ns + SF_AHEAD_PACE_NS;
		room = sf_find_room(core, share, ask);
	}
	if (!room) {
		sf_ask_for_turn(core, share, want);
		return sf_wait_for_next_ms(core, share, want <= sf_allowance(share, core->last_ms),
					   ask, run);
	}

	run->ms = core->last_ms;
	run->first = core->cursor + 1;
	run->count = sf_min(want, room);
	sf_take(core, share, run->count, want);
	if (rollback)
		core->ids_ahead += run->count;

	/* Spare ids may be served only while the clock shows their millisecond. */
	run->spare = rollback ? 0 : sf_min(ask->spare, sf_room(core, share, 0));
	core->cursor += run->spare;
	return 0;
}

s64 sf_core_cut_one(struct sf_core *core, struct sf_share *share, s64 now_ms)
{
	if (core->in_rollback || now_ms < core->last_ms ||
	    sf_core_state(core, now_ms) != SNOWFLAKE_STATE_READY)
		return -1;

	/* Every reader may have the first id of a millisecond. */
	if (now_ms > core->last_ms)
		sf_open_ms(core, now_ms);
	else if (core->limit - core->cursor <= sf_reserve(core) + core->turn.ids)
		return -1;
	sf_note_reader(core, share, now_ms);
	sf_take(core, share, 1, 1);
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
	if (now_ms > core->last_ms || sf_room(core, share, allowance) ||
	    !sf_until_next_ms(core, ask))
		return 0;
	return sf_wait_for_next_ms(core, share, allowance, ask, run);
}

void sf_core_forget(struct sf_core *core, const struct sf_share *share)
{
	if (core->reader == share->key)
		core->reader = 0;
}
