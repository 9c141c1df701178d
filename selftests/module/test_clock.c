// SPDX-License-Identifier: GPL-2.0
/*
 * Clocks that step. A test that must hit one particular millisecond repeats
 * until the ids show that it did.
 */
#include <sys/timex.h>

#include "harness.h"

#define DAY_MS (24 * HOUR_MS)

TEST(rollback_is_refused_and_counted_once)
{
	int fd = fresh_admin("dc=1 worker=4");
	int64_t id = next_id(fd);

	for (int episode = 1; episode <= 2; episode++) {
		step_clock_ms(-HOUR_MS);
		EXPECT_EQ(SNOWFLAKE_STATE_CLOCK_BEHIND, get_info(fd).state);
		EXPECT_EQ(id_ms(id), get_info(fd).resume_ms);
		EXPECT_EQ(episode - 1, get_stats(fd).clock_rollbacks);
		for (int i = 0; i < 3; i++)
			EXPECT_EQ(-ETIME, next_id(fd));
		EXPECT_EQ(episode, get_stats(fd).clock_rollbacks);
		EXPECT_EQ(3 * episode, get_stats(fd).refused_clock_behind);
		EXPECT_EQ(0, get_stats(fd).waits);

		step_clock_ms(HOUR_MS + 1000);
		EXPECT_GT(id_ms(next_id(fd)), id_ms(id));
		id = next_id(fd);
	}
}

TEST(small_rollback_is_waited_out)
{
	int fd = fresh_admin("dc=1 worker=4 max_wait_ms=300");

	while (!get_stats(fd).waits) {
		int64_t id = next_id(fd), later;

		set_clock_ms(id_ms(id) - 300);
		later = next_id(fd);
		ASSERT_GT(later, id);
		ASSERT_LE(id_ms(later), now_ms());
	}
	EXPECT_GE(get_stats(fd).clock_rollbacks, 1);
	EXPECT_EQ(0, get_stats(fd).refused_clock_behind);
}

TEST(millisecond_is_resumed_after_a_refusal)
{
	int fd = fresh_admin("dc=1 worker=4 max_wait_ms=0");
	int64_t ids[3], again;

	do {
		sleep_ns(2 * NS_PER_MS);
		ASSERT_EQ(sizeof(ids), read(fd, ids, sizeof(ids)));
		set_clock_ms(id_ms(ids[2]) - 3);
		do {
			again = next_id(fd);
		} while (again == -ETIME);
		ASSERT_GT(again, ids[2]);
	} while (id_ms(again) != id_ms(ids[2]) || !get_stats(fd).refused_clock_behind);
	EXPECT_EQ(ids[2] + 1, again);
}

/* The clock returns to a millisecond of which this CPU still has a range. */
TEST(old_range_is_not_served_after_a_newer_millisecond)
{
	int fd = fresh_admin("dc=1 worker=4 max_wait_ms=0");
	int other = guest_open(DEVICE, O_RDONLY);

	for (int round = 0; round < 50; round++) {
		int64_t id = 0, newer[16];

		for (int i = 0; i < 100 + round; i++)
			id = next_id(fd);
		ASSERT_GT(id, 0);
		step_clock_ms(HOUR_MS);
		ASSERT_EQ(sizeof(newer), read(other, newer, sizeof(newer)));
		set_clock_ms(id_ms(id) - 2);
		while (now_ms() <= id_ms(id))
			ASSERT_EQ(-ETIME, next_id(fd));
		set_clock_ms(id_ms(newer[15]) + 1);
	}
}

TEST(clock_drops_an_hour_during_a_wait)
{
	int fd = fresh_admin(NARROW);

	for (int round = 0; round < 10; round++) {
		uint64_t waits = get_stats(fd).waits;
		pid_t child = fork();
		int64_t id;

		if (!child) {
			while ((id = next_id(fd)) > 0)
				;
			_exit(id != -ETIME);
		}
		while (get_stats(fd).waits < waits + 3)
			sleep_ns(NS_PER_MS);
		step_clock_ms(-HOUR_MS);
		ASSERT_EQ(0, reap(child));
		step_clock_ms(2 * HOUR_MS);
	}
}

TEST(clock_that_keeps_stepping_back_does_not_hold_a_read)
{
	int fd = fresh_admin("dc=1 worker=4 max_wait_ms=1000"), status;
	pid_t child;

	/* Again, if this process was held up for so long that the clock caught up. */
	do {
		int64_t ms = id_ms(next_id(fd));

		set_clock_ms(ms - 990);
		child = fork();
		if (!child)
			_exit(next_id(fd) != -ETIME);
		while (waitpid(child, &status, WNOHANG) != child) {
			set_clock_ms(ms - 990);
			sleep_ns(20 * NS_PER_MS);
		}
		step_clock_ms(HOUR_MS);
	} while (status);
	EXPECT_EQ(1, get_stats(fd).refused_clock_behind);
}

TEST(long_wait_ends_on_a_signal_a_revoke_or_a_corrected_clock)
{
	static const int expected[] = { EINTR, ENODATA, 0 };

	for (int how = 0; how < 3; how++) {
		int fd = fresh_admin("dc=1 worker=4 max_wait_ms=60000");
		int64_t id = next_id(fd);
		pid_t child;

		catch_signal(SIGUSR1, ignore_in_handler);
		step_clock_ms(-59000);
		child = fork();
		if (!child) {
			id = next_id(fd);
			_exit(id < 0 ? -id : 0);
		}
		while (!get_stats(fd).waits)
			sleep_ns(NS_PER_MS);
		if (how == 0)
			kill(child, SIGUSR1);
		else if (how == 1)
			revoke_grant(fd);
		else
			step_clock_ms(HOUR_MS);
		EXPECT_EQ(expected[how], reap(child));
		EXPECT_LT(get_stats(fd).wait_ns, 58 * NS_PER_S);
		close(fd);
	}
}

