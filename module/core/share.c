// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * An id cannot be taken back for a file that comes later in the millisecond. So
 * each millisecond has a level, the most that one file may take, which would have
 * been the fair one in the millisecond before. docs/design.md has an example.
 */
#include "share.h"

/* Levels have fractions, since there may be more hungry files than ids. */
#define SF_ONE_ID (1 << 16)

/* The most that a file takes from the headroom, and only if it was modest. */
#define SF_SMALL_IDS 8

/* What the modest files will want next: their recent peak, and a margin. */
static u32 sf_expect(struct sf_round *round, const struct sf_core *core)
{
	/* With nobody hungry, the level is for the file that is nearest to it. */
	s64 seen = sf_max((s64)round->modest_ids - (round->hungry ? 0 : round->most_ids), 0);
	s64 fading = round->expected - (round->expected + 15) / 16;

	round->expected = sf_min(sf_max(seen, fading), seen + sf_core_size(core) / 8);
	return round->expected + sf_min(round->expected, sf_share_headroom(core));
}

/* The hungry files split what the modest ones leave, and none gets less than an equal share. */
static u64 sf_next_level(struct sf_round *round, const struct sf_core *core)
{
	s64 ids = sf_core_size(core) - sf_share_headroom(core);
	s64 rest = sf_max(ids - sf_expect(round, core), 0);

	if (!sf_is_recent(round->short_ms, core->last_ms))
		return ids * SF_ONE_ID;
	return sf_max(sf_div(rest * SF_ONE_ID, sf_max(round->hungry, 1)),
		      sf_div(ids * SF_ONE_ID, sf_max(round->files, 1)));
}

static void sf_join(struct sf_round *round, struct sf_share *share, const struct sf_core *core)
{
	if (round->ms != core->last_ms) {
		u64 level = sf_next_level(round, core);

		*round = (struct sf_round){
			.ms = core->last_ms,
			.short_ms = round->short_ms,
			.level = level,
			.expected = round->expected,
		};
	}
	if (share->ms == round->ms)
		return;

	/* A hungry file saves up its fractions. Others start apart, so as not to fall due at once. */
	if (share->hungry)
		share->credit = sf_min(sf_max(share->credit, 0), SF_ONE_ID);
	else
		share->credit = share->key * 0x9e3779b97f4a7c15ULL >> 48;
	share->credit += round->level;
	share->small = share->hungry ? 0 : sf_min(SF_SMALL_IDS, sf_share_headroom(core));
	share->ms = round->ms;
	share->taken = 0;
	share->hungry = false;
	round->files++;
}

/* What the file's level allows of the @left ids. A file that is alone may have them all. */
static s64 sf_room(const struct sf_sharing *sharing, const struct sf_share *share,
		   const struct sf_core *core, s64 left)
{
	if (!sf_is_recent(sharing->shared_ms, core->last_ms))
		return left;
	return sf_max(sf_min(share->credit / SF_ONE_ID, left - sf_share_headroom(core)), 0);
}

u32 sf_share_ask(struct sf_sharing *sharing, struct sf_share *share, const struct sf_core *core,
		 u32 want)
{
	struct sf_round *round = &sharing->round;
	u32 room, left = sf_core_left(core);

	sf_share_note(sharing, share, core->last_ms);
	sf_join(round, share, core);
	room = sf_max(sf_room(sharing, share, core, left), sf_min(share->small, left));
	if (room < want && !share->hungry) {
		share->hungry = true;
		round->hungry++;
		round->modest_ids -= sf_min(share->taken, round->modest_ids);
		round->short_ms = round->ms;
	}
	return room;
}

u32 sf_share_take(struct sf_sharing *sharing, struct sf_share *share, const struct sf_core *core,
		  u32 count, u32 spare)
{
	struct sf_round *round = &sharing->round;

	spare = sf_min(spare, sf_max(sf_room(sharing, share, core, sf_core_left(core)) - count, 0));
	share->small -= sf_min(count, share->small);
	share->credit -= (s64)(count + spare) * SF_ONE_ID;
	share->taken += count + spare;
	if (!share->hungry)
		round->modest_ids += count + spare;
	round->most_ids = sf_max(round->most_ids, share->taken);
	return spare;
}
