// SPDX-License-Identifier: MIT
/*
 * SNOWFLAKE_CACHED: each thread serves ids from a batch of its own.
 *
 * A thread has one batch for all its handles, which usually share one source.
 * No handle points at a batch and no batch at a handle, which is why closing a
 * handle and ending a thread need no lock.
 *
 * Time is cut into periods. A period ends when the coarse clock has moved by
 * more than the handle's batch_life_ns, which by default is at its next tick.
 * The ids that are left then are dropped.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/clock.h"
#include "batch.h"
#include "vdso.h"
#include "wiped.h"

/* With the fields before them, they fill four pages, of which a slow thread touches one. */
#define BATCH_IDS 2039

/* All zero is an empty batch, which is what a child process finds. */
struct batch {
	size_t next, end; /* ids[next..end) are still to serve */
	uint64_t period_ns; /* the coarse clock at the start of the period */
	uint64_t identity; /* of their source */
	uint64_t key; /* the sum of those two, which the hot path tests at once */
	uint64_t last; /* the last id served before them */
	size_t served; /* how many were served before them in this period */
	size_t expected; /* how many were served in the period before */
	size_t credit; /* ids served less ids dropped, with a ceiling */
	uint64_t ids[BATCH_IDS];
};

/*
 * Two batches that stay empty: one for a thread that has none yet, and one for
 * a thread that is using its own. The hot path treats them as any empty batch.
 */
static struct batch not_made, in_use;

/* The default model would call __tls_get_addr() for each id in the shared library. */
static __thread struct batch *mine __attribute__((tls_model("initial-exec"))) = &not_made;

static snowflake_clock_fn *read_clock;
static pthread_key_t exit_key;
static atomic_bool have_exit_key;

static void free_batch(void *batch)
{
	/* The thread gets no new batch: one made in a later destructor might never be freed. */
	mine = &in_use;
	munmap(batch, sizeof(struct batch));
}

static void set_up(void)
{
	read_clock = snowflake_find_clock();
	have_exit_key = !pthread_key_create(&exit_key, free_batch);
}

/* A plugin that holds the static library may be unloaded before its threads exit. */
static __attribute__((destructor)) void delete_exit_key(void)
{
	if (atomic_exchange(&have_exit_key, false))
		pthread_key_delete(exit_key);
}

void snowflake_batch_init(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, set_up);
}

uint64_t snowflake_batch_life_ns(unsigned int max_age_ms)
{
	struct timespec tick = { .tv_nsec = 10 * NS_PER_MS };

	/* The coarse clock lags by less than two ticks, and a timestamp by a millisecond. */
	clock_getres(CLOCK_REALTIME_COARSE, &tick);
	return MAX((max_age_ms - 1LL) * NS_PER_MS - 2 * tick.tv_nsec, 0);
}

static struct batch *new_batch(void)
{
	struct batch *batch = have_exit_key ? map_wiped(sizeof(*batch)) : NULL;

	if (!batch)
		return &not_made;
	if (!pthread_setspecific(exit_key, batch))
		return batch;
	munmap(batch, sizeof(*batch));
	return &not_made;
}

/* Until give_back(), a signal handler in this thread finds in_use, and reads the source. */
static inline struct batch *borrow(void)
{
	struct batch *batch = mine;

	mine = &in_use;
	atomic_signal_fence(memory_order_seq_cst);
	return batch;
}

static inline void give_back(struct batch *batch)
{
	atomic_signal_fence(memory_order_seq_cst);
	mine = batch;
}

static bool is_real(const struct batch *batch)
{
	return batch != &not_made && batch != &in_use;
}

static inline uint64_t to_ns(const struct timespec *time)
{
	return (uint64_t)time->tv_sec * NS_PER_SEC + time->tv_nsec;
}

/* A clock that was set back ends the period too, since the difference is unsigned. */
static inline bool in_period(const struct batch *batch, const struct snowflake *sf, uint64_t now_ns)
{
	return now_ns - batch->period_ns <= sf->batch_life_ns && batch->identity == sf->identity;
}

static inline bool can_serve(const struct batch *batch, const struct snowflake *sf, uint64_t now_ns)
{
	return batch->next < batch->end && in_period(batch, sf, now_ns);
}

static void empty(struct batch *batch)
{
	size_t dropped = batch->end - batch->next;

	if (batch->next)
		batch->last = batch->ids[batch->next - 1];
	batch->served += batch->next;
	batch->credit = MIN(batch->credit + batch->next - dropped, BATCH_IDS);
	batch->next = 0;
	batch->end = 0;
}

/*
 * How many ids to read for a caller who takes @count now. A period is expected
 * to need as many as the one before; past that, each read adds a quarter. No
 * more is read ahead than the credit, so at most half of all ids read are dropped.
 */