TEST(time_field_ends)
{
	int64_t end_ms = EPOCH_MS + (1LL << 41), id, last = 0;
	int fd = fresh_admin("dc=31 worker=31");

	EXPECT_EQ(end_ms, get_info(fd).end_ms);
	while (id_ms(last) != end_ms - 1) {
		set_clock_ms(end_ms - 4);
		while ((id = next_id(fd)) > 0) {
			ASSERT_GT(id, last);
			last = id;
		}
		ASSERT_EQ(-ERANGE, id);
	}
	EXPECT_EQ(SNOWFLAKE_STATE_OUT_OF_RANGE, get_info(fd).state);
	EXPECT_GE(get_stats(fd).refused_out_of_range, 1);
}

TEST(time_field_starts)
{
	int64_t id;
	int fd;

	/* Slot 0 in the first millisecond makes the id 0, which must not pass for an error. */
	do {
		fd = fresh_admin("dc=0 worker=0");
		set_clock_ms(EPOCH_MS - HOUR_MS);
		ASSERT_EQ(-ERANGE, next_id(fd));
		/* Setting the clock waits for every CPU, which can take long. */
		set_clock_ms(EPOCH_MS - 250);
		do {
			id = next_id(fd);
		} while (id == -ERANGE);
		ASSERT_GE(id, 0);
		ASSERT_GT(next_id(fd), id);
		close(fd);
	} while (id_ms(id) != EPOCH_MS);
	EXPECT_EQ(0, id);
}

TEST(rewind_recovers_from_a_clock_that_was_50_days_fast)
{
	int fd = fresh_admin("dc=1 worker=4");
	int64_t future, id, last = 0;

	step_clock_ms(50 * DAY_MS);
	future = next_id(fd);
	step_clock_ms(-50 * DAY_MS);
	EXPECT_EQ(-ETIME, next_id(fd));

	/* Neither another slot alone, nor a rewind on the slot with the future id, is a way out. */
	ASSERT_EQ(0, set_worker(fd, 9));
	EXPECT_EQ(-ETIME, next_id(fd));
	ASSERT_EQ(0, set_window(fd, 4, 0, SNOWFLAKE_NO_END, SNOWFLAKE_SET_REWIND));
	EXPECT_EQ(-ETIME, next_id(fd));

	ASSERT_EQ(0, set_window(fd, 9, 0, SNOWFLAKE_NO_END, SNOWFLAKE_SET_REWIND));
	for (int i = 0; i < 2000; i++, last = id) {
		id = next_id(fd);
		ASSERT_GT(id, last);
	}
	EXPECT_EQ(9, id_worker(id));
	EXPECT_LE(id_ms(id), now_ms());

	/* The first slot is remembered, down to its used millisecond. */
	ASSERT_EQ(0, set_worker(fd, 4));
	EXPECT_EQ(-ETIME, next_id(fd));
	set_clock_ms(id_ms(future) - 5);
	EXPECT_GT(id_ms(next_id(fd)), id_ms(future));
}

/* Reads across a leap second, and returns how many reads were refused. */
static int read_across_leap_second(struct __test_metadata *_metadata, const char *params)
{
	struct timex insert = { .modes = ADJ_STATUS, .status = STA_INS };
	struct timex clear = { .modes = ADJ_STATUS | ADJ_MAXERROR };
	int fd = fresh_admin(params), refused = 0;
	int64_t midnight = (now_ms() / DAY_MS + 2) * DAY_MS, last = 0;

	while (adjtimex(&clear) != TIME_OK)
		sleep_ns(50 * NS_PER_MS);
	set_clock_ms(midnight - 2000);
	ASSERT_GE(adjtimex(&insert), 0);
	while (id_ms(last) < midnight + 100) {
		int64_t id = next_id(fd);

		sleep_ns(5 * NS_PER_MS);
		refused += id == -ETIME;
		if (id == -ETIME)
			continue;
		ASSERT_GT(id, last);
		last = id;
	}
	clear.modes = ADJ_STATUS;
	clear.status = 0;
	adjtimex(&clear);
	EXPECT_EQ(1, get_stats(fd).clock_rollbacks);
	return refused;
}

TEST(leap_second_is_refused_by_default)
{
	EXPECT_GT(read_across_leap_second(_metadata, "dc=1 worker=4"), 0);
}

TEST(leap_second_is_waited_out_with_max_wait_1100)
{
	EXPECT_EQ(0, read_across_leap_second(_metadata, "dc=1 worker=4 max_wait_ms=1100"));
}

TEST(leap_second_is_ridden_out_with_max_ahead_1100)
{
	EXPECT_EQ(0, read_across_leap_second(_metadata, "dc=1 worker=4 max_ahead_ms=1100"));
	EXPECT_STRNE("0", slurp(SYSFS "stats/ids_ahead"));
	EXPECT_STREQ("0", slurp(SYSFS "stats/waits"));
}

TEST_HARNESS_MAIN
