// SPDX-License-Identifier: MIT
/* Handles, reads and grants, against the module. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/time.h>

#include <kselftest_harness.h>

#include "device.h"

#define HOUR_MS 3600000

static uint64_t ids[20000];

static int lowest_free_fd(void)
{
	int fd = dup(STDERR_FILENO);

	close(fd);
	return fd;
}

/* Also checks that a failure leaves no handle and no descriptor. */
static int open_error(const char *path, unsigned int flags)
{
	struct snowflake *sf = (void *)ids;
	int fd = lowest_free_fd();
	int err;

	setenv("SNOWFLAKE_DEVICE", path, 1);
	err = snowflake_open(&sf, flags);
	must(!err == !!sf);
	snowflake_close(sf);
	must(lowest_free_fd() == fd);
	return err;
}

TEST(open_refuses_other_files)
{
	guest_load(SLOT);
	ASSERT_EQ(0, mkfifo("/tmp/fifo", 0600));
	EXPECT_EQ(-ENOTTY, open_error("/tmp/fifo", 0));
	EXPECT_EQ(-ENOTTY, open_error("/dev/snowflake-text", 0));
	EXPECT_EQ(-ENOTTY, open_error("/dev/zero", 0));
	EXPECT_EQ(-ENOTTY, open_error("/dev/urandom", SNOWFLAKE_CACHED));
	EXPECT_EQ(-ENOTTY, open_error("/etc/passwd", 0));
	EXPECT_EQ(-ENOTTY, open_error("/tmp", 0));
	EXPECT_EQ(-EINVAL, open_error("/dev/snowflake", 1U << 3));
	EXPECT_EQ(0, open_error("", 0));
	unlink("/tmp/fifo");
}

TEST(open_without_the_module)
{
	struct stat node;

	guest_load(SLOT);
	ASSERT_EQ(0, stat("/dev/snowflake", &node));
	ASSERT_EQ(0, mknod("/dev/copy", node.st_mode, node.st_rdev));
	EXPECT_EQ(0, open_error("/dev/copy", 0));
	EXPECT_STREQ("/dev/copy", snowflake_device_path());
	ASSERT_EQ(0, guest_try_unload());
	EXPECT_EQ(-ENXIO, open_error("/dev/copy", 0));
	EXPECT_EQ(-ENOENT, open_error("/dev/snowflake", 0));
	unlink("/dev/copy");
}

TEST(one_admin_and_any_reader)
{
	struct snowflake *admin;

	guest_load(SLOT);
	admin = open_handle(SNOWFLAKE_ADMIN);
	EXPECT_EQ(-EBUSY, open_error("", SNOWFLAKE_ADMIN));
	snowflake_close(admin);
	ASSERT_EQ(0, setuid(65534));
	EXPECT_EQ(0, open_error("", 0));
	EXPECT_NE(0, open_error("", SNOWFLAKE_ADMIN));
}

TEST(a_grant_from_set_to_revoke)
{
	struct snowflake_set set = { .dc = 2, .worker = 32, .token = "mine" };
	struct snowflake_extend extend = { .not_after_ms = SNOWFLAKE_NO_END };
	struct snowflake_revoke revoke = {};
	struct snowflake *sf, *admin;
	struct snowflake_info info;

	guest_load("");
	sf = open_handle(0);
	admin = open_handle(SNOWFLAKE_ADMIN);
	ASSERT_EQ(0, snowflake_get_info(sf, &info, sizeof(info)));
	EXPECT_STREQ("unconfigured", snowflake_state_name(info.state));

	set.generation = info.generation;
	EXPECT_EQ(-EDOM, snowflake_set_grant(admin, &set, sizeof(set)));
	set.worker = 9;
	EXPECT_EQ(-EBADF, snowflake_set_grant(sf, &set, sizeof(set)));
	ASSERT_EQ(0, snowflake_set_grant(admin, &set, sizeof(set)));
	EXPECT_EQ(-EKEYEXPIRED, snowflake_next(sf, ids));

	extend.generation = info.generation;
	EXPECT_EQ(-ECANCELED, snowflake_extend_grant(admin, &extend, sizeof(extend)));
	extend.generation = set.generation;
	ASSERT_EQ(0, snowflake_extend_grant(admin, &extend, sizeof(extend)));
	ASSERT_EQ(0, snowflake_next(sf, ids));
	EXPECT_EQ(9, id_worker(ids[0]));
	ASSERT_EQ(0, snowflake_get_info(sf, &info, sizeof(info)));
	EXPECT_STREQ("mine", (char *)info.token);

	revoke.generation = set.generation;
	ASSERT_EQ(0, snowflake_revoke_grant(admin, &revoke, sizeof(revoke)));
	EXPECT_EQ(id_ms(ids[0]) + 1, revoke.end_ms);
	EXPECT_EQ(-ENODATA, snowflake_next(sf, ids));
}

