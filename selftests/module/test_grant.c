// SPDX-License-Identifier: GPL-2.0
/* Set, extend and revoke, and the states that they lead to. */
#include <sys/ioctl.h>

#include "harness.h"

TEST(there_is_no_default_slot)
{
	int fd = fresh_admin("");
	struct snowflake_info info = get_info(fd);

	EXPECT_EQ(SNOWFLAKE_STATE_UNCONFIGURED, info.state);
	EXPECT_EQ(0, info.flags);
	EXPECT_EQ(0, info.last_ms);
	EXPECT_EQ(-ENODATA, next_id(fd));
	EXPECT_EQ(-ENODATA, extend_grant(fd, SNOWFLAKE_NO_END));
	EXPECT_EQ(-ENODATA, revoke_grant(fd));
	EXPECT_EQ(1, get_stats(fd).refused_unconfigured);
	EXPECT_EQ(info.generation, get_info(fd).generation);
}

TEST(info_shows_the_grant_and_the_layout)
{
	int fd = fresh_admin("time_bits=42 dc_bits=3 worker_bits=7 seq_bits=11");
	int64_t start = now_ms();
	struct snowflake_set set = {
		.generation = get_info(fd).generation,
		.not_before_ms = start - 5,
		.not_after_ms = start + HOUR_MS,
		.token = "0123456789abcdef",
		.dc = 7,
		.worker = 127,
	};
	struct snowflake_info info;

	ASSERT_EQ(0, ioctl(fd, SNOWFLAKE_IOC_SET, &set));
	info = get_info(fd);
	EXPECT_EQ(SNOWFLAKE_FEATURE_REWIND | SNOWFLAKE_FEATURE_AHEAD,
		  info.features & ~SNOWFLAKE_FEATURE_VMFORK);
	EXPECT_EQ(set.generation, info.generation);
	EXPECT_EQ(EPOCH_MS, info.epoch_ms);
	EXPECT_EQ(EPOCH_MS + (1LL << 42), info.end_ms);
	EXPECT_GE(info.now_ms, start);
	EXPECT_LE(info.now_ms, now_ms());
	EXPECT_EQ(start - 5, info.resume_ms);
	EXPECT_EQ(start - 5, info.not_before_ms);
	EXPECT_EQ(start + HOUR_MS, info.not_after_ms);
	EXPECT_EQ(0, memcmp(info.token, "0123456789abcdef", SNOWFLAKE_TOKEN_SIZE));
	EXPECT_EQ(7, info.dc);
	EXPECT_EQ(127, info.worker);
	EXPECT_EQ(SNOWFLAKE_STATE_READY, info.state);
	EXPECT_EQ(SNOWFLAKE_INFO_GRANTED, info.flags);
	EXPECT_EQ(10, info.max_wait_ms);
	EXPECT_EQ(42, info.time_bits);
	EXPECT_EQ(3, info.dc_bits);
	EXPECT_EQ(7, info.worker_bits);
	EXPECT_EQ(11, info.seq_bits);
	EXPECT_EQ(0, info.pad);

	ASSERT_GT(revoke_grant(fd), 0);
	info = get_info(fd);
	EXPECT_EQ(0, info.flags | info.dc | info.worker | info.token[0]);
	EXPECT_EQ(0, info.not_before_ms | info.not_after_ms);
}

TEST(grant_outlives_its_descriptor)
{
	int fd = fresh_admin("");

	ASSERT_EQ(0, set_worker(fd, 9));
	close(fd);
	EXPECT_EQ(9, id_worker(next_id(guest_open(DEVICE, O_RDONLY))));
}

