// SPDX-License-Identifier: GPL-2.0
/*
 * Each CPU serves small reads from a range that it cut from the cursor, so
 * that busy CPUs rarely meet at the generator's lock. A range is good for one
 * millisecond of one grant. What is left of it then is never issued, so a CPU
 * that goes offline needs no clean-up.
 */
/* First, because on PREEMPT_RT 6.1's local_lock.h uses spinlock_t without including it. */
#include <linux/spinlock.h>

#include <linux/irqflags.h>
#include <linux/local_lock.h>
#include <linux/percpu.h>
#include <asm/local64.h>

#include "percpu.h"

/* A smaller range would cost more to cut than it saves. */
#define SF_RANGE_MIN 2
#define SF_RANGE_MAX 128

struct sf_range {
	local_lock_t lock; /* guards the rest; other CPUs read only @ids_issued */
	unsigned long serial; /* sf_gen.serial when it was cut */
	s64 start_ns; /* the start of its millisecond */
	s64 cursor; /* the last id served */
	u32 left;
	u32 served; /* ids that this CPU has cut under @serial */
	u32 spare; /* those of them that went into ranges */
	u32 expected; /* how many it is likely to serve under @serial */
	local64_t ids_issued;
};

static DEFINE_PER_CPU(struct sf_range, sf_ranges) = {
	.lock = INIT_LOCAL_LOCK(lock),
};

/* Never lowers it: another thread that reads the same file may have got a later id meanwhile. */
static __always_inline void sf_raise_last_id(struct sf_consumer *consumer, s64 seen, s64 id)
{
	while (!atomic64_try_cmpxchg_relaxed(&consumer->last_id, &seen, id) && seen < id)
		;
}

/* The first of @want ids from @range, or -1 if it cannot serve this file now. */
static __always_inline s64 sf_range_serve(struct sf_range *range, struct sf_consumer *consumer,
					  u32 want)
{
	s64 seen, first;

	if (range->left < want || range->serial != READ_ONCE(sf_gen.serial))
		return -1;
	seen = atomic64_read(&consumer->last_id);
	if (range->cursor < seen)
		return -1;
	if ((u64)(ktime_get_real_ns() - range->start_ns) >= NSEC_PER_MSEC)
		return -1;

	first = range->cursor + 1;
	range->cursor += want;
	range->left -= want;
	local64_add(want, &range->ids_issued);
	sf_raise_last_id(consumer, seen, range->cursor);
	return first;
}

/* Counts ids that this CPU cut under @serial, and drops a range that is from an older one. */
static __always_inline void sf_range_count(struct sf_range *range, unsigned long serial, u32 count)
{
	if (range->serial != serial) {
		range->serial = serial;
		range->expected = 0;
		/* A file that many CPUs read wastes its ranges, so they grow only if used. */
		if (unlikely(range->spare)) {
			range->expected =
				min(range->served - range->left, 2 * (range->spare - range->left));
			range->spare = 0;
			range->left = 0;
		}
		range->served = 0;
	}
	range->served += count;
}

/*
 * The size of the next range; 0 while the present one has ids that other files
 * could use. It is half of what the last millisecond leads this CPU to expect, or
 * a sixteenth of what it has served. So an idle CPU takes none, and a busy one
 * takes large ranges early and leaves a small one unused.
 */
static __always_inline u32 sf_range_next_size(const struct sf_range *range)
{
	int size;

	if (range->serial != READ_ONCE(sf_gen.serial) || range->left)
		return 0;
	size = max_t(int, (int)(range->expected - range->served) / 2, (range->served + 8) / 16);
	return size < SF_RANGE_MIN ? 0 : min(size, SF_RANGE_MAX);
}

static int sf_range_refill(struct sf_range *range, struct sf_consumer *consumer, struct sf_ask *ask,
			   struct sf_run *run)
{
	unsigned long serial;
	int err;

	ask->spare = rounddown(sf_range_next_size(range), (u32)ask->want);
	err = sf_generator_cut(consumer, ask, run, &serial);
	if (err)
		return err;
	sf_range_count(range, serial, run->count + run->spare);
	if (run->spare) {
		range->start_ns = run->ms * NSEC_PER_MSEC;
		range->cursor = run->first + (run->count - 1);
		range->left = run->spare;
		range->spare += run->spare;
	}
	return 0;
}

/* sf_generator_cut() for at most SF_SMALL_READ ids, through this CPU's range. */
int sf_percpu_take(struct sf_consumer *consumer, struct sf_ask *ask, struct sf_run *run)
{
	struct sf_range *range;
	int err = 0;

	local_lock(&sf_ranges.lock);
	range = this_cpu_ptr(&sf_ranges);
	run->count = ask->want;
	run->first = sf_range_serve(range, consumer, ask->want);
	if (run->first < 0)
		err = sf_range_refill(range, consumer, ask, run);
	local_unlock(&sf_ranges.lock);
	return err;
}

/* The hot path: one id, or -1 if it takes sf_percpu_take() to get one. */
s64 sf_percpu_take_one(struct sf_consumer *consumer)
{
	struct sf_range *range;
	s64 id;

	local_lock(&sf_ranges.lock);
	range = this_cpu_ptr(&sf_ranges);
	id = sf_range_serve(range, consumer, 1);
	if (id < 0 && !sf_range_next_size(range)) {
		id = sf_generator_cut_one(consumer);
		if (likely(id >= 0))
			sf_range_count(range, READ_ONCE(sf_gen.serial), 1);
	}
	local_unlock(&sf_ranges.lock);
	return id;
}

u64 sf_percpu_ids_issued(void)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += local64_read(&per_cpu_ptr(&sf_ranges, cpu)->ids_issued);
	return sum;
}
