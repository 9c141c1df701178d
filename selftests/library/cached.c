// SPDX-License-Identifier: MIT
/*
 * SNOWFLAKE_CACHED, against the module. A test can take over the coarse clock,
 * so that a batch lives exactly as long as the test says, on any machine.
 */
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <time.h>

#include <kselftest_harness.h>

#include "device.h"
#include "device/vdso.h"

#define THREADS 4
#define EACH	10000

static snowflake_clock_fn *real_clock;
static struct timespec fake_tick;
static _Atomic unsigned long reads;
static _Atomic int mappings;
static bool refuse_wiping, raise_in_read;
static const uint64_t *script; /* ids that replace those of the next reads */
static size_t script_left;

typeof(snowflake_find_clock) __real_snowflake_find_clock;
typeof(read) __real_read;
typeof(madvise) __real_madvise;
typeof(munmap) __real_munmap;

static int test_clock(clockid_t clock, struct timespec *now)
{
	if (!fake_tick.tv_sec)
		return real_clock(clock, now);
	*now = fake_tick;
	return 0;
}

snowflake_clock_fn *__wrap_snowflake_find_clock(void)
{
	real_clock = __real_snowflake_find_clock();
	return test_clock;
}

ssize_t __wrap_read(int fd, void *buffer, size_t size)
{
	ssize_t got = __real_read(fd, buffer, size);

	reads++;
	for (ssize_t i = 0; i < got / 8 && script_left; i++, script_left--)
		((uint64_t *)buffer)[i] = *script++;
	if (raise_in_read) {
		raise_in_read = false;
		raise(SIGUSR1);
	}
	return got;
}

int __wrap_madvise(void *memory, size_t size, int advice)
{
	mappings++;
	return __real_madvise(memory, size, refuse_wiping ? -1 : advice);
}

int __wrap_munmap(void *memory, size_t size)
{
	mappings--;
	return __real_munmap(memory, size);
}

static void tick(void)
{
	fake_tick.tv_sec = 1;
	fake_tick.tv_nsec++;
}

static void take(struct snowflake *sf, uint64_t *ids, size_t count)
{
	for (size_t i = 0; i < count; i++)
		must(!snowflake_next(sf, &ids[i]));
}

/* Stops the coarse clock and leaves 99 ids in the thread's batch. Returns the last one taken. */
static uint64_t prime(struct snowflake *sf)
{
	uint64_t ids[100];

	for (int i = 0; i < 5; i++) {
		tick();
		take(sf, ids, 100);
	}
	tick();
	take(sf, ids, 1);
	return ids[0];
}

static struct snowflake *sf;
static uint64_t *ids;

/* clang-format off */
FIXTURE(cached) {};
/* clang-format on */

FIXTURE_SETUP(cached)
{
	guest_load(SLOT);
	sf = open_handle(SNOWFLAKE_CACHED);
	ids = shared_memory(sizeof(*ids) * THREADS * EACH);
	mappings = 0;
}

FIXTURE_TEARDOWN(cached)
{
}

#define CASE(name) TEST_F_TIMEOUT(cached, name, TIMEOUT)

CASE(a_hot_loop_seldom_reads)
{
	tick();
	take(sf, ids, EACH);
	EXPECT_TRUE(increasing(ids, EACH));
	EXPECT_LT(reads, EACH / 100);
}

CASE(a_batch_lasts_one_tick)
{
	int64_t before;

	prime(sf);
	reads = 0;
	take(sf, ids, 10);
	EXPECT_EQ(0, reads);
	tick();
	take(sf, ids, 1);
	EXPECT_EQ(1, reads);

	prime(sf);
	usleep(5000);
	fake_tick.tv_sec++;
	before = wall_ms();
	take(sf, ids, 1);
	EXPECT_GE(id_ms(ids[0]), before);
}

CASE(no_id_is_older_than_the_real_tick)
{
	struct timespec coarse;

	for (int i = 0; i < 100; i++) {
		take(sf, ids, i * 37 % 100);
		usleep(i % 10 * 500);
		clock_gettime(CLOCK_REALTIME_COARSE, &coarse);
		take(sf, ids, 1);
		ASSERT_GE(id_ms(ids[0]), coarse.tv_sec * 1000LL + coarse.tv_nsec / 1000000);
	}
}

static void pass_ms(int ms)
{
	fake_tick.tv_nsec += ms * 1000000L;
	fake_tick.tv_sec += fake_tick.tv_nsec / 1000000000;
	fake_tick.tv_nsec %= 1000000000;
}

