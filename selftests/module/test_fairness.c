// SPDX-License-Identifier: GPL-2.0
/* How open files share a millisecond. The shares that result are in the benchmark. */
#include "harness.h"

/* 256 ids a millisecond, so that a slow guest fits two reads into one. Only the widths differ. */
#define SMALL	 "dc=1 worker=4 worker_bits=9 seq_bits=8"
#define SIZE	 256
#define HEADROOM (SIZE / 32)

static int64_t ids[8 * SIZE];

/* Reads up to @count ids or until it would sleep. Returns how many it got, in @ids. */
static int take(int fd, size_t count)
{
	long got = checked(read(fd, ids, count * sizeof(*ids)));

	return got > 0 ? got / sizeof(*ids) : 0;
}

static int highest_sequence(int fd)
{
	int highest = 0;

	if (take(fd, ARRAY_SIZE(ids)) != ARRAY_SIZE(ids))
		guest_die("read");
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		if (ids[i] % SIZE > highest)
			highest = ids[i] % SIZE;
	return highest;
}

TEST(lone_reader_gets_every_id)
{
	int fd = fresh_admin(SMALL), other = guest_open(DEVICE, O_RDONLY);

	ASSERT_GT(next_id(other), 0);
	close(other);
	EXPECT_EQ(SIZE - 1, highest_sequence(fd));
}

TEST(headroom_ends_when_the_other_file_goes_quiet)
{
	int fd = fresh_admin(SMALL), other = guest_open(DEVICE, O_RDONLY);

	do {
		ASSERT_GT(next_id(other), 0);
	} while (highest_sequence(fd) >= SIZE - HEADROOM);
	sleep_ns(200 * NS_PER_MS);
	EXPECT_EQ(SIZE - 1, highest_sequence(fd));
}

/*
 * In a new millisecond, @bulk takes all that it may and then @late asks for @count.
 * Returns what that got, or -1 if the millisecond ended too soon to tell.
 */
static int take_after(int bulk, int late, size_t count)
{
	int64_t ms;
	int got;

	sleep_ns(NS_PER_MS);
	ms = now_ms();
	take(bulk, ARRAY_SIZE(ids));
	got = take(late, count);
	return now_ms() == ms ? got : -1;
}

TEST(file_that_nobody_foresaw_gets_8_ids)
{
	int bulk, other, late, got;
	int64_t since_ms;

	fresh(SMALL);
	bulk = guest_open(DEVICE, O_RDONLY | O_NONBLOCK);
	other = guest_open(DEVICE, O_RDONLY);
	do {
		late = guest_open(DEVICE, O_RDONLY | O_NONBLOCK);
		/* Two files that follow each other compete, for 100 ms. */
		since_ms = now_ms();
		take(bulk, 1);
		ASSERT_GT(next_id(other), 0);
		got = take_after(bulk, late, 8);
		close(late);
	} while (got < 0 || now_ms() - since_ms >= 100);
	EXPECT_EQ(8, got);
}

TEST(modest_file_gets_its_wish_after_a_bulk_reader_has_drained_the_millisecond)
{
	int bulk, modest, served = 0, refused = 0;

	fresh(SMALL);
	bulk = guest_open(DEVICE, O_RDONLY | O_NONBLOCK);
	modest = guest_open(DEVICE, O_RDONLY | O_NONBLOCK);
	/* It falls short at first, and after each stall of the guest. */
	while (served < 20) {
		int got = take_after(bulk, modest, 60);

		served += got == 60;
		refused += got >= 0 && got < 60;
		ASSERT_LT(refused, 200);
	}
}

TEST_HARNESS_MAIN