TEST(struct_sizes_reach_the_module)
{
	struct {
		struct snowflake_info info;
		uint64_t future;
	} grown = { .future = 1 };
	struct snowflake *sf;

	guest_load(SLOT);
	sf = open_handle(0);
	ASSERT_EQ(0, snowflake_get_info(sf, &grown.info, sizeof(grown)));
	EXPECT_EQ(4, grown.info.worker);
	EXPECT_EQ(0, grown.future);
	EXPECT_EQ(-EINVAL, snowflake_get_info(sf, &grown.info, 8));
	EXPECT_EQ(-EINVAL, snowflake_get_info(sf, &grown.info, (1 << 16) + sizeof(grown)));
}

TEST(errors_have_words)
{
	EXPECT_STREQ("no worker id is set", snowflake_strerror(-ENODATA));
	EXPECT_STREQ("no worker id is set", snowflake_strerror(ENODATA));
	EXPECT_STREQ(strerror(EMFILE), snowflake_strerror(-EMFILE));
	EXPECT_STREQ("unknown error", snowflake_strerror(INT_MIN));
	EXPECT_STREQ("unknown error", snowflake_strerror(INT_MAX));
	EXPECT_STREQ("clock_behind", snowflake_state_name(SNOWFLAKE_STATE_CLOCK_BEHIND));
	EXPECT_STREQ("unknown", snowflake_state_name(SNOWFLAKE_STATE_CLOCK_BEHIND + 1));
}

TEST(uids_increase_across_a_real_clock_step)
{
	uint8_t before[2][SNOWFLAKE_UID_SIZE], after[2][SNOWFLAKE_UID_SIZE];

	guest_try_unload();
	ASSERT_EQ(0, snowflake_ulid(before[0]) || snowflake_uuid7(before[1]));
	step_clock(-3600);
	EXPECT_EQ(0, snowflake_ulid(after[0]) || snowflake_uuid7(after[1]));
	step_clock(3600);
	EXPECT_LT(memcmp(before[0], after[0], SNOWFLAKE_UID_SIZE), 0);
	EXPECT_LT(memcmp(before[1], after[1], SNOWFLAKE_UID_SIZE), 0);
}

/* clang-format off */
FIXTURE(reads) {};

FIXTURE_VARIANT(reads) {
	unsigned int flags;
};

FIXTURE_VARIANT_ADD(reads, direct) { 0 };
FIXTURE_VARIANT_ADD(reads, cached) { SNOWFLAKE_CACHED };
/* clang-format on */

FIXTURE_SETUP(reads)
{
}

FIXTURE_TEARDOWN(reads)
{
}

