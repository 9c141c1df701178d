// SPDX-License-Identifier: GPL-2.0
/* Max-min fairness: what each reader gets, and what they get together. */
#include <kselftest_harness.h>

#include "readers.h"

#define RUN_MS 500

static void add_bulk(int count)
{
	while (count--)
		add_reader(4096, 0);
}

/* @per_ms single ids in each millisecond, at a random time in it. */
static struct reader *add_steady(u32 per_ms)
{
	struct reader *reader = add_reader(1, 0);

	reader->reads = per_ms;
	reader->period_ns = MS;
	reader->due_ns += random_bits() % MS;
	reader->wake_ns = reader->due_ns;
	return reader;
}

/* Returns the percentage of the ceiling that was issued, after a time to settle. */
static u64 measure(void)
{
	read_ns = 100;
	run_for(20 * MS);
	for (int i = 0; i < reader_count; i++) {
		readers[i].ids = 0;
		readers[i].sleeps = 0;
	}
	core.ids_issued = 0;
	run_for(RUN_MS * MS);
	return 100 * core.ids_issued / RUN_MS / sf_core_size(&core);
}

static const u32 wishes[] = { 4, 30, 100, 400, 700 };

#define for_each_load(wish, bulk)                                                  \
	for (const u32 *wish = wishes; wish < wishes + ARRAY_SIZE(wishes); wish++) \
		for (int bulk = 1; bulk <= 4; bulk += 3)

TEST(steady_reader_beside_bulk_readers_never_sleeps)
{
	for_each_load(wish, bulk) {
		start(12);
		add_steady(*wish);
		add_bulk(bulk);
		EXPECT_GE(measure(), 93);
		EXPECT_GE(readers[0].ids, *wish * (RUN_MS - 1));
		EXPECT_EQ(0, readers[0].sleeps);
	}
}

/* It misses a millisecond now and then, and cannot make up for a wait. */
TEST(reader_that_pauses_after_its_reads_is_hardly_slowed)
{
	for_each_load(wish, bulk) {
		start(12);
		add_reader(1, MS + MS / 20)->reads = *wish;
		add_bulk(bulk);
		EXPECT_GE(measure(), 90);
		EXPECT_GE(readers[0].ids,
			  *wish * RUN_MS * MS / (MS + MS / 20 + *wish * read_ns) * 97 / 100);
	}
}

TEST(reads_at_random_times_are_served)
{
	for_each_load(wish, bulk) {
		start(12);
		add_reader(1, 0)->period_ns = MS / *wish;
		readers[0].uneven = true;
		add_bulk(bulk);
		EXPECT_GE(measure(), 90);
		EXPECT_GE(readers[0].ids, *wish * RUN_MS * 95 / 100);
		if (*wish <= 400)
			EXPECT_LE(readers[0].sleeps, RUN_MS / 20);
	}
}

TEST(bursts_with_long_pauses_are_served_at_little_cost)
{
	for (s64 every_ms = 2; every_ms <= 32; every_ms *= 2) {
		start(12);
		add_steady(400)->period_ns = every_ms * MS;
		add_bulk(1);
		EXPECT_GE(measure(), 85);
		EXPECT_GE(readers[0].ids, 400 * (RUN_MS / every_ms - 1));
	}
}

TEST(bulk_reader_that_works_between_reads_delays_nobody)
{
	for (s64 work_ns = MS / 4; work_ns <= 2 * MS; work_ns *= 2) {
		start(12);
		add_steady(100);
		add_reader(4096, work_ns);
		measure();
		EXPECT_EQ(0, readers[0].sleeps);
		EXPECT_GE(readers[1].ids, 4096 * RUN_MS * MS / (2 * MS + work_ns));

		/* The level cannot foresee how many of these are awake. */
		for (int i = 1; i < 8; i++)
			add_reader(4096, work_ns + i * MS / 7);
		EXPECT_GE(measure(), 85);
		EXPECT_LE(readers[0].sleeps, RUN_MS / 50);
	}
}

TEST(each_of_64_modest_readers_is_served)
{
	start(12);
	for (int i = 0; i < 64; i++)
		add_steady(20);
	add_bulk(1);
	EXPECT_GE(measure(), 92);
	for (int i = 0; i < 64; i++)
		EXPECT_GE(readers[i].ids, 20 * (RUN_MS - 1));
}