TEST(stale_generation_is_refused)
{
	int fd = fresh_admin("dc=1 worker=4");
	uint64_t first = get_info(fd).generation, second;
	struct snowflake_set set = { .generation = first, .not_after_ms = SNOWFLAKE_NO_END };
	struct snowflake_extend extend = { .generation = first, .not_after_ms = SNOWFLAKE_NO_END };
	struct snowflake_revoke revoke = { .generation = first };

	ASSERT_EQ(0, ioctl(fd, SNOWFLAKE_IOC_EXTEND, &extend));
	EXPECT_EQ(first, get_info(fd).generation);
	ASSERT_EQ(0, set_worker(fd, 9));
	second = get_info(fd).generation;
	EXPECT_NE(first, second);

	EXPECT_EQ(-ECANCELED, checked(ioctl(fd, SNOWFLAKE_IOC_SET, &set)));
	EXPECT_EQ(-ECANCELED, checked(ioctl(fd, SNOWFLAKE_IOC_EXTEND, &extend)));
	EXPECT_EQ(-ECANCELED, checked(ioctl(fd, SNOWFLAKE_IOC_REVOKE, &revoke)));
	EXPECT_EQ(9, id_worker(next_id(fd)));

	revoke.generation = second;
	ASSERT_EQ(0, ioctl(fd, SNOWFLAKE_IOC_REVOKE, &revoke));
	EXPECT_NE(first, revoke.generation);
	EXPECT_NE(second, revoke.generation);
	EXPECT_EQ(revoke.generation, get_info(fd).generation);
}

static long unreclaimable_kib(void)
{
	return atol(strstr(slurp("/proc/meminfo"), "SUnreclaim:") + strlen("SUnreclaim:"));
}

/* Remembering these slots would take 1,250 KiB. */
TEST(refused_set_keeps_no_memory_for_its_slot)
{
	int fd = fresh_admin("dc_bits=0 worker_bits=20 seq_bits=2 worker=4");
	struct snowflake_set set = { .generation = get_info(fd).generation - 1 };
	long before_kib = unreclaimable_kib();

	for (set.worker = 0; set.worker < 40000; set.worker++)
		ASSERT_EQ(-ECANCELED, checked(ioctl(fd, SNOWFLAKE_IOC_SET, &set)));
	EXPECT_LT(unreclaimable_kib() - before_kib, 600);
}

TEST(window_is_half_open)
{
	int64_t from, to, first, last, id;
	int fd = fresh_admin("max_wait_ms=1000");

	do {
		from = now_ms() + 20;
		to = from + 3;
		ASSERT_EQ(0, set_window(fd, 4, from, to, 0));
		for (first = last = id = next_id(fd); id > 0; id = next_id(fd)) {
			ASSERT_GE(id_ms(id), from);
			ASSERT_LT(id_ms(id), to);
			last = id;
		}
		ASSERT_EQ(-EKEYEXPIRED, id);
	} while (id_ms(first) != from || id_ms(last) != to - 1);
	EXPECT_EQ(SNOWFLAKE_STATE_EXPIRED, get_info(fd).state);
	EXPECT_GE(get_stats(fd).refused_expired, 1);
}

TEST(expiry_cuts_a_large_read_short)
{
	static int64_t ids[1 << 16];
	int fd = fresh_admin(NARROW);
	int64_t to;
	long got;

	do {
		to = now_ms() + 50;
		ASSERT_EQ(0, set_window(fd, 4, 0, to, 0));
		got = checked(read(fd, ids, sizeof(ids)));
	} while (got == -EKEYEXPIRED);
	ASSERT_GT(got, 0);
	EXPECT_LT(id_ms(ids[got / 8 - 1]), to);
	EXPECT_EQ(-EKEYEXPIRED, next_id(fd));
}

TEST(start_in_the_future_is_no_rollback)
{
	int fd = fresh_admin("");

	ASSERT_EQ(0, set_window(fd, 4, now_ms() + HOUR_MS, SNOWFLAKE_NO_END, 0));
	EXPECT_EQ(-ETIME, next_id(fd));
	ASSERT_EQ(0, set_window(fd, 4, SNOWFLAKE_NO_END, SNOWFLAKE_NO_END, SNOWFLAKE_SET_REWIND));
	EXPECT_EQ(-ETIME, next_id(fd));
	EXPECT_EQ(2, get_stats(fd).refused_clock_behind);
	EXPECT_EQ(0, get_stats(fd).clock_rollbacks);
}

