// SPDX-License-Identifier: GPL-2.0
/* How long blocking readers wait, on a simulated clock and with a scheduler that is not fair. */
#include <kselftest_harness.h>

#include "core/cursor.h"
#include "core/grant.h"
#include "random.h"

#define MS	 ((s64)SF_NS_PER_MS)
#define START_NS (1800000000000 * MS)
#define READ_NS	 1000 /* what a read costs */

static struct reader {
	struct sf_share share;
	size_t per_read, missing;
	s64 pause_ns; /* between reads */
	s64 wake_ns, began_ns;
} readers[200];

static struct sf_core core;
static int reader_count;
static s64 mono_ns, offset_ns, longest_ns;
static s64 lateness_ns; /* the most by which a sleeper wakes late */

static void start(void)
{
	struct snowflake_set set = { .not_after_ms = SNOWFLAKE_NO_END };

	core = (struct sf_core){ .layout = { 0, 41, 5, 5, 12 } };
	sf_core_set(&core, &set, 0);
	reader_count = 0;
	mono_ns = 0;
	longest_ns = 0;
	offset_ns = START_NS;
}

static void add_reader(size_t per_read, s64 pause_ns)
{
	readers[reader_count] = (struct reader){ .share.key = reader_count + 1,
						 .per_read = per_read,
						 .pause_ns = pause_ns };
	reader_count++;
}

/* One cut by the next reader. One that is running keeps the CPU until it sleeps. */
static void run_next(struct __test_metadata *_metadata)
{
	struct reader *reader = readers;
	struct sf_run run;
	struct sf_ask ask;
	int err;

	for (int i = 1; i < reader_count; i++)
		if (readers[i].wake_ns < reader->wake_ns)
			reader = &readers[i];
	mono_ns = sf_max(mono_ns, reader->wake_ns) + READ_NS;
	if (!reader->missing) {
		reader->missing = reader->per_read;
		reader->began_ns = mono_ns;
	}
	longest_ns = sf_max(longest_ns, mono_ns - reader->began_ns);

	ask = (struct sf_ask){ mono_ns + offset_ns, mono_ns, reader->missing, 0, false };
	err = sf_core_cut(&core, &reader->share, &ask, &run);
	if (err) {
		ASSERT_EQ(-EAGAIN, err);
		reader->wake_ns =
			mono_ns + run.wait_ns + lateness_ns * (reader - readers) / reader_count;
		return;
	}
	reader->missing -= run.count;
	if (!reader->missing && reader->pause_ns)
		reader->wake_ns = mono_ns + reader->pause_ns;
}

static void run_for(struct __test_metadata *_metadata, s64 ns)
{
	for (s64 end_ns = mono_ns + ns; mono_ns < end_ns;)
		run_next(_metadata);
}

TEST(seq_spread_stalls_no_read_past_2_ms)
{
	start();
	core.seq_spread = 4096;
	add_reader(16, MS / 2);
	add_reader(1, MS / 2);
	run_for(_metadata, 10000 * MS);
	EXPECT_GT(core.sequence_overflows, 0);
	EXPECT_LE(longest_ns, 2 * MS);
}

/* Readers with a higher number always wake later, so they would never win a race. */
TEST(each_reader_of_a_crowd_gets_its_turn)
{
	lateness_ns = MS / 2;
	for (int count = 25; count <= 200; count *= 2) {
		start();
		for (int i = 0; i < count; i++)
			add_reader(100, 0);
		run_for(_metadata, 700 * MS);
		EXPECT_LE(longest_ns, (16 + count + 2) * MS);
		EXPECT_GE(core.ids_issued, 700 * 4096 * 9 / 10);
	}
}

TEST(reader_that_dies_before_its_turn_costs_one_millisecond)
{
	u64 issued;

	start();
	lateness_ns = MS / 2;
	add_reader(4096, 0);
	add_reader(4096, 0);
	while (!core.next_turn.ids)
		run_next(_metadata);
	reader_count = 1;
	issued = core.ids_issued;
	run_for(_metadata, 50 * MS);
	EXPECT_GE(core.ids_issued - issued, 48 * (4096 - 128));
}

TEST(step_is_over_within_twice_its_length_at_45_percent_of_the_ceiling)
{
	for (int round = 0; round < 100; round++) {
		s64 step_ns = 300 * MS + up_to(700 * MS), began_ns;

		start();
		core.max_ahead_ms = 5000;
		add_reader(1000, 0);
		if (round % 2)
			add_reader(1, MS);
		run_for(_metadata, 5 * MS + up_to(MS));

		began_ns = mono_ns;
		offset_ns -= step_ns;
		while (core.last_ms > (mono_ns + offset_ns) / MS)
			run_next(_metadata);
		ASSERT_LE(mono_ns - began_ns, 2 * step_ns + 2 * MS);
		ASSERT_GE(100 * core.ids_ahead * MS / (mono_ns - began_ns), 45 * 4096);
		run_for(_metadata, 10 * MS);
		ASSERT_LE(longest_ns, 3 * MS);
		ASSERT_EQ(1, core.clock_rollbacks);
	}
}

TEST(monotonic_clock_of_another_namespace_holds_nobody_up)
{
	start();
	core.max_ahead_ms = 5000;
	mono_ns = 1000000 * MS;
	add_reader(1000, 0);
	run_for(_metadata, 5 * MS);
	offset_ns -= 1000 * MS;
	run_for(_metadata, 10 * MS);

	offset_ns += mono_ns;
	mono_ns = 0;
	reader_count = 0;
	add_reader(1000, 0);
	run_for(_metadata, 10 * MS);
	EXPECT_LE(longest_ns, 3 * MS);
}

TEST_HARNESS_MAIN
