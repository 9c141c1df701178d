// SPDX-License-Identifier: MIT
/* Making ULIDs and UUIDs. */
#include <endian.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <time.h>

#include "libsnowflake.h"
#include "device/wiped.h"

#define END_MS		  (1LL << 48)
#define UUID7_COUNTER_MAX ((1ULL << 42) - 1)
#define UUID7_TAILS	  64

/* All zero is the initial state, the lock included, so a child starts afresh. */
struct counters {
	pthread_mutex_t lock; /* guards the rest, and changes to newest_*_ms */

	bool ulid_seeded;
	uint16_t ulid_high;
	uint64_t ulid_low;

	bool uuid7_seeded;
	uint64_t uuid7_counter;
	unsigned int tails_left;
	uint32_t tails[UUID7_TAILS];
};

static struct counters *_Atomic process_counters;

/* A child does inherit these, so that its ids sort after those from before the fork. */
static _Atomic int64_t newest_ulid_ms = -1;
static _Atomic int64_t newest_uuid7_ms = -1;

/* Not pthread_once(): after a raw clone(), the child could wait for ever for it to finish. */
static struct counters *get_counters(void)
{
	struct counters *winner = process_counters;
	struct counters *mine;

	if (winner)
		return winner;
	mine = map_wiped(sizeof(*mine));
	if (!mine || atomic_compare_exchange_strong(&process_counters, &winner, mine))
		return mine;
	munmap(mine, sizeof(*mine));
	return winner;
}

static int get_random(void *buffer, size_t size)
{
	int cancel, err = 0;

	/* A thread cancelled here would keep the lock. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
	for (size_t done = 0; done < size && !err;) {
		ssize_t got = getrandom((char *)buffer + done, size - done, 0);

		if (got > 0)
			done += got;
		else if (!got || errno != EINTR)
			err = got ? -errno : -EIO;
	}
	pthread_setcancelstate(cancel, NULL);
	return err;
}

/*
 * The timestamp for the next id, or -ERANGE. It is never before @newest, and
 * equals it only if that millisecond's counter can still be used (@resumable).
 */
static int64_t next_ms(int64_t newest, bool resumable)
{
	static const struct timespec one_ms = { .tv_nsec = 1000000 };
	int64_t ms = snowflake_now_ms();
	int cancel;

	if (ms < 0)
		return -ERANGE;
	if (ms == newest && !resumable) {
		/* A short wait keeps the timestamp out of the future. */
		pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
		nanosleep(&one_ms, NULL);
		pthread_setcancelstate(cancel, NULL);
		ms = snowflake_now_ms();
	}
	if (ms <= newest)
		ms = resumable ? newest : newest + 1;
	return ms < END_MS ? ms : -ERANGE;
}

static void put_halves(uint8_t *id, uint64_t high, uint64_t low)
{
	const uint64_t halves[] = { htobe64(high), htobe64(low) };

	memcpy(id, halves, sizeof(halves));
}

static int make_ulid(struct counters *c, uint8_t *id)
{
	int64_t ms = next_ms(newest_ulid_ms, c->ulid_seeded);

	if (ms < 0)
		return (int)ms;
	if (ms != newest_ulid_ms) {
		uint64_t seed[2];
		int err = get_random(seed, sizeof(seed));

		if (err)
			return err;
		c->ulid_high = (uint16_t)seed[0];
		c->ulid_low = seed[1];
		c->ulid_seeded = true;
		newest_ulid_ms = ms;
	} else if (c->ulid_high == UINT16_MAX && c->ulid_low == UINT64_MAX) {
		return -EOVERFLOW;
	} else if (!++c->ulid_low) {
		c->ulid_high++;
	}
	put_halves(id, (uint64_t)ms << 16 | c->ulid_high, c->ulid_low);
	return 0;
}

static int make_uuid7(struct counters *c, uint8_t *id)
{
	bool resumable = c->uuid7_seeded && c->uuid7_counter < UUID7_COUNTER_MAX;
	int64_t ms = next_ms(newest_uuid7_ms, resumable);
	uint64_t counter, tail;
	int err;

	if (ms < 0)
		return (int)ms;
	if (ms != newest_uuid7_ms) {
		uint64_t seed[2];

		err = get_random(seed, sizeof(seed));
		if (err)
			return err;
		c->uuid7_counter = seed[0] & UUID7_COUNTER_MAX;
		c->uuid7_seeded = true;
		newest_uuid7_ms = ms;
		tail = (uint32_t)seed[1];
		/* Randomness that is kept for long would end up in VM snapshots. */
		c->tails_left = 0;
	} else {
		if (!c->tails_left) {
			err = get_random(c->tails, sizeof(c->tails));
			if (err)
				return err;
			c->tails_left = UUID7_TAILS;
		}
		c->uuid7_counter++;
		tail = c->tails[--c->tails_left];
	}

	/* The version and the variant split the counter into 12 and 30 bits. */
	counter = c->uuid7_counter;
	put_halves(id, (uint64_t)ms << 16 | 0x7000 | counter >> 30,
		   1ULL << 63 | (counter & 0x3fffffff) << 32 | tail);
	return 0;
}

static int make_locked(int (*make)(struct counters *c, uint8_t *id), uint8_t *id)
{
	struct counters *c = get_counters();
	int err;

	if (!c)
		return -errno;
	pthread_mutex_lock(&c->lock);
	err = make(c, id);
	pthread_mutex_unlock(&c->lock);
	return err;
}

int snowflake_ulid(uint8_t id[SNOWFLAKE_UID_SIZE])
{
	return make_locked(make_ulid, id);
}

int snowflake_uuid7(uint8_t id[SNOWFLAKE_UID_SIZE])
{
	return make_locked(make_uuid7, id);
}

int snowflake_uuid4(uint8_t id[SNOWFLAKE_UID_SIZE])
{
	int err = get_random(id, SNOWFLAKE_UID_SIZE);

	if (err)
		return err;
	id[6] = (id[6] & 0x0f) | 0x40;
	id[8] = (id[8] & 0x3f) | 0x80;
	return 0;
}