/* However large their reads are, and although the same ones always wake last. */
TEST(hungry_readers_get_equal_shares)
{
	static const struct {
		u32 seq_bits, lent, readers;
	} cases[] = { { 12, 0, 2 },  { 12, 0, 7 }, { 12, 0, 128 }, { 12, 0, 200 }, { 12, 2048, 7 },
		      { 8, 0, 100 }, { 4, 0, 7 },  { 2, 0, 30 },   { 0, 0, 5 } };

	lateness_ns = MS / 5;
	for (size_t c = 0; c < ARRAY_SIZE(cases); c++) {
		u32 seq_bits = cases[c].seq_bits, count = cases[c].readers;
		/* In the queue, whoever wakes late also loses some places. */
		u32 tenths = count > SF_TURNS ? 8 : 9;

		start(seq_bits);
		core.seq_lent = cases[c].lent;
		for (u32 i = 0; i < count; i++)
			add_reader(i % 2 ? 4096 : 1 + i, 0);
		EXPECT_GE(measure(), seq_bits > 4 ? 96 : 90);
		for (int i = 0; i < reader_count; i++) {
			ASSERT_GE(readers[i].ids, core.ids_issued / reader_count * tenths / 10)
			TH_LOG("reader %d of case %zu", i, c);
		}
	}
}

TEST(crowd_takes_turns_and_leaves_the_headroom_alone)
{
	u64 sleeps = 0;

	start(12);
	add_steady(8)->period_ns = 7 * MS;
	while (reader_count < 200)
		add_reader(1, 0);
	EXPECT_GE(measure(), 95);
	EXPECT_EQ(0, readers[0].sleeps);
	for (int i = 1; i < reader_count; i++)
		sleeps += readers[i].sleeps;
	EXPECT_LE(sleeps, (SF_TURNS + 1) * RUN_MS);
}

TEST(large_steady_reader_is_cut_to_an_equal_share)
{
	start(12);
	add_steady(3000);
	for (int i = 0; i < 20; i++)
		add_steady(20);
	run_for(50 * MS);
	add_bulk(1);
	EXPECT_GE(measure(), 92);
	EXPECT_GE(readers[0].ids, 1700 * RUN_MS);
	EXPECT_GE(readers[21].ids, 1700 * RUN_MS);
}

TEST(readers_that_fit_together_never_sleep)
{
	start(12);
	add_steady(3000);
	add_steady(500);
	add_steady(300);
	measure();
	EXPECT_EQ(0, readers[0].sleeps + readers[1].sleeps + readers[2].sleeps);
}

/* No level foresees them: they come while bulk readers come and go. */
TEST(sixteen_files_get_8_ids_each_from_the_headroom)
{
	start(12);
	add_bulk(2);
	run_for(10 * MS);
	for (int i = 0; i < 16; i++)
		add_steady(8)->period_ns = 2 * MS + random_bits() % (20 * MS);
	for (int i = 0; i < 8; i++)
		add_reader(10000, random_bits() % (10 * MS));
	run_for(RUN_MS * MS);
	for (int i = 2; i < 18; i++)
		EXPECT_EQ(0, readers[i].sleeps);
}

/* It is hungry after its first read, and does not come for the level that this earns it. */
TEST(file_that_was_refused_and_comes_back_later_is_served)
{
	for (s64 every_ms = 2; every_ms <= 50; every_ms *= 5) {
		struct sf_share share = { .key = 1000 };
		int refused = 0;

		start(12);
		add_bulk(1);
		for (int i = 0; i < 20; i++) {
			struct sf_ask ask = { .want = 1, .nonblock = true };
			struct sf_run run;

			run_for(every_ms * MS - mono_ns % MS);
			ask.now_ns = offset_ns + mono_ns + MS / 2;
			while (sf_core_left(&core) > 128 && readers[0].wake_ns <= mono_ns)
				run_next();
			refused += !!sf_core_cut(&core, &sharing, &share, &ask, &run);
		}
		EXPECT_LE(refused, 1);
	}
}

TEST_HARNESS_MAIN
