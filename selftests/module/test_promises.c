// SPDX-License-Identifier: GPL-2.0
/*
 * The promises, checked on every read of many processes and threads while one
 * kind of trouble after another is made for them.
 */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "harness.h"

#define PROCESSES 3
#define THREADS	  3
#define CPUS	  4
#define MIN_READS 60000
#define MAX_READ  5000
#define SPAN_MS	  (1 << 18) /* longer than the time-out */

static const int workers[] = { 4, 9 };

struct ledger {
	int64_t first_ms;
	atomic_bool stop;
	atomic_bool broken;
	atomic_uint clock_steps; /* odd during a step */
	atomic_uint reads, refusals;
	atomic_llong ids;
	atomic_llong host_ms; /* the newest that a finished call has returned */
	atomic_llong shared_id; /* the same, of the shared file */
	pid_t pids[PROCESSES];
	atomic_int tids[PROCESSES][THREADS];
	bool granted[2][SPAN_MS];
	atomic_bool used[2][SPAN_MS];
	atomic_uint seen[2][SPAN_MS * (4096 / 32)];
};

struct trouble {
	void (*make)(unsigned int round);
	unsigned int rounds;
	int refusals[3]; /* the errnos that it may cause */
	bool migrate;
	bool rewinds;
};

static const struct trouble *trouble;
static struct ledger *ledger;
static int admin, shared_fd;

static void require(bool holds, const char *promise, int64_t value)
{
	if (!holds && !atomic_exchange(&ledger->broken, true))
		dprintf(1, "# broken: %s (%lld)\n", promise, (long long)value);
}

static void raise_to(atomic_llong *mark, int64_t value)
{
	long long seen = *mark;

	while (seen < value && !atomic_compare_exchange_weak(mark, &seen, value))
		;
}

static void record(int64_t id)
{
	uint64_t ms = id_ms(id) - ledger->first_ms;
	int slot = id_worker(id) == workers[1];
	unsigned int bit = 1U << id % 32;

	require(id_dc(id) == 1 && id_worker(id) == workers[slot], "the slot is a granted one", id);
	require(ms < SPAN_MS, "the time is that of the test", id);
	if (ms >= SPAN_MS)
		return;
	require(!(atomic_fetch_or(&ledger->seen[slot][ms * 128 + id_seq(id) / 32], bit) & bit),
		"unique", id);
	atomic_store_explicit(&ledger->used[slot][ms], true, memory_order_relaxed);
}

static bool may_refuse(int err)
{
	for (size_t i = 0; i < ARRAY_SIZE(trouble->refusals); i++)
		if (trouble->refusals[i] == err)
			return true;
	return false;
}

static void read_and_check(int fd, atomic_llong *file_id, int64_t *ids, size_t want)
{
	unsigned int steps = ledger->clock_steps;
	int64_t host_ms = ledger->host_ms, last = *file_id, before = now_ms();
	long got = checked(read(fd, ids, want * 8));
	int64_t after = now_ms();

	ledger->reads++;
	if (got <= 0) {
		require(got && may_refuse(-got), "a refusal names its cause", got);
		ledger->refusals++;
		sched_yield();
		return;
	}
	require(got % 8 == 0 && (got == (long)want * 8 || trouble->refusals[0]), "whole ids", got);
	got /= 8;
	raise_to(file_id, ids[got - 1]);
	raise_to(&ledger->host_ms, id_ms(ids[got - 1]));
	ledger->ids += got;

	if (steps % 2 == 0 && steps == ledger->clock_steps)
		require(id_ms(ids[0]) >= before && id_ms(ids[got - 1]) <= after, "truthful",
			ids[0]);
	require(trouble->rewinds || id_ms(ids[0]) >= host_ms, "ordered on the host", ids[0]);
	for (long i = 0; i < got; last = ids[i++]) {
		require(trouble->rewinds || ids[i] > last, "ordered on the file", ids[i]);
		record(ids[i]);
	}
}

static void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
}

/* The first thread of each process has a file of its own. The others all share one. */
static void *reader(void *arg)
{
	atomic_int *tid = arg;
	bool own = (tid - ledger->tids[0]) % THREADS == 0;
	int fd = own ? guest_open(DEVICE, O_RDONLY) : shared_fd;
	unsigned int seed = tid - ledger->tids[0];
	atomic_llong own_id = 0;
	int64_t ids[MAX_READ];

	*tid = gettid();
	while (!ledger->stop && !ledger->broken) {
		int dice = rand_r(&seed) % 1000;
		size_t want = dice < 850 ? 1 : dice < 998 ? 2 + dice % 12 : MAX_READ;

		if (trouble->migrate && dice % 40 == 0)
			move_to(rand_r(&seed) % CPUS);
		read_and_check(fd, own ? &own_id : &ledger->shared_id, ids, want);
	}
	return NULL;
}

static pid_t start_process(int index)
{
	pthread_t threads[THREADS];
	pid_t pid = fork();

	if (pid)
		return pid;
	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, reader, &ledger->tids[index][i]))
			guest_die("pthread_create");
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	_exit(0);
}

static void nothing(unsigned int round)
{
	sleep_ns(10 * NS_PER_MS);
}

