// SPDX-License-Identifier: GPL-2.0
/* How long blocking readers wait. */
#include <kselftest_harness.h>

#include "readers.h"

TEST(seq_spread_stalls_no_read_past_2_ms)
{
	start(12);
	core.seq_spread = 4096;
	add_reader(16, MS / 2);
	add_reader(1, MS / 2);
	run_for(10000 * MS);
	EXPECT_GT(core.sequence_overflows, 0);
	EXPECT_LE(longest_ns, 2 * MS);
}

/* Readers with a higher number always wake later, so they would never win a race. */
TEST(each_reader_of_a_crowd_gets_its_turn)
{
	lateness_ns = MS / 2;
	for (int count = 25; count <= 200; count *= 2) {
		start(12);
		for (int i = 0; i < count; i++)
			add_reader(100, 0);
		run_for(700 * MS);
		EXPECT_LE(longest_ns, (16 + count + 2) * MS);
		EXPECT_GE(core.ids_issued, 700 * 4096 * 9 / 10);
	}
}

TEST(more_readers_than_ids_all_get_their_turn)
{
	lateness_ns = MS / 10;
	for (u32 seq_bits = 0; seq_bits <= 6; seq_bits += 2) {
		for (int count = 3; count <= 200; count *= 4) {
			start(seq_bits);
			for (int i = 0; i < count; i++)
				add_reader(i % 2 ? 1 : 100, 0);
			run_for(700 * MS);
			/* With one id a millisecond, paying what is owed leaves no level. */
			EXPECT_LE(longest_gap_ns, (16 + count * (seq_bits ? 1 : 2)) * MS)
			TH_LOG("%d readers, %u bits", count, seq_bits);
		}
	}
}

TEST(reader_that_dies_before_its_turn_costs_one_millisecond)
{
	u64 issued;

	start(12);
	lateness_ns = MS / 2;
	add_reader(4096, 0);
	add_reader(4096, 0);
	run_for(20 * MS);
	reader_count = 1;
	issued = core.ids_issued;
	run_for(50 * MS);
	EXPECT_GE(core.ids_issued - issued, 48 * (4096 - 128));
}

TEST(step_is_over_within_twice_its_length_at_45_percent_of_the_ceiling)
{
	for (int round = 0; round < 100; round++) {
		s64 step_ns = 300 * MS + up_to(700 * MS), began_ns;

		start(12);
		core.max_ahead_ms = 5000;
		add_reader(1000, 0);
		if (round % 2)
			add_reader(1, MS);
		run_for(5 * MS + up_to(MS));

		began_ns = mono_ns;
		offset_ns -= step_ns;
		while (core.last_ms > (mono_ns + offset_ns) / MS)
			run_next();
		ASSERT_LE(mono_ns - began_ns, 2 * step_ns + 2 * MS);
		ASSERT_GE(100 * core.ids_ahead * MS / (mono_ns - began_ns), 45 * 4096);
		run_for(10 * MS);
		ASSERT_LE(longest_ns, 3 * MS);
		ASSERT_EQ(1, core.clock_rollbacks);
	}
}

TEST(monotonic_clock_of_another_namespace_holds_nobody_up)
{
	start(12);
	core.max_ahead_ms = 5000;
	mono_ns = 1000000 * MS;
	add_reader(1000, 0);
	run_for(5 * MS);
	offset_ns -= 1000 * MS;
	run_for(10 * MS);

	offset_ns += mono_ns;
	mono_ns = 0;
	reader_count = 0;
	add_reader(1000, 0);
	run_for(10 * MS);
	EXPECT_LE(longest_ns, 3 * MS);
}

TEST_HARNESS_MAIN
