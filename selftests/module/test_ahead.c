// SPDX-License-Identifier: GPL-2.0
/* max_ahead_ms. The steps are long, so that a stalled guest cannot catch up by accident. */
#include <poll.h>

#include "harness.h"

#define RIDING	" max_ahead_ms=3600000"
#define STEP_MS (HOUR_MS / 2)

/* Reads an id, sets the clock back, and returns the id. */
static int64_t fall_behind(int fd)
{
	int64_t id = next_id(fd);

	step_clock_ms(-STEP_MS);
	return id;
}

static bool is_ahead(int fd)
{
	return get_info(fd).flags & SNOWFLAKE_INFO_AHEAD;
}

TEST(ids_go_on_in_the_newest_millisecond_and_it_shows)
{
	int fd = fresh_admin("dc=1 worker=4" RIDING), log = log_open();
	int64_t id = fall_behind(fd);

	EXPECT_TRUE(get_info(fd).features & SNOWFLAKE_FEATURE_AHEAD);
	EXPECT_TRUE(is_ahead(fd));
	EXPECT_STREQ("ready", slurp(SYSFS "state"));
	for (int i = 1; i <= 500; i++)
		ASSERT_EQ(id + i, next_id(fd));
	EXPECT_EQ(id + 501, strtoll(slurp(TEXT_DEVICE), NULL, 10));
	EXPECT_STREQ("501", slurp(SYSFS "stats/ids_ahead"));
	EXPECT_EQ(502, get_stats(fd).ids_issued);
	EXPECT_EQ(1, get_stats(fd).clock_rollbacks);
	EXPECT_EQ(0, get_stats(fd).waits);
	EXPECT_EQ(1, log_count(log, "snowflake: ids are ahead of the clock: dc=1 worker=4 "));

	step_clock_ms(STEP_MS + 1000);
	id = next_id(fd);
	EXPECT_LE(id_ms(id), now_ms());
	EXPECT_EQ(1, log_count(log, "snowflake: state ready: "));
	EXPECT_FALSE(is_ahead(fd));
	EXPECT_EQ(501, get_stats(fd).ids_ahead);
}

TEST(ids_move_at_half_speed_and_the_clock_catches_up)
{
	int fd = fresh_admin(NARROW RIDING);
	int64_t first = fall_behind(fd), start_ns = clock_ns(CLOCK_MONOTONIC), last = first, id;

	for (int i = 0; i < 400; i++, last = id) {
		id = next_id(fd);
		ASSERT_GT(id, last);
		ASSERT_LE(2 * (id_ms(id) - id_ms(first)) - 1,
			  (clock_ns(CLOCK_MONOTONIC) - start_ns) / NS_PER_MS);
	}
	EXPECT_EQ(100, id_ms(last) - id_ms(first));

	set_clock_ms(id_ms(last) - 100);
	do {
		id = next_id(fd);
		ASSERT_GT(id, last);
		last = id;
	} while (id_ms(id) > now_ms());
	EXPECT_FALSE(is_ahead(fd));
}

TEST(poller_is_woken_for_each_next_millisecond)
{
	struct pollfd poller = { .events = POLLIN };
	int64_t first;

	fresh(NARROW RIDING);
	poller.fd = guest_open(DEVICE, O_RDONLY | O_NONBLOCK);
	first = fall_behind(poller.fd);
	for (int i = 1; i <= 40; i++) {
		int64_t id;

		ASSERT_EQ(1, poll(&poller, 1, -1));
		ASSERT_EQ(POLLIN, poller.revents);
		id = next_id(poller.fd);
		ASSERT_EQ(id_ms(first) + i / 4, id_ms(id));
	}
}

TEST(bound_can_be_changed_while_behind)
{
	int fd = fresh_admin("dc=1 worker=4");
	int64_t id = fall_behind(fd);

	EXPECT_EQ(-ETIME, next_id(fd));
	ASSERT_EQ(0, spit(PARAMS "max_ahead_ms", "2000000"));
	EXPECT_EQ(id + 1, next_id(fd));

	/* A second step adds to the first. */
	step_clock_ms(-STEP_MS);
	EXPECT_EQ(-ETIME, next_id(fd));
	EXPECT_FALSE(is_ahead(fd));
	step_clock_ms(STEP_MS);
	EXPECT_EQ(id + 2, next_id(fd));

	ASSERT_EQ(0, spit(PARAMS "max_ahead_ms", "0"));
	EXPECT_EQ(-ETIME, next_id(fd));
	EXPECT_EQ(1, get_stats(fd).clock_rollbacks);
}

TEST(raising_the_bound_ends_a_wait)
{
	int fd = fresh_admin("dc=1 worker=4 max_wait_ms=60000");
	int64_t id = next_id(fd);
	pid_t child;

	step_clock_ms(-59000);
	child = fork();
	if (!child)
		_exit(next_id(fd) != id + 1);
	while (!get_stats(fd).waits)
		sleep_ns(NS_PER_MS);
	ASSERT_EQ(0, spit(PARAMS "max_ahead_ms", "60000"));
	EXPECT_EQ(0, reap(child));
	EXPECT_EQ(1, get_stats(fd).ids_ahead);
}

TEST(ids_stop_at_the_end_of_the_window_until_it_is_extended)
{
	int fd = fresh_admin(NARROW RIDING);
	int64_t last = fall_behind(fd), end_ms = id_ms(last) + 10, id;

	ASSERT_EQ(0, set_window(fd, 4, 0, end_ms, 0));
	for (; (id = next_id(fd)) > 0; last = id)
		ASSERT_GT(id, last);
	EXPECT_EQ(-ETIME, id);
	EXPECT_EQ(end_ms - 1, id_ms(last));
	EXPECT_STREQ("clock_behind", slurp(SYSFS "state"));

	ASSERT_EQ(0, extend_grant(fd, end_ms + 10));
	EXPECT_EQ(last + 1, next_id(fd));
}

TEST(revoke_covers_ids_that_are_ahead_and_the_next_window_waits_for_the_clock)
{
	int fd = fresh_admin(NARROW RIDING);
	int64_t ids[20], end_ms;

	fall_behind(fd);
	ASSERT_EQ(sizeof(ids), read(fd, ids, sizeof(ids)));
	end_ms = revoke_grant(fd);
	EXPECT_EQ(id_ms(ids[19]) + 1, end_ms);
	EXPECT_EQ(-ENODATA, next_id(fd));
	EXPECT_EQ(0, get_info(fd).flags);

	ASSERT_EQ(0, set_window(fd, 4, end_ms, SNOWFLAKE_NO_END, 0));
	EXPECT_EQ(-ETIME, next_id(fd));
}

TEST(new_grant_goes_on_in_the_next_millisecond_and_a_rewind_returns_to_the_clock)
{
	int fd = fresh_admin("dc=1 worker=4" RIDING);
	int64_t before = fall_behind(fd), id;

	ASSERT_EQ(0, set_window(fd, 3, id_ms(before), SNOWFLAKE_NO_END, 0));
	id = next_id(fd);
	EXPECT_EQ(id_ms(before) + 1, id_ms(id));
	EXPECT_EQ(3, id_worker(id));

	ASSERT_EQ(0, set_window(fd, 9, 0, SNOWFLAKE_NO_END, SNOWFLAKE_SET_REWIND));
	id = next_id(fd);
	EXPECT_EQ(9, id_worker(id));
	EXPECT_LE(id_ms(id), now_ms());
	EXPECT_FALSE(is_ahead(fd));
}

TEST_HARNESS_MAIN
