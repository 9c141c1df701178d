/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The host's one generator: the core, and the lock around it.
 *
 * Every id is first cut from the core's cursor, under sf_gen.lock. A large
 * read cuts its own ids. For small reads, a busy CPU cuts a few more than the
 * read needs, keeps them as its "range", and serves later reads from that
 * without sf_gen.lock (percpu.c). A range may be used only while the clock
 * shows its millisecond and sf_gen.serial is what it was at the cut.
 *
 * The locks:
 *
 *	sf_ranges.lock	A local lock for this CPU's range. It is held while the
 *			range is refilled, so it comes before sf_gen.lock.
 *	sf_gen.lock	A spinlock for the core, the sharing and the table of slots.
 *			No interrupt handler takes it.
 *	sf_text.lock	A mutex for one open text file's line, taken alone.
 *
 * No lock is held while a read waits for ids. Only the last is held during a
 * copy to userspace.
 */
#ifndef _SNOWFLAKE_GENERATOR_H
#define _SNOWFLAKE_GENERATOR_H

#include <linux/atomic.h>
#include <linux/cache.h>
#include <linux/ktime.h>
#include <linux/spinlock.h>
#include <linux/wait.h>

#include "core/read.h"

struct sf_generator {
	/*
	 * Changes, under @lock, with every new millisecond and every new
	 * generation. One load of it tells a CPU that its range is current.
	 */
	unsigned long serial;

	/* Guards the rest, except the layout, which is fixed at load, and the wait queue. */
	spinlock_t lock ____cacheline_aligned_in_smp;
	enum snowflake_state logged_state;
	bool logged_ahead;
	bool logged_on_time; /* ready, and not ahead */
	struct sf_core core;
	struct sf_sharing sharing;
	bool had_grant; /* the core's dc and worker mean something */

	wait_queue_head_t grant_changed;
};

extern struct sf_generator sf_gen;

/* An open file, as the generator and the ranges see it. */
struct sf_consumer {
	atomic64_t last_id; /* the file's next id must be larger */
	struct sf_share share; /* guarded by sf_gen.lock */
};

static inline s64 sf_now_ms(void)
{
	return sf_ns_to_ms(ktime_get_real_ns());
}

/* Ends every CPU's range. */
static inline void sf_generator_new_serial(void)
{
	lockdep_assert_held(&sf_gen.lock);
	WRITE_ONCE(sf_gen.serial, sf_gen.serial + 1);
}

void sf_generator_unlock(s64 now_ms) __releases(&sf_gen.lock);

void sf_consumer_init(struct sf_consumer *consumer);
void sf_consumer_destroy(struct sf_consumer *consumer);

/* The calls of core/read.h, with the lock taken and the clocks read for them. */
int sf_generator_cut(struct sf_consumer *consumer, struct sf_ask *ask, struct sf_run *run,
		     unsigned long *serial);
int sf_generator_peek(struct sf_consumer *consumer, struct sf_run *run);

/* After a cut up to @id. @old_ms was the newest millisecond before it. */
static __always_inline void sf_note_cut(struct sf_consumer *consumer, s64 id, s64 old_ms)
{
	if (sf_gen.core.last_ms != old_ms)
		sf_generator_new_serial();

	/*
	 * Every range lies below the cursor, so this store raises last_id. Only
	 * after a rewind does it lower it, and then the file needs it to.
	 */
	if (id >= 0)
		atomic64_set(&consumer->last_id, id);
}

/* One id by sf_core_cut_easy(), or -1. Inline, since a quiet host gets every id here. */
static __always_inline s64 sf_generator_cut_one(struct sf_consumer *consumer)
{
	s64 now_ms, old_ms, id = -1;

	spin_lock(&sf_gen.lock);
	/* Otherwise an id would be a change to log. */
	if (likely(sf_gen.logged_on_time)) {
		now_ms = sf_now_ms();
		old_ms = sf_gen.core.last_ms;
		id = sf_core_cut_easy(&sf_gen.core, &sf_gen.sharing, &consumer->share, now_ms, 1,
				      0);
		sf_note_cut(consumer, id, old_ms);
	}
	spin_unlock(&sf_gen.lock);
	return id;
}

#endif /* _SNOWFLAKE_GENERATOR_H */