static size_t read_size(struct batch *batch, const struct snowflake *sf, uint64_t now_ns,
			size_t count)
{
	/* More would take many milliseconds in a narrow layout. */
	uint64_t half_of_ms = ((1ULL << sf->seq_bits) - 1) / 2;
	size_t guess;

	if (!in_period(batch, sf, now_ns)) {
		batch->expected = batch->served;
		batch->served = 0;
		batch->period_ns = now_ns;
		batch->identity = sf->identity;
		batch->key = now_ns + sf->identity;
	}
	guess = batch->served < batch->expected ? batch->expected - batch->served :
						  batch->served / 4;
	guess = MIN(MIN(guess, batch->credit + 1), half_of_ms);
	return MIN(MAX(guess, count), BATCH_IDS);
}

/*
 * Whether to skip @id, to keep the thread's ids increasing. Within a millisecond
 * the device orders only the ids of one open file, and @last may have come from
 * another. A smaller id of another millisecond or slot is kept: it follows a
 * rewind, and so will all the ids after it.
 */
static bool overtaken(const struct snowflake *sf, uint64_t id, uint64_t last)
{
	return id < last && id >> sf->seq_bits == last >> sf->seq_bits;
}

static int refill(struct batch *batch, struct snowflake *sf, uint64_t now_ns, size_t count)
{
	size_t size, got, skip;

	empty(batch);
	size = read_size(batch, sf, now_ns, count);
	do {
		int err = sf->source->read(sf->source, batch->ids, size, &got);

		if (err)
			return err;
		for (skip = 0; skip < got && overtaken(sf, batch->ids[skip], batch->last);)
			skip++;
	} while (skip == got);

	batch->end = got - skip;
	if (skip)
		memmove(batch->ids, batch->ids + skip, batch->end * sizeof(*batch->ids));
	return 0;
}

static int take(struct batch *batch, struct snowflake *sf, uint64_t *ids, size_t count,
		size_t *filled)
{
	struct timespec now;

	read_clock(CLOCK_REALTIME_COARSE, &now);
	if (!can_serve(batch, sf, to_ns(&now))) {
		int err = refill(batch, sf, to_ns(&now), count);

		if (err)
			return err;
	}
	*filled = MIN(count, batch->end - batch->next);
	memcpy(ids, batch->ids + batch->next, *filled * sizeof(*ids));
	batch->next += *filled;
	return 0;
}

int snowflake_batch_fill_some(struct snowflake *sf, uint64_t *ids, size_t count, size_t *filled)
{
	struct batch *batch = borrow();
	int err;

	if (batch == &not_made)
		batch = new_batch();
	if (is_real(batch))
		err = take(batch, sf, ids, count, filled);
	else
		err = sf->source->read(sf->source, ids, count, filled);
	give_back(batch);
	return err;
}

static __attribute__((noinline, cold)) int next_slowly(struct snowflake *sf, uint64_t *id)
{
	size_t filled;

	return snowflake_batch_fill_some(sf, id, 1, &filled);
}

/*
 * The hot path. Each instruction here is a hundredth of an id's cost, so there are
 * copies for handles that have no max age, and for those of the first source among them.
 */
static inline __attribute__((always_inline)) int next(struct snowflake *sf, uint64_t *id,
						      bool has_life, bool has_identity)
{
	/* Beside the time, the arguments outlast the call more cheaply than in saved registers. */
	struct {
		struct timespec now;
		struct snowflake *sf;
		uint64_t *id;
	} call;
	struct batch *batch;
	int zero;

	call.sf = sf;
	call.id = id;
	zero = read_clock(CLOCK_REALTIME_COARSE, &call.now);
	batch = borrow();
	if (batch->next >= batch->end ||
	    (has_life ? !in_period(batch, call.sf, to_ns(&call.now)) :
			batch->key != to_ns(&call.now) + (has_identity ? call.sf->identity : 0))) {
		give_back(batch);
		return next_slowly(call.sf, call.id);
	}
	*call.id = batch->ids[batch->next];
	batch->next++;
	give_back(batch);
	return zero;
}

static int next_with_max_age(struct snowflake *sf, uint64_t *id)
{
	return next(sf, id, true, true);
}

static int next_from_other(struct snowflake *sf, uint64_t *id)
{
	return next(sf, id, false, true);
}

static int next_from_first(struct snowflake *sf, uint64_t *id)
{
	return next(sf, id, false, false);
}

void snowflake_batch_set_life(struct snowflake *sf, uint64_t life_ns)
{
	sf->batch_life_ns = life_ns;
	sf->next = life_ns ? next_with_max_age : sf->identity ? next_from_other : next_from_first;
}

void snowflake_batch_drop(void)
{
	struct batch *batch = borrow();

	if (is_real(batch))
		empty(batch);
	give_back(batch);
}
