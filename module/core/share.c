// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * An id cannot be taken back for a file that comes later in the millisecond. So
 * each millisecond has a level, the most that one file may take, which would have
 * been the fair one in the millisecond before. docs/design.md has an example.
 */
#include "share.h"

/* Levels have fractions, since there may be more hungry files than ids. */
#define SF_FRACTION_BITS 16
#define SF_ONE_ID	 0x10000

/* The most that a file may have in a millisecond, if it is to take from the headroom. */
#define SF_LIGHT_IDS 8

/* What the modest files will want next: their recent peak, and a margin. */
static s64 sf_expect(struct sf_round *round, const struct sf_core *core)
{
	/* With nobody hungry, the level is for the file that is nearest to it. */
	s64 seen = sf_max((s64)round->modest_ids - (round->hungry ? 0 : round->most_ids), 0);
	/* What is kept and not taken is lost, so only a small peak outlasts a pause. */
	s64 most = sf_max(seen, round->seen) + sf_core_size(core) / 8;

	round->peak = sf_max(seen, sf_min(round->peak - (round->peak + 63) / 64, most));
	round->seen = seen;
	return round->peak + sf_min(round->peak, sf_share_headroom(core) / 2);
}

/* The hungry files split what the modest ones leave, and none gets less than an equal share. */
static void sf_next_round(struct sf_round *round, const struct sf_core *core)
{
	s64 ids = sf_core_size(core) - sf_share_headroom(core);
	s64 kept = sf_is_recent(round->short_ms, core->last_ms) ? sf_expect(round, core) : 0;
	/* The upper bound is for a round that came from a damaged file. */
	u32 hungry = sf_min(sf_max(round->hungry, 1), 1 << 30);
	u32 files = sf_max(round->files, hungry + 1);
	s64 passed_ms =
		sf_is_recent(round->ms, core->last_ms) ? core->last_ms - round->ms : SF_QUEUE_MS;

	kept = sf_min(kept, ids - sf_div(ids * hungry, files));
	*round = (struct sf_round){
		.ms = core->last_ms,
		.short_ms = round->short_ms,
		.level = sf_div((ids - kept) * SF_ONE_ID, hungry),
		.kept = kept,
		.headroom = sf_share_headroom(core),
		.seen = round->seen,
		.peak = round->peak,
		.queue = sf_max(round->queue - sf_min(passed_ms, SF_QUEUE_MS) * SF_TURNS, 0),
	};
}

static void sf_join(struct sf_round *round, struct sf_share *share, const struct sf_core *core)
{
	/* It was hungry, and has only slept since. */
	bool pressing =
		share->hungry && (u64)core->last_ms - share->ms <= 1 + share->place / SF_TURNS;

	if (round->ms != core->last_ms)
		sf_next_round(round, core);
	if (share->ms == round->ms)
		return;

	/* Fractions start apart, or those of a crowd would all fall due at once. */
	if (!share->hungry)
		share->credit = share->key * 0x9e3779b97f4a7c15ULL >> 48;
	*share = (struct sf_share){
		.key = share->key,
		.ms = round->ms,
		.credit =
			(share->credit & (SF_ONE_ID - 1)) + share->owed * SF_ONE_ID + round->level,
		.light = pressing ? 0 : SF_LIGHT_IDS,
		.owed = share->owed,
		.large = share->hungry && !share->owed,
	};
	round->files++;
}

/* How much of the kept ids a read may use. More files may come than the level was made for. */
static u32 sf_kept_for(const struct sf_round *round, const struct sf_share *share, u32 want)
{
	if (share->hungry || share->large)
		return 0;
	return want <= round->kept ? round->kept : sf_min(share->owed, round->kept);
}

/* What the level allows of the ids that are left. A file that is alone may have them all. */
static s64 sf_room(const struct sf_sharing *sharing, const struct sf_share *share,
		   const struct sf_core *core, u32 want)
{
	const struct sf_round *round = &sharing->round;
	s64 left = sf_core_left(core);

	if (!sf_is_recent(sharing->shared_ms, core->last_ms))
		return left;
	left -= (s64)round->headroom + round->kept - sf_kept_for(round, share, want);
	return sf_max(sf_min(share->credit >> SF_FRACTION_BITS, left), 0);
}

u32 sf_share_ask(struct sf_sharing *sharing, struct sf_share *share, const struct sf_core *core,
		 u32 want, bool nonblock)
{
	u32 room, headroom;

	sf_share_note(sharing, share, core->last_ms);
	sf_join(&sharing->round, share, core);
	room = sf_room(sharing, share, core, want);
	/* A read that would have to sleep for the rest anyway leaves the headroom alone. */
	if (room >= want || (want > share->light && !nonblock))
		return room;
	headroom = sf_min(sharing->round.headroom, sf_core_left(core));
	return sf_max(room, sf_min(share->light, headroom));
}

void sf_share_fall_short(struct sf_round *round, struct sf_share *share)
{
	round->short_ms = round->ms;
	if (share->hungry)
		return;
	share->hungry = true;
	round->hungry++;
	if (!share->large)
		round->modest_ids -= sf_min(share->taken, round->modest_ids);

	/* If the ids ran out before its level did, the next round keeps one for it. */
	share->owed = share->credit >= SF_ONE_ID;
	round->modest_ids += share->owed;
	round->files += share->owed;
}

u32 sf_share_queue(struct sf_round *round, struct sf_share *share, const struct sf_core *core,
		   bool nonblock)
{
	/* With less than an id for each turn, fewer turns would only be slower to add up. */
	if (nonblock || sf_core_size(core) <= SF_TURNS)
		return sf_min(round->hungry, SF_TURNS - 1);
	if (!share->place) {
		round->queue = sf_min(round->queue, SF_QUEUE_MS * SF_TURNS - 1) + 1;
		share->place = round->queue;
	}
	return share->place - 1;
}

u32 sf_share_take(struct sf_sharing *sharing, struct sf_share *share, const struct sf_core *core,
		  u32 want, u32 count, u32 spare)
{
	struct sf_round *round = &sharing->round;
	s64 more = sf_room(sharing, share, core, want) - count;
	u32 ids = count + sf_min(spare, sf_max(more, 0));

	if (more < 0)
		round->headroom -= sf_min(-more, round->headroom);
	round->kept -= sf_min(ids, sf_kept_for(round, share, want));
	if (!share->hungry && !share->large)
		round->modest_ids += ids;
	share->light -= sf_min(count, share->light);
	share->owed = false;
	share->credit -= (s64)ids * SF_ONE_ID;
	share->taken += ids;
	round->most_ids = sf_max(round->most_ids, share->taken);
	if (count < want)
		sf_share_fall_short(round, share);
	return ids - count;
}