CASE(max_age_lets_a_batch_outlive_ticks_but_not_the_age)
{
	uint64_t before;

	prime(sf);
	ASSERT_EQ(0, snowflake_set_max_age(sf, 100));
	reads = 0;
	pass_ms(75);
	take(sf, ids, 1);
	EXPECT_EQ(0, reads);
	pass_ms(23);
	take(sf, ids, 1);
	EXPECT_EQ(1, reads);

	/* A clock that is set back, and a handle with a shorter age, both drop it. */
	fake_tick.tv_nsec--;
	take(sf, ids, 1);
	EXPECT_EQ(2, reads);
	ASSERT_EQ(0, snowflake_set_max_age(sf, 0));
	prime(sf);
	before = ids_issued(sf);
	pass_ms(1);
	take(sf, ids, 1);
	EXPECT_GT(ids_issued(sf), before);
}

CASE(with_max_age_one_id_a_millisecond_seldom_reads)
{
	ASSERT_EQ(0, snowflake_set_max_age(sf, 100));
	tick();
	for (int i = 0; i < 2000; i++, pass_ms(1))
		take(sf, ids + i, 1);
	EXPECT_TRUE(increasing(ids, 2000));
	EXPECT_LT(reads, 60);
	EXPECT_LT(ids_issued(sf), 2200);
}

CASE(max_age_has_limits)
{
	EXPECT_EQ(0, snowflake_set_max_age(sf, SNOWFLAKE_LARGEST_MAX_AGE_MS));
	EXPECT_EQ(-EINVAL, snowflake_set_max_age(sf, SNOWFLAKE_LARGEST_MAX_AGE_MS + 1));
	EXPECT_EQ(-EINVAL, snowflake_set_max_age(open_handle(0), 100));
}

CASE(a_batch_serves_only_handles_of_its_source)
{
	struct snowflake *other;

	start_source(true, "");
	grant(9, 0, SNOWFLAKE_NO_END, 0);
	other = open_handle(SNOWFLAKE_CACHED);
	prime(sf);
	for (int i = 0; i < 100; i++) {
		ASSERT_EQ(9, id_worker(next_id(other)));
		ASSERT_EQ(4, id_worker(next_id(sf)));
	}
}

CASE(one_id_a_millisecond_wastes_at_most_half)
{
	for (int i = 0; i < 300; i++) {
		take(sf, ids, 1);
		usleep(1000);
	}
	EXPECT_LE(ids_issued(sf), 2 * 300);
}

CASE(no_demand_wastes_more_than_half)
{
	static const size_t demands[][4] = {
		{ 1, 1, 1, 1 }, { 4, 5, 3, 4 }, { 65, 1, 65, 1 }, { 2, 1, 2, 1 }, { 600, 1, 1, 1 },
	};
	uint64_t taken = 0;

	for (size_t i = 0; i < ARRAY_SIZE(demands) * 40; i++) {
		tick();
		take(sf, ids, demands[i / 40][i % 4]);
		taken += demands[i / 40][i % 4];
		ASSERT_LE(ids_issued(sf), 2 * taken);
	}
}

CASE(steady_demand_takes_one_read_a_tick)
{
	uint64_t issued = 0;

	for (int i = 0; i < 30; i++) {
		if (i == 10) {
			reads = 0;
			issued = ids_issued(sf);
		}
		tick();
		take(sf, ids, 40);
	}
	EXPECT_EQ(20, reads);
	EXPECT_EQ(20 * 40, ids_issued(sf) - issued);
}

CASE(a_narrow_layout_is_not_read_ahead)
{
	snowflake_close(sf);
	guest_load(NARROW);
	sf = open_handle(SNOWFLAKE_CACHED);
	tick();
	take(sf, ids, 101);
	EXPECT_EQ(101, ids_issued(sf));
}

CASE(children_do_not_inherit_the_batch)
{
	prime(sf);
	for (int i = 0; i < 2; i++) {
		pid_t child = new_process(i);

		if (!child) {
			take(sf, ids + 50 + i * 50, 50);
			_exit(0);
		}
		ASSERT_TRUE(succeeded(child));
	}
	reads = 0;
	take(sf, ids, 50);
	EXPECT_EQ(0, reads);
	EXPECT_EQ(0, duplicates(ids, 150, sizeof(*ids)));
}

CASE(nothing_is_cached_where_fork_would_copy_it)
{
	refuse_wiping = true;
	tick();
	take(sf, ids, 101);
	EXPECT_EQ(101, ids_issued(sf));
	EXPECT_EQ(0, mappings);
}

CASE(handles_share_the_batch)
{
	struct snowflake *other = open_handle(SNOWFLAKE_CACHED);

	tick();
	for (int i = 0; i < EACH; i++)
		take(i % 2 ? sf : other, ids + i, 1);
	EXPECT_TRUE(increasing(ids, EACH));
	EXPECT_LT(reads, EACH / 100);
}

