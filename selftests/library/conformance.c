// SPDX-License-Identifier: MIT
/* What the module and shm: both promise. Each case runs on both. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/time.h>

#include <kselftest_harness.h>

#include "device.h"

#define HOUR_MS 3600000

static uint64_t ids[20000];
static struct snowflake *shared;

/* clang-format off */
FIXTURE(source) {};

FIXTURE_VARIANT(source) {
	bool shm;
};

FIXTURE_VARIANT_ADD(source, module) { false };
FIXTURE_VARIANT_ADD(source, shm) { true };
/* clang-format on */

FIXTURE_SETUP(source)
{
}

FIXTURE_TEARDOWN(source)
{
}

#define CASE(name)    TEST_F_TIMEOUT(source, name, TIMEOUT)
#define START(params) start_source(variant->shm, params)

CASE(a_grant_from_set_to_revoke)
{
	struct snowflake_set set = { .dc = 2, .worker = 32, .token = "mine" };
	struct snowflake_extend extend = { .not_after_ms = SNOWFLAKE_NO_END };
	struct snowflake_revoke revoke = {};
	struct snowflake *sf, *admin;
	struct snowflake_info info;

	START("");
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

CASE(structs_may_have_other_sizes)
{
	struct {
		struct snowflake_info info;
		uint64_t future;
	} grown = { .future = 1 };
	struct snowflake *sf;

	START(SLOT);
	sf = open_handle(0);
	ASSERT_EQ(0, snowflake_get_info(sf, &grown.info, sizeof(grown)));
	EXPECT_EQ(4, grown.info.worker);
	EXPECT_EQ(0, grown.future);
	EXPECT_EQ(-EINVAL, snowflake_get_info(sf, &grown.info, 8));
	EXPECT_EQ(-EINVAL, snowflake_get_info(sf, &grown.info, (1 << 16) + sizeof(grown)));

	/* The size of the first release. */
	grown.info.max_ahead_ms = 77;
	EXPECT_EQ(0, snowflake_get_info(sf, &grown.info, 120));
	EXPECT_EQ(77, grown.info.max_ahead_ms);
}

CASE(a_refused_grant_call_changes_nothing)
{
	struct {
		struct snowflake_set set;
		uint64_t future;
	} grown = { .set = { .worker = 9, .not_before_ms = 5, .not_after_ms = 4 } };
	struct snowflake_extend extend = { .not_after_ms = 1 };
	struct snowflake_revoke revoke = { .flags = 1 };
	struct snowflake_info before;
	struct snowflake *admin;

	START(SLOT);
	admin = open_handle(SNOWFLAKE_ADMIN);
	before = info_of(admin);
	grown.set.generation = before.generation;
	extend.generation = before.generation;
	revoke.generation = before.generation;
	EXPECT_EQ(-EINVAL, snowflake_set_grant(admin, &grown.set, sizeof(grown)));
	grown.set.not_after_ms = SNOWFLAKE_NO_END;
	grown.future = 1;
	EXPECT_EQ(-EINVAL, snowflake_set_grant(admin, &grown.set, sizeof(grown)));
	EXPECT_EQ(-EINVAL, snowflake_set_grant(admin, &grown.set, sizeof(grown.set) - 8));
	EXPECT_EQ(-EFAULT, snowflake_set_grant(admin, NULL, sizeof(grown.set)));
	EXPECT_EQ(-EINVAL, snowflake_extend_grant(admin, &extend, sizeof(extend)));
	EXPECT_EQ(-EINVAL, snowflake_revoke_grant(admin, &revoke, sizeof(revoke)));
	EXPECT_EQ(before.generation, info_of(admin).generation);
	EXPECT_EQ(4, id_worker(next_id(admin)));

	grown.future = 0;
	EXPECT_EQ(0, snowflake_set_grant(admin, &grown.set, sizeof(grown)));
	EXPECT_EQ(9, id_worker(next_id(admin)));
}

CASE(there_is_one_admin_until_it_closes_or_dies)
{
	struct snowflake *admin;
	pid_t child;

	START(SLOT);
	admin = open_handle(SNOWFLAKE_ADMIN);
	EXPECT_EQ(-EBUSY, open_error(NULL, SNOWFLAKE_ADMIN));
	/* Closing a reader must not end the admin's claim, as it would a POSIX lock. */
	EXPECT_EQ(0, open_error(NULL, 0));
	child = new_process(false);
	if (!child)
		_exit(open_error(NULL, SNOWFLAKE_ADMIN) != -EBUSY);
	EXPECT_TRUE(succeeded(child));
	snowflake_close(admin);

	child = new_process(false);
	if (!child)
		_exit(!open_handle(SNOWFLAKE_ADMIN));
	EXPECT_TRUE(succeeded(child));
	EXPECT_EQ(0, open_error(NULL, SNOWFLAKE_ADMIN));
}

CASE(another_layout_than_the_named_one_is_refused)
{
	struct snowflake_layout layout;

	START(NARROW);
	EXPECT_EQ(1, snowflake_default_layout(&layout));
	EXPECT_STREQ("41,5,5,2@1288834974657", layout.name);
	setenv("SNOWFLAKE_LAYOUT", "time:41,site:5,host:5,seq:2@2010-11-04T01:42:54.657Z", 1);
	EXPECT_EQ(0, open_error(NULL, 0));
	setenv("SNOWFLAKE_LAYOUT", "41,10,2@1288834974657", 1);
	EXPECT_EQ(-EMEDIUMTYPE, open_error(NULL, 0));
	setenv("SNOWFLAKE_LAYOUT", "41,5,5,2@1288834974658", 1);
	EXPECT_EQ(-EMEDIUMTYPE, open_error(NULL, SNOWFLAKE_ADMIN));
	setenv("SNOWFLAKE_LAYOUT", "discord", 1);
	EXPECT_EQ(-EMEDIUMTYPE, open_error(NULL, 0));
	EXPECT_TRUE(cause_has("41,5,5,2@1288834974657") && cause_has("discord"));
	EXPECT_EQ(2, snowflake_default_layout(&layout));
	EXPECT_STREQ("discord", layout.name);
}

CASE(each_refusal_has_its_state_and_counter)
{
	int since_epoch = wall_ms() / 1000 - 1288834974;
	struct snowflake *sf;

	START("");
	sf = open_handle(0);
	EXPECT_EQ(-ENODATA, snowflake_next(sf, ids));
	grant(4, 0, 1, 0);
	EXPECT_EQ(-EKEYEXPIRED, snowflake_next(sf, ids));
	EXPECT_EQ(SNOWFLAKE_STATE_EXPIRED, info_of(sf).state);
	grant(4, 0, SNOWFLAKE_NO_END, 0);
	next_id(sf);

	step_clock(-3600);
	EXPECT_EQ(-ETIME, snowflake_next(sf, ids));
	EXPECT_EQ(-ETIME, snowflake_next(sf, ids));
	EXPECT_EQ(SNOWFLAKE_STATE_CLOCK_BEHIND, info_of(sf).state);
	step_clock(-since_epoch);
	EXPECT_EQ(-ERANGE, snowflake_next(sf, ids));
	EXPECT_EQ(SNOWFLAKE_STATE_OUT_OF_RANGE, info_of(sf).state);
	step_clock(since_epoch + 3600);
	next_id(sf);

	EXPECT_EQ(2, stats_of(sf).ids_issued);
	EXPECT_EQ(1, stats_of(sf).clock_rollbacks);
	EXPECT_EQ(1, stats_of(sf).refused_unconfigured);
	EXPECT_EQ(1, stats_of(sf).refused_expired);
	EXPECT_EQ(2, stats_of(sf).refused_clock_behind);
	EXPECT_EQ(1, stats_of(sf).refused_out_of_range);
}

CASE(a_short_step_is_waited_out)
{
	struct snowflake *sf;

	START(SLOT " max_wait_ms=60000");
	sf = open_handle(0);
	/* Again, if the machine stalled for the whole step. */
	do {
		ids[0] = next_id(sf);
		step_clock(-1);
		ASSERT_GT(next_id(sf), ids[0]);
	} while (!stats_of(sf).waits);
	EXPECT_GT(stats_of(sf).wait_ns, 0);
	EXPECT_EQ(1, stats_of(sf).clock_rollbacks);
}

CASE(max_ahead_ms_rides_out_a_step_and_can_change_meanwhile)
{
	struct snowflake *sf;
	int64_t start_ms;

	START(NARROW);
	sf = open_handle(0);
	ids[0] = next_id(sf);
	step_clock(-600);
	EXPECT_EQ(-ETIME, snowflake_next(sf, ids + 1));

	set_parameter("max_ahead_ms", HOUR_MS);
	start_ms = wall_ms();
	EXPECT_EQ(0, snowflake_fill(sf, ids + 1, 200));
	EXPECT_TRUE(increasing(ids, 201));
	/* One millisecond in two, after the first. */
	EXPECT_LE((ids[200] >> 12) - (ids[0] >> 12), (wall_ms() - start_ms) / 2 + 2);
	EXPECT_EQ(SNOWFLAKE_STATE_READY, info_of(sf).state);
	EXPECT_TRUE(info_of(sf).flags & SNOWFLAKE_INFO_AHEAD);
	EXPECT_EQ(200, stats_of(sf).ids_ahead);

	set_parameter("max_ahead_ms", 1000);
	EXPECT_EQ(-ETIME, snowflake_next(sf, ids + 201));
	step_clock(601);
	EXPECT_GT(next_id(sf), ids[200]);
	EXPECT_FALSE(info_of(sf).flags & SNOWFLAKE_INFO_AHEAD);
}

CASE(a_rewind_remembers_every_slot)
{
	struct snowflake *sf;
	uint64_t future;

	START(SLOT);
	sf = open_handle(0);
	step_clock(3600);
	future = next_id(sf);
	step_clock(-3600);
	grant(4, 0, SNOWFLAKE_NO_END, SNOWFLAKE_SET_REWIND);
	EXPECT_EQ(-ETIME, snowflake_next(sf, ids));
	grant(5, 0, SNOWFLAKE_NO_END, 0);
	EXPECT_EQ(-ETIME, snowflake_next(sf, ids));
	grant(6, 0, SNOWFLAKE_NO_END, SNOWFLAKE_SET_REWIND);
	EXPECT_LT(next_id(sf), future);
	grant(4, 0, SNOWFLAKE_NO_END, SNOWFLAKE_SET_REWIND);
	EXPECT_EQ(-ETIME, snowflake_next(sf, ids));
	EXPECT_EQ(id_ms(future) + 1, revoke_grant());
}

CASE(seq_spread_cycles_the_first_sequence)
{
	struct snowflake *sf;

	START(SLOT " seq_spread=3");
	sf = open_handle(0);
	for (int i = 0; i < 7; i++) {
		usleep(2000);
		EXPECT_EQ(i % 3, next_id(sf) & 4095);
	}
}

#define READERS 4
#define EACH	2000

static void *take_each(void *to)
{
	for (int i = 0; i < EACH; i++)
		((uint64_t *)to)[i] = next_id(shared);
	return NULL;
}

/* Two threads, as process 1 of a new PID namespace. */
static int take_in_a_container(uint64_t *to, bool reopen)
{
	pthread_t thread;
	pid_t init;

	must(!unshare(CLONE_NEWPID));
	init = new_process(false);
	if (init)
		return !succeeded(init);
	must(getpid() == 1);
	if (reopen)
		shared = open_handle(0);
	must(!pthread_create(&thread, NULL, take_each, to));
	take_each(to + EACH);
	return pthread_join(thread, NULL);
}

CASE(threads_in_different_pid_namespaces_repeat_nothing)
{
	uint64_t *all = shared_memory(sizeof(*all) * READERS * 2 * EACH);
	pid_t children[READERS];

	START(SLOT " seq_bits=6");
	shared = open_handle(0);
	for (int i = 0; i < READERS; i++) {
		children[i] = new_process(false);
		if (!children[i])
			_exit(take_in_a_container(all + i * 2 * EACH, i % 2));
	}
	for (int i = 0; i < READERS; i++)
		EXPECT_TRUE(succeeded(children[i]));
	for (int i = 0; i < READERS * 2; i++)
		EXPECT_TRUE(increasing(all + i * EACH, EACH));
	EXPECT_EQ(0, duplicates(all, READERS * 2 * EACH, sizeof(*all)));
	EXPECT_EQ(READERS * 2 * EACH, ids_issued(shared));
}

/* clang-format off */
FIXTURE(reads) {};

FIXTURE_VARIANT(reads) {
	bool shm;
	unsigned int flags;
};

FIXTURE_VARIANT_ADD(reads, module) { false, 0 };
FIXTURE_VARIANT_ADD(reads, module_cached) { false, SNOWFLAKE_CACHED };
FIXTURE_VARIANT_ADD(reads, shm) { true, 0 };
FIXTURE_VARIANT_ADD(reads, shm_cached) { true, SNOWFLAKE_CACHED };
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

	START(SLOT);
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

	START("");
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
	START(NARROW);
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

	START(NARROW " max_wait_ms=1000");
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

	START(NARROW);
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
	EXPECT_GT(stats_of(sf).sequence_overflows, 0);
	EXPECT_EQ(0, stats_of(sf).waits);
	EXPECT_TRUE(increasing(ids, done));
}

TEST_F_TIMEOUT(reads, poll_sleeps_while_a_read_would, TIMEOUT)
{
	struct pollfd wait = { .events = POLLIN };
	struct snowflake *sf;
	int err, polls = 0;

	START(SLOT " max_wait_ms=60000");
	sf = open_handle(variant->flags | SNOWFLAKE_NONBLOCK);
	wait.fd = snowflake_fd(sf);
	EXPECT_EQ(1, poll(&wait, 1, -1));
	grant(4, wall_ms() + 300, SNOWFLAKE_NO_END, 0);
	for (; (err = snowflake_next(sf, ids)) == -EAGAIN; polls++)
		ASSERT_EQ(1, poll(&wait, 1, -1));
	EXPECT_EQ(0, err);
	EXPECT_LT(polls, 20);
}

TEST_HARNESS_MAIN