TEST_F_TIMEOUT(reads, next_and_fill_make_one_sequence, TIMEOUT)
{
	size_t done = 0, filled = 1;
	struct snowflake *sf;
	int64_t before;

	guest_load(SLOT);
	sf = open_handle(variant->flags);
	EXPECT_TRUE(fcntl(snowflake_fd(sf), F_GETFD) & FD_CLOEXEC);
	before = wall_ms();
	for (size_t count = 0; done + count < ARRAY_SIZE(ids); count += count / 2 + 1) {
		ASSERT_EQ(0, snowflake_next(sf, &ids[done++]));
		ASSERT_EQ(0, snowflake_fill(sf, ids + done, count));
		done += count;
	}
	EXPECT_TRUE(increasing(ids, done));
	EXPECT_GE(id_ms(ids[0]), before);
	EXPECT_LE(id_ms(ids[done - 1]), wall_ms());
	EXPECT_EQ(0, ids[done]);
	if (!variant->flags)
		EXPECT_EQ(done, ids_issued(sf));

	EXPECT_EQ(0, snowflake_fill_some(sf, NULL, 0, &filled));
	EXPECT_EQ(0, filled);
	EXPECT_EQ(-EINVAL, snowflake_fill(sf, ids, SIZE_MAX / 8 + 2));
}

TEST_F_TIMEOUT(reads, refusals_come_through, TIMEOUT)
{
	struct snowflake *sf;
	size_t filled = 1;

	guest_load("");
	sf = open_handle(variant->flags);
	EXPECT_EQ(-ENODATA, snowflake_next(sf, ids));
	grant(4, 0, wall_ms() - 1, 0);
	EXPECT_EQ(-EKEYEXPIRED, snowflake_fill(sf, ids, 10));
	grant(4, wall_ms() + HOUR_MS, SNOWFLAKE_NO_END, 0);
	EXPECT_EQ(-ETIME, snowflake_fill_some(sf, ids, 10, &filled));
	EXPECT_EQ(0, filled);
	grant(5, 0, SNOWFLAKE_NO_END, 0);
	ASSERT_EQ(0, snowflake_next(sf, ids));
	EXPECT_EQ(5, id_worker(ids[0]));
}

TEST_F_TIMEOUT(reads, a_fill_that_outlasts_the_grant_fails, TIMEOUT)
{
	guest_load(NARROW);
	grant(4, 0, wall_ms() + 100, 0);
	EXPECT_EQ(-EKEYEXPIRED, snowflake_fill(open_handle(variant->flags), ids, ARRAY_SIZE(ids)));
}

static volatile sig_atomic_t alarms;

static void count_alarm(int signal __attribute__((unused)))
{
	alarms++;
}

TEST_F_TIMEOUT(reads, signals_do_not_interrupt, TIMEOUT)
{
	const struct itimerval often = { { 0, 2000 }, { 0, 2000 } };
	struct snowflake *sf;

	guest_load(NARROW " max_wait_ms=1000");
	sf = open_handle(variant->flags);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = count_alarm }, NULL);
	grant(4, wall_ms() + 100, SNOWFLAKE_NO_END, 0);
	setitimer(ITIMER_REAL, &often, NULL);
	ASSERT_EQ(0, snowflake_fill(sf, ids, 200));
	EXPECT_TRUE(increasing(ids, 200));
	EXPECT_GT(alarms, 0);
}

TEST_F_TIMEOUT(reads, nonblock_gives_eagain_and_poll_wakes, TIMEOUT)
{
	struct pollfd wait = { .events = POLLIN };
	size_t done = 0, filled, refused = 0;
	struct snowflake *sf;

	guest_load(NARROW);
	sf = open_handle(variant->flags | SNOWFLAKE_NONBLOCK);
	wait.fd = snowflake_fd(sf);
	while (refused < 20) {
		int err = snowflake_fill_some(sf, ids + done, 100, &filled);

		done += filled;
		ASSERT_LT(done + 100, ARRAY_SIZE(ids));
		if (err) {
			ASSERT_EQ(-EAGAIN, err);
			ASSERT_EQ(1, poll(&wait, 1, -1));
			refused++;
		}
	}
	EXPECT_GT(done, 0);
	EXPECT_TRUE(increasing(ids, done));
}

TEST_HARNESS_MAIN