/* Two files on two CPUs can see this order, but a guest migrates too slowly to provoke it. */
CASE(ids_increase_across_handles_and_cpus)
{
	const uint64_t ms = 1ULL << 60;
	struct snowflake *other = open_handle(SNOWFLAKE_CACHED);
	size_t filled;

	script = (const uint64_t[]){ ms + 5, ms, ms + 1, ms + 2, ms + 3, ms + 6, ms + 7 };
	script_left = 7;
	take(sf, ids, 1);
	ASSERT_EQ(0, snowflake_fill_some(other, ids + 1, 3, &filled));
	EXPECT_EQ(2, filled);
	EXPECT_EQ(ms + 5, ids[0]);
	EXPECT_EQ(ms + 6, ids[1]);
	EXPECT_EQ(ms + 7, ids[2]);
}

CASE(a_direct_handle_bypasses_the_batch)
{
	struct snowflake *direct = open_handle(0);

	prime(sf);
	revoke_grant();
	EXPECT_EQ(-ENODATA, snowflake_next(direct, ids));
}

CASE(a_revoked_grant_shows_at_the_next_tick)
{
	int64_t end_ms;

	prime(sf);
	end_ms = revoke_grant();
	take(sf, ids, 1);
	EXPECT_LT(id_ms(ids[0]), end_ms);
	tick();
	EXPECT_EQ(-ENODATA, snowflake_next(sf, ids));
	EXPECT_EQ(-ENODATA, snowflake_next(sf, ids));
	grant(9, 0, SNOWFLAKE_NO_END, 0);
	take(sf, ids, 1);
	EXPECT_EQ(9, id_worker(ids[0]));
}

CASE(a_rewind_is_followed)
{
	step_clock(3600);
	take(sf, ids, 1000);
	step_clock(-3600);
	EXPECT_EQ(-ETIME, snowflake_next(sf, ids + 1));
	grant(9, 0, SNOWFLAKE_NO_END, SNOWFLAKE_SET_REWIND);
	take(sf, ids + 1, 1);
	EXPECT_LT(ids[1], ids[0]);
}

CASE(close_drops_the_callers_batch)
{
	prime(sf);
	snowflake_close(sf);
	guest_load("");
	EXPECT_EQ(-ENODATA, snowflake_next(open_handle(SNOWFLAKE_CACHED), ids));
}

static void take_in_handler(int signal __attribute__((unused)))
{
	take(sf, ids + 200, 50);
}

CASE(a_signal_handler_may_interrupt_a_refill)
{
	signal(SIGUSR1, take_in_handler);
	prime(sf);
	raise_in_read = true;
	take(sf, ids, 200);
	EXPECT_NE(0, ids[249]);
	EXPECT_TRUE(increasing(ids, 200));
	EXPECT_EQ(0, duplicates(ids, 250, sizeof(*ids)));
}

static void *take_each(void *mine)
{
	take(sf, mine, EACH);
	return NULL;
}

CASE(threads_repeat_nothing_and_free_their_batches)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		must(!pthread_create(&threads[i], NULL, take_each, ids + i * EACH));
	for (int i = 0; i < THREADS; i++) {
		pthread_join(threads[i], NULL);
		EXPECT_TRUE(increasing(ids + i * EACH, EACH));
	}
	EXPECT_EQ(0, duplicates(ids, THREADS * EACH, sizeof(*ids)));
	EXPECT_EQ(0, mappings);
}

static pthread_barrier_t turn;

static void *outlive_the_handle(void *unused)
{
	ids[0] = prime(sf);
	pthread_barrier_wait(&turn);
	pthread_barrier_wait(&turn);
	take(sf, ids + 1, 500);
	return unused;
}

CASE(close_while_another_thread_holds_a_batch)
{
	pthread_t thread;

	pthread_barrier_init(&turn, NULL, 2);
	must(!pthread_create(&thread, NULL, outlive_the_handle, NULL));
	pthread_barrier_wait(&turn);
	EXPECT_EQ(1, mappings);
	snowflake_close(sf);
	sf = open_handle(SNOWFLAKE_CACHED);
	pthread_barrier_wait(&turn);
	pthread_join(thread, NULL);
	EXPECT_TRUE(increasing(ids, 501));
	EXPECT_EQ(0, mappings);
}

static pthread_key_t late_key;

static void take_while_exiting(void *to)
{
	take(sf, to, 1);
	pthread_setspecific(late_key, (uint64_t *)to + 1);
}

static void *exit_late(void *unused)
{
	ids[0] = prime(sf);
	pthread_setspecific(late_key, ids + 1);
	return unused;
}

CASE(later_destructors_still_get_ids)
{
	pthread_t thread;

	must(!pthread_key_create(&late_key, take_while_exiting));
	must(!pthread_create(&thread, NULL, exit_late, NULL));
	pthread_join(thread, NULL);
	EXPECT_TRUE(increasing(ids, 3));
	EXPECT_EQ(0, mappings);
}

TEST_HARNESS_MAIN
