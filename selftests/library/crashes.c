// SPDX-License-Identifier: MIT
/* shm:PATH with processes that are killed, stopped or interrupted anywhere. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/time.h>
#include <time.h>

#include <kselftest_harness.h>

#include "shm/format.h"
#include "tracing.h"

/* The tests that step use only the first cells. */
#define WATCHED offsetof(struct shm_file, cells[SHM_CELLS / 8])
#define MAX_IDS 2000000

static const char *path;
static struct snowflake *sf, *admin;
static uint64_t generation;

struct ledger {
	_Atomic size_t count;
	uint64_t ids[MAX_IDS];
};

static struct ledger *ledger;

/* Stepping through a call takes milliseconds. With the clock held, a repeat would show. */
static struct timespec held;

typeof(clock_gettime) __real_clock_gettime;

int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
	if (!held.tv_sec)
		return __real_clock_gettime(clock, now);
	*now = held;
	return 0;
}

/* clang-format off */
FIXTURE(file) {};
/* clang-format on */

FIXTURE_SETUP(file)
{
	path = name_new_file();
	ledger = shared_memory(sizeof(*ledger));
	grant(4, 0, SNOWFLAKE_NO_END, 0);
	sf = open_handle(0);
}

FIXTURE_TEARDOWN(file)
{
	remove_folder();
}

#define CASE(name) TEST_F_TIMEOUT(file, name, TIMEOUT)

static void take_one(void)
{
	uint64_t id = next_id(sf);
	size_t place = ledger->count++;

	if (place < MAX_IDS)
		ledger->ids[place] = id;
}

/* A process that was killed between taking a place and filling it left a zero. */
static size_t repeats(void)
{
	size_t count = 0;

	for (size_t i = 0; i < ledger->count && i < MAX_IDS; i++)
		if (ledger->ids[i])
			ledger->ids[count++] = ledger->ids[i];
	return duplicates(ledger->ids, count, sizeof(uint64_t));
}

static bool step_over(pid_t child, int stores)
{
	static const void *file;

	if (!file)
		file = mmap(NULL, WATCHED, PROT_READ, MAP_SHARED, open(path, O_RDONLY), 0);
	return step_over_stores(child, stores, file, WATCHED);
}

static void end(pid_t child)
{
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

static void hold_clock(void)
{
	__real_clock_gettime(CLOCK_REALTIME, &held);
	take_one();
}

CASE(a_reader_killed_or_stopped_after_any_store_harms_nobody)
{
	int stores = 1;

	if (!CAN_STEP)
		SKIP(return, "optional: stepping through TSan takes too long");
	hold_clock();
	for (bool running = true; running; stores++) {
		pid_t child = start_traced(take_one);

		running = step_over(child, stores);
		if (running)
			end(child);
		take_one();

		/* This one goes on after others have had their turn. */
		child = start_traced(take_one);
		if (step_over(child, stores)) {
			for (int i = 0; i < 3; i++)
				take_one();
			ASSERT_FALSE(step(child, PTRACE_CONT));
			running = true;
		}
	}
	EXPECT_GT(stores, 8);
	EXPECT_EQ(0, repeats());
}

static void revoke_now(void)
{
	struct snowflake_revoke revoke = { .generation = generation };

	must(!snowflake_revoke_grant(admin, &revoke, sizeof(revoke)));
}

static void set_now(unsigned int worker)
{
	struct snowflake_set set = { generation, 0, SNOWFLAKE_NO_END, .worker = worker,
				     .flags = SNOWFLAKE_SET_REWIND };

	must(!snowflake_set_grant(admin, &set, sizeof(set)));
}

static void move_to_worker_9(void)
{
	set_now(9);
}

CASE(an_admin_killed_after_any_store_changed_all_or_nothing)
{
	void (*const changes[])(void) = { revoke_now, move_to_worker_9 };

	admin = open_handle(SNOWFLAKE_ADMIN);
	if (!CAN_STEP)
		SKIP(return, "optional: stepping through TSan takes too long");
	hold_clock();
	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		bool running = true;

		for (int stores = 1; running; stores++) {
			struct snowflake_info info;
			pid_t child;

			generation = info_of(sf).generation;
			set_now(4);
			held.tv_sec++;
			take_one();
			generation = info_of(sf).generation;
			child = start_traced(changes[i]);
			running = step_over(child, stores);
			if (running)
				end(child);

			info = info_of(sf);
			ASSERT_EQ(info.generation == generation ? 4 : i * 9, info.worker);
			ASSERT_TRUE(running || info.generation == generation + 1);
			/* Back on the slot, it still knows the newest millisecond. */
			generation = info.generation;
			set_now(4);
			ASSERT_EQ(info.now_ms, info_of(sf).last_ms);
		}
	}
}

static void make_file(void)
{
	open_handle(SNOWFLAKE_ADMIN);
}

CASE(an_admin_killed_while_it_makes_the_file_leaves_one_to_finish)
{
	bool running = true;

	for (int calls = 1; running; calls++) {
		pid_t child;
		int err;

		ASSERT_EQ(0, unlink(path));
		child = start_traced(make_file);
		for (int i = 0; i < calls && running; i++)
			running = step(child, PTRACE_SYSCALL);
		if (running)
			end(child);
		err = open_error(NULL, 0);
		ASSERT_TRUE(!err || err == -ENOENT);
		grant(4, 0, SNOWFLAKE_NO_END, 0);
		take_one();
	}
	EXPECT_EQ(0, repeats());
}

static pid_t start_reader(void)
{
	pid_t child = new_process(false);

	if (child)
		return child;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (;;)
		take_one();
}

CASE(readers_killed_and_stopped_at_random_repeat_nothing)
{
	pid_t readers[4];
	int status;

	srandom(1);
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		readers[i] = start_reader();
	for (int round = 0; round < 300 && ledger->count < MAX_IDS; round++) {
		pid_t *victim = &readers[random() % ARRAY_SIZE(readers)];

		usleep(random() % 1000);
		kill(*victim, SIGSTOP);
		ASSERT_EQ(*victim, waitpid(*victim, &status, WUNTRACED));
		ASSERT_TRUE(WIFSTOPPED(status));
		take_one();
		kill(*victim, round % 2 ? SIGKILL : SIGCONT);
		if (round % 2) {
			waitpid(*victim, NULL, 0);
			*victim = start_reader();
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		end(readers[i]);
	EXPECT_GE(ids_issued(sf), ledger->count);
	EXPECT_EQ(0, repeats());
}

static volatile sig_atomic_t alarms;

static void take_in_handler(int signal __attribute__((unused)))
{
	int saved = errno;

	take_one();
	alarms++;
	errno = saved;
}

CASE(a_signal_handler_may_interrupt_a_read)
{
	signal(SIGALRM, take_in_handler);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 200 }, { 0, 200 } }, NULL);
	while (alarms < 500)
		take_one();
	signal(SIGALRM, SIG_IGN);
	EXPECT_EQ(ledger->count, ids_issued(sf));
	EXPECT_EQ(0, repeats());
}

TEST_HARNESS_MAIN