static void signals(unsigned int round)
{
	for (int p = 0; p < PROCESSES; p++)
		for (int t = 0; t < THREADS; t++)
			tgkill(ledger->pids[p], ledger->tids[p][t], SIGUSR1);
	kill(ledger->pids[round % PROCESSES], SIGSTOP);
	sleep_ns(NS_PER_MS);
	kill(ledger->pids[round % PROCESSES], SIGCONT);
}

static void hotplug(unsigned int round)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%u/online",
		 1 + round % (CPUS - 1));
	require(!spit(path, "0") && !spit(path, "1"), "a CPU goes offline and comes back", round);
	nothing(round);
}

static void clock_steps(unsigned int round)
{
	static const int steps_ms[] = { -1, -3, 2, -30, 40, -1, -8, 1 };

	ledger->clock_steps++;
	step_clock_ms(steps_ms[round % ARRAY_SIZE(steps_ms)]);
	ledger->clock_steps++;
	sleep_ns(5 * NS_PER_MS);
}

static void switch_slots(unsigned int round)
{
	require(!set_worker(admin, workers[round % 2]), "set works", round);
	sleep_ns(round % 4 * NS_PER_MS);
}

static void rewinds(unsigned int round)
{
	require(!set_window(admin, workers[round / 3 % 2], 0, SNOWFLAKE_NO_END,
			    SNOWFLAKE_SET_REWIND),
		"rewind works", round);
	clock_steps(round);
}

/* Short windows that expire or are revoked. No id may lie outside them. */
static void leases(unsigned int round)
{
	int64_t from = now_ms() + 2, to = from + 2 + round % 11, end;
	int slot = round % 2;

	require(!set_window(admin, workers[slot], from, from + 1, 0) && !extend_grant(admin, to),
		"set and extend work", round);
	sleep_ns(7 * NS_PER_MS);
	end = revoke_grant(admin);
	require(end >= from && end <= to, "revoke returns an end in the window", end);
	for (int64_t ms = from; ms < end && ms - ledger->first_ms < SPAN_MS; ms++)
		ledger->granted[slot][ms - ledger->first_ms] = true;
}

static void run(struct __test_metadata *_metadata, struct trouble chosen)
{
	unsigned int round;

	trouble = &chosen;
	if (sysconf(_SC_NPROCESSORS_ONLN) < CPUS)
		SKIP(return, "needs %d CPUs", CPUS);
	ledger = mmap(NULL, sizeof(*ledger), PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	ASSERT_NE(MAP_FAILED, ledger);
	admin = fresh_admin(chosen.make == leases ? "" : "dc=1 worker=4");
	shared_fd = guest_open(DEVICE, O_RDONLY);
	ledger->first_ms = now_ms() - 1000;
	catch_signal(SIGUSR1, ignore_in_handler);

	for (int i = 0; i < PROCESSES; i++)
		ledger->pids[i] = start_process(i);
	for (round = 0; round < chosen.rounds || ledger->reads - ledger->refusals < MIN_READS;) {
		chosen.make(round++);
		if (ledger->broken)
			break;
	}
	ledger->stop = true;
	for (int i = 0; i < PROCESSES; i++)
		EXPECT_EQ(0, reap(ledger->pids[i]));

	for (int ms = 0; chosen.make == leases && ms < SPAN_MS; ms++)
		for (int slot = 0; slot < 2; slot++)
			require(ledger->granted[slot][ms] || !ledger->used[slot][ms],
				"ids lie within their grant", ledger->first_ms + ms);
	printf("# %u rounds, %u reads, %u refused, %lld ids\n", round, ledger->reads,
	       ledger->refusals, (long long)ledger->ids);
	ASSERT_FALSE(ledger->broken);
	EXPECT_EQ((uint64_t)ledger->ids, get_stats(admin).ids_issued);
	if (!chosen.rewinds)
		EXPECT_EQ(chosen.make == clock_steps, get_stats(admin).clock_rollbacks > 0);
}

TEST(processes_and_threads)
{
	run(_metadata, (struct trouble){ .make = nothing, .rounds = 50 });
}

TEST(forced_migration)
{
	run(_metadata, (struct trouble){ .make = nothing, .rounds = 50, .migrate = true });
}

TEST(signals_and_stops)
{
	run(_metadata, (struct trouble){ .make = signals, .rounds = 100, .refusals = { EINTR } });
}

TEST(cpu_hotplug)
{
	run(_metadata, (struct trouble){ .make = hotplug, .rounds = 6, .migrate = true });
}

TEST(clock_that_steps)
{
	run(_metadata,
	    (struct trouble){ .make = clock_steps, .rounds = 80, .refusals = { ETIME } });
}

TEST(changes_of_worker)
{
	run(_metadata, (struct trouble){ .make = switch_slots, .rounds = 200 });
}

TEST(rewinds_under_a_clock_that_steps)
{
	run(_metadata,
	    (struct trouble){
		    .make = rewinds, .rounds = 80, .refusals = { ETIME }, .rewinds = true });
}

TEST(short_leases)
{
	run(_metadata, (struct trouble){ .make = leases,
					 .rounds = 100,
					 .refusals = { ENODATA, EKEYEXPIRED, ETIME } });
}

TEST_HARNESS_MAIN
