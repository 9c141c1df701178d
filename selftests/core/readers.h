/* SPDX-License-Identifier: GPL-2.0 */
/* Blocking readers of the core, on a simulated clock and with a scheduler that is not fair. */
#ifndef SELFTESTS_CORE_READERS_H
#define SELFTESTS_CORE_READERS_H

#include "core/grant.h"
#include "core/read.h"
#include "random.h"

#define MS	 ((s64)SF_NS_PER_MS)
#define START_NS (1800000000000 * MS)

/* It makes @reads reads of @per_read ids, and begins again after a pause or a period. */
static struct reader {
	size_t per_read;
	u32 reads;
	s64 pause_ns; /* from the end of those reads, so that a wait is never made up for */
	s64 period_ns; /* from when they were due */
	bool uneven; /* the period is random, with that mean */

	struct sf_share share;
	size_t missing;
	u32 reads_done;
	s64 wake_ns, due_ns, began_ns, served_ns;
	u64 ids, sleeps;
} readers[1000];

static struct sf_core core;
static struct sf_sharing sharing;
static int reader_count;
static s64 mono_ns, offset_ns;
static s64 longest_ns, longest_gap_ns; /* of a read, and of a time in it without any id */
static s64 lateness_ns; /* the most by which a sleeper wakes late */
static s64 read_ns; /* what a cut costs */

static inline void start(u32 seq_bits)
{
	struct snowflake_set set = { .not_after_ms = SNOWFLAKE_NO_END };

	core = (struct sf_core){ .layout = { 0, 41, 5, 5, seq_bits } };
	sharing = (struct sf_sharing){};
	sf_core_set(&core, &set, NULL, NULL);
	reader_count = 0;
	mono_ns = 0;
	longest_ns = 0;
	longest_gap_ns = 0;
	offset_ns = START_NS;
	read_ns = 1000;
}

static inline struct reader *add_reader(size_t per_read, s64 pause_ns)
{
	readers[reader_count] = (struct reader){ .share.key = reader_count + 1,
						 .per_read = per_read,
						 .reads = 1,
						 .pause_ns = pause_ns,
						 .wake_ns = mono_ns,
						 .due_ns = mono_ns };
	return &readers[reader_count++];
}

static inline void finish_read(struct reader *reader)
{
	if (++reader->reads_done % reader->reads)
		return;
	if (reader->pause_ns)
		reader->wake_ns = mono_ns + reader->pause_ns;
	if (!reader->period_ns)
		return;
	reader->due_ns +=
		reader->uneven ? random_bits() % (2 * reader->period_ns) : reader->period_ns;
	reader->wake_ns = reader->due_ns;
}

/* One cut by the next reader. One that is running keeps the CPU until it sleeps. */
static inline void run_next(void)
{
	struct reader *reader = readers;
	struct sf_run run;
	struct sf_ask ask;
	int err;

	for (int i = 1; i < reader_count; i++)
		if (readers[i].wake_ns < reader->wake_ns)
			reader = &readers[i];
	mono_ns = sf_max(mono_ns, reader->wake_ns) + read_ns;
	if (!reader->missing) {
		reader->missing = reader->per_read;
		reader->began_ns = mono_ns;
		reader->served_ns = mono_ns;
	}
	longest_ns = sf_max(longest_ns, mono_ns - reader->began_ns);
	longest_gap_ns = sf_max(longest_gap_ns, mono_ns - reader->served_ns);

	ask = (struct sf_ask){ mono_ns + offset_ns, mono_ns, .want = reader->missing };
	err = sf_core_cut(&core, &sharing, &reader->share, &ask, &run);
	if (err == -EAGAIN) {
		reader->sleeps++;
		reader->wake_ns =
			mono_ns + run.wait_ns + lateness_ns * (reader - readers) / reader_count;
		return;
	}
	if (err)
		abort();
	reader->ids += run.count;
	reader->served_ns = mono_ns;
	reader->missing -= run.count;
	if (!reader->missing)
		finish_read(reader);
}

static inline void run_for(s64 ns)
{
	for (s64 end_ns = mono_ns + ns; mono_ns < end_ns;)
		run_next();
}

#endif /* SELFTESTS_CORE_READERS_H */
