// SPDX-License-Identifier: GPL-2.0
/* What monitoring sees: sysfs, the log and the tracepoints. */
#include "harness.h"

#define TRACING "/sys/kernel/tracing/"

static int64_t number(const char *path)
{
	const char *text = slurp(path);
	char *end;
	int64_t value = strtoll(text, &end, 10);

	if (end == text || *end)
		guest_die(path);
	return value;
}

TEST(sysfs_shows_the_layout_and_the_grant)
{
	int fd = fresh_admin("epoch_ms=1000 time_bits=43 dc_bits=3 worker_bits=6 seq_bits=11");
	int64_t end = now_ms() + HOUR_MS;

	EXPECT_EQ(1000, number(SYSFS "epoch_ms"));
	EXPECT_EQ(43, number(SYSFS "time_bits"));
	EXPECT_EQ(3, number(SYSFS "dc_bits"));
	EXPECT_EQ(6, number(SYSFS "worker_bits"));
	EXPECT_EQ(11, number(SYSFS "seq_bits"));
	EXPECT_EQ(-1, number(SYSFS "dc"));
	EXPECT_EQ(-1, number(SYSFS "worker"));
	EXPECT_EQ(0, number(SYSFS "last_ms"));

	ASSERT_EQ(0, set_window(fd, 40, 1234, end, 0));
	end = (next_id(fd) >> 20) + 1000;
	EXPECT_EQ(end, number(SYSFS "last_ms"));
	EXPECT_EQ(1, number(SYSFS "dc"));
	EXPECT_EQ(40, number(SYSFS "worker"));
	EXPECT_EQ(1234, number(SYSFS "not_before_ms"));
	EXPECT_EQ(get_info(fd).not_after_ms, number(SYSFS "not_after_ms"));
}

static void refuse(int fd, int times)
{
	while (times--)
		next_id(fd);
}

TEST(sysfs_shows_each_state_and_counts_its_refusals)
{
	int fd = fresh_admin("worker_bits=15 seq_bits=2");
	struct snowflake_stats stats;
	int64_t ids[100];

	EXPECT_STREQ("unconfigured", slurp(SYSFS "state"));
	refuse(fd, 2);
	ASSERT_EQ(0, set_worker(fd, 4));
	EXPECT_STREQ("ready", slurp(SYSFS "state"));
	ASSERT_EQ(sizeof(ids), read(fd, ids, sizeof(ids)));
	step_clock_ms(-HOUR_MS);
	EXPECT_STREQ("clock_behind", slurp(SYSFS "state"));
	refuse(fd, 3);
	ASSERT_EQ(0, set_window(fd, 4, 0, 1, 0));
	EXPECT_STREQ("expired", slurp(SYSFS "state"));
	refuse(fd, 4);
	set_clock_ms(EPOCH_MS - HOUR_MS);
	EXPECT_STREQ("out_of_range", slurp(SYSFS "state"));
	refuse(fd, 5);

	stats = get_stats(fd);
	EXPECT_EQ(100, number(SYSFS "stats/ids_issued"));
	EXPECT_EQ(1, number(SYSFS "stats/clock_rollbacks"));
	EXPECT_GT(stats.waits, 0);
	EXPECT_LE(stats.sequence_overflows, 24);
	EXPECT_EQ(stats.sequence_overflows, number(SYSFS "stats/sequence_overflows"));
	EXPECT_EQ(stats.waits, number(SYSFS "stats/waits"));
	EXPECT_EQ(stats.wait_ns, number(SYSFS "stats/wait_ns"));
	EXPECT_EQ(0, number(SYSFS "stats/refused_cloned"));
	EXPECT_EQ(2, number(SYSFS "stats/refused_unconfigured"));
	EXPECT_EQ(3, number(SYSFS "stats/refused_clock_behind"));
	EXPECT_EQ(4, number(SYSFS "stats/refused_expired"));
	EXPECT_EQ(5, number(SYSFS "stats/refused_out_of_range"));
}

TEST(change_of_state_logs_one_line)
{
	int fd = fresh_admin("dc=1 worker=4"), log = log_open();
	char line[128];

	/* Earlier tests use up the log's rate limit. */
	if (guest_has_driver_built_in())
		SKIP(return, "it needs a reload");
	snprintf(line, sizeof(line),
		 "snowflake: state clock_behind: dc=1 worker=4 last_ms=%lld now_ms=",
		 (long long)id_ms(next_id(fd)));
	step_clock_ms(-HOUR_MS);
	refuse(fd, 100);
	EXPECT_EQ(1, log_count(log, line));
	step_clock_ms(2 * HOUR_MS);
	refuse(fd, 100);
	EXPECT_EQ(1, log_count(log, "snowflake: state ready: dc=1 worker=4 "));
}

TEST(log_is_rate_limited)
{
	int fd = fresh_admin(""), log = log_open();

	for (int i = 0; i < 500; i++) {
		ASSERT_EQ(0, set_worker(fd, 4));
		ASSERT_GT(revoke_grant(fd), 0);
	}
	EXPECT_LT(log_count(log, "snowflake: "), 500);
}

TEST(tracepoints)
{
	static const char *const expected[] = {
		"snowflake_grant: op=set dc=1 worker=9 not_before_ms=5 not_after_ms=6",
		"snowflake_state: state=expired dc=1 worker=9 last_ms=0 now_ms=",
		"snowflake_grant: op=extend dc=1 worker=9 not_before_ms=5 not_after_ms=92233",
		"snowflake_state: state=ready dc=1 worker=9",
		"snowflake_wait: for=sequence slept_ns=",
		"snowflake_grant: op=revoke dc=1 worker=9",
		"snowflake_state: state=unconfigured dc=1 worker=9",
	};
	int fd = fresh_admin(NARROW);
	const char *trace;
	int64_t ids[5];

	ASSERT_EQ(0, spit(TRACING "events/snowflake/enable", "1"));
	ASSERT_EQ(0, set_window(fd, 9, 5, 6, 0));
	ASSERT_EQ(0, extend_grant(fd, SNOWFLAKE_NO_END));
	while (!get_stats(fd).waits)
		ASSERT_EQ(sizeof(ids), read(fd, ids, sizeof(ids)));
	ASSERT_GT(revoke_grant(fd), 0);
	ASSERT_EQ(0, spit(TRACING "events/snowflake/enable", "0"));

	trace = slurp(TRACING "trace");
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		printf("# %s\n", expected[i]);
		ASSERT_NE(NULL, strstr(trace, expected[i]));
	}
}

TEST_HARNESS_MAIN