TEST(extend_revives_a_grant_and_never_shortens_it)
{
	int fd = fresh_admin("");
	int64_t start = now_ms();

	ASSERT_EQ(0, set_window(fd, 4, start, start, 0));
	EXPECT_EQ(-EKEYEXPIRED, next_id(fd));
	EXPECT_EQ(0, extend_grant(fd, start + HOUR_MS));
	EXPECT_GT(next_id(fd), 0);
	EXPECT_EQ(0, extend_grant(fd, start + HOUR_MS));
	EXPECT_EQ(-EINVAL, extend_grant(fd, start + HOUR_MS - 1));
	EXPECT_EQ(start + HOUR_MS, get_info(fd).not_after_ms);
}

TEST(revoke_tells_where_the_next_holder_starts)
{
	int fd = fresh_admin("dc=1 worker=4");
	int64_t id = next_id(fd), later = now_ms() + HOUR_MS;

	/* Slot 9 must never have been used. */
	if (guest_has_driver_built_in())
		SKIP(return, "it needs a reload");
	EXPECT_EQ(id_ms(id) + 1, revoke_grant(fd));
	EXPECT_EQ(-ENODATA, next_id(fd));

	/* The newest millisecond of this slot, not of the host. */
	ASSERT_EQ(0, set_window(fd, 9, 1000, SNOWFLAKE_NO_END, 0));
	EXPECT_EQ(1000, revoke_grant(fd));
	ASSERT_EQ(0, set_worker(fd, 9));
	ASSERT_GT(next_id(fd), id);
	ASSERT_EQ(0, set_worker(fd, 4));
	EXPECT_EQ(id_ms(id) + 1, revoke_grant(fd));

	ASSERT_EQ(0, set_window(fd, 4, later, SNOWFLAKE_NO_END, 0));
	EXPECT_EQ(later, revoke_grant(fd));
}

TEST(revoke_ends_a_range_at_once)
{
	int fd = fresh_admin("");

	for (int round = 0; round < 200; round++) {
		ASSERT_EQ(0, set_worker(fd, 4));
		for (int i = 0; i < 50 + round % 16; i++)
			ASSERT_GT(next_id(fd), 0);
		ASSERT_GT(revoke_grant(fd), 0);
		ASSERT_EQ(-ENODATA, next_id(fd));
	}
}

TEST(worker_goes_4_9_4_within_a_millisecond)
{
	int fd = fresh_admin("dc=1 worker=4 max_wait_ms=0");
	int64_t last = next_id(fd), id;

	/* Until a read has had to sleep out the millisecond of the grant before. */
	for (int round = 0; round < 100 || get_stats(fd).waits < 10; round++, last = id) {
		ASSERT_EQ(0, set_worker(fd, 9));
		ASSERT_EQ(0, set_window(fd, 4, 0, SNOWFLAKE_NO_END,
					round % 2 ? SNOWFLAKE_SET_REWIND : 0));
		id = next_id(fd);
		ASSERT_GT(id, 0);
		ASSERT_GT(id_ms(id), id_ms(last));
	}
	EXPECT_EQ(0, get_stats(fd).sequence_overflows);
}

TEST(refusals_have_a_precedence)
{
	int fd = fresh_admin("dc=1 worker=4");
	int64_t start = id_ms(next_id(fd));

	ASSERT_EQ(0, set_window(fd, 4, 0, 1, 0));
	set_clock_ms(start - HOUR_MS);
	EXPECT_EQ(-EKEYEXPIRED, next_id(fd));
	set_clock_ms(EPOCH_MS - HOUR_MS);
	EXPECT_EQ(-ERANGE, next_id(fd));
	ASSERT_GT(revoke_grant(fd), 0);
	EXPECT_EQ(-ENODATA, next_id(fd));
}

TEST_HARNESS_MAIN
