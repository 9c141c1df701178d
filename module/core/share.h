/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Who gets the ids of a millisecond that has too few: max-min fairness between
 * open files. A file that wants less than an equal share gets all that it wants,
 * and the others split the rest. No value in these structs can repeat an id.
 */
#ifndef _SNOWFLAKE_CORE_SHARE_H
#define _SNOWFLAKE_CORE_SHARE_H

#include "cursor.h"

/* The most sleepers that wake for one millisecond. More would use up a CPU on a few ids each. */
#define SF_TURNS 128
/* The longest wait for a turn. */
#define SF_QUEUE_MS 16

/* What the files did in one millisecond, from which the next one's level follows. */
struct sf_round {
	s64 ms;
	s64 short_ms; /* the last millisecond in which a file was hungry */
	u64 level : 48; /* the most that one file may take, in fractions of an id */
	u64 queue : 16; /* the files that sleep until the next millisecond, or a later one */
	u32 kept; /* what is left of the ids that the modest files are expected to want */
	u32 headroom; /* what is left of sf_share_headroom() */
	u32 files;
	u32 hungry; /* those of @files that wanted more than they got; the others are modest */
	u32 modest_ids; /* what the modest ones took together */
	u32 most_ids; /* the most that one file took */
	u32 seen, peak; /* what the modest ones took in the round before, and at most of late */
};

/* Starts as zeros. */
struct sf_sharing {
	u64 reader; /* the key of the file that asked last, or 0 if it is closed */
	s64 reader_ms; /* when it asked */
	s64 shared_ms; /* when one file last followed another */
	struct sf_round round;
};

/* An open file's part in its last round. Starts as zeros, but for @key. */
struct sf_share {
	u64 key; /* not 0, and different for each file that is open */
	s64 ms;
	s64 credit; /* what is left of its level */
	u32 taken;
	u32 place; /* in the queue, from 1; or 0 */
	u8 light; /* how many more ids it may take from the headroom */
	bool owed; /* the ids ran out before its level did */
	bool hungry;
	bool large; /* it was stopped by the level in its round before */
};

/* For how long files compete after one has followed another, and ids are scarce after hunger. */
static inline bool sf_is_recent(s64 then_ms, s64 ms)
{
	return (u64)ms - then_ms < 100;
}

/* The end of a millisecond, which no level covers. It is for small reads that nobody foresaw. */
static inline u32 sf_share_headroom(const struct sf_core *core)
{
	return sf_core_size(core) / 32;
}

static inline void sf_share_note(struct sf_sharing *sharing, const struct sf_share *share, s64 ms)
{
	if (unlikely(sharing->reader != share->key)) {
		if (sharing->reader && sf_is_recent(sharing->reader_ms, ms))
			sharing->shared_ms = ms;
		sharing->reader = share->key;
	}
	sharing->reader_ms = ms;
}

/* The file is closing, so the next one does not compete with it. */
static inline void sf_share_close(struct sf_sharing *sharing, const struct sf_share *share)
{
	if (sharing->reader == share->key)
		sharing->reader = 0;
}

/* How many ids of the newest millisecond a read of @want may take; at most sf_core_left(). */
u32 sf_share_ask(struct sf_sharing *sharing, struct sf_share *share, const struct sf_core *core,
		 u32 want, bool nonblock);

/* The read takes @count of them. Returns how many more its level lets it take, up to @spare. */
u32 sf_share_take(struct sf_sharing *sharing, struct sf_share *share, const struct sf_core *core,
		  u32 want, u32 count, u32 spare);

/* The file has asked, and got nothing. */
void sf_share_fall_short(struct sf_round *round, struct sf_share *share);

/* The file will wait. Returns how many wake before it. One that may not block is not queued. */
u32 sf_share_queue(struct sf_round *round, struct sf_share *share, const struct sf_core *core,
		   bool nonblock);

#endif /* _SNOWFLAKE_CORE_SHARE_H */
