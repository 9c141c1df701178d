// SPDX-License-Identifier: MIT
/*
 * fuzz [SEED [ROUNDS]]: in each round, loads the module with some layout and
 * has several threads do random things to it, then audits every id they got.
 * Round N of SEED is round 0 of SEED + N. A seed fixes each thread's choices,
 * but not how the threads interleave. A round fails if:
 *
 * - an id repeats, or goes backwards in a round without rewinds;
 * - an id lies outside every grant that was in force during its read, or past
 *   the end that a revoke returned;
 * - a timestamp is not from the time of its call, though no clock step explains it;
 * - a call gives an errno that it should not, or one generation is replaced twice.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"

#define COUNT(array) (sizeof(array) / sizeof(*(array)))

/* Each round starts a minute after this epoch, so that 22 bits of time are enough. */
#define EPOCH_MS 1700000000000LL

static const char *const layouts[] = {
	"",
	"seq_bits=7",
	"dc_bits=0 worker_bits=5 seq_bits=17",
	"seq_bits=4 dc_bits=1 worker_bits=1",
	"time_bits=22 dc_bits=16 worker_bits=16 seq_bits=9",
};

static const struct {
	void (*run)(struct thread *self);
	unsigned int weight;
} ops[] = {
	{ op_read_burst, 24 },	 { op_read_bulk, 12 },	{ op_read_vector, 6 }, { op_read_text, 4 },
	{ op_read_faulting, 4 }, { op_poll, 4 },	{ op_reopen, 4 },      { op_set, 4 },
	{ op_extend, 3 },	 { op_revoke, 1 },	{ op_junk_ioctl, 6 },  { op_step_clock, 4 },
	{ op_recover, 12 },	 { op_tune, 1 },	{ op_observe, 2 },     { op_signal, 6 },
	{ op_migrate, 3 },	 { op_leap_second, 1 }, { op_tune_ahead, 2 },
};

struct round this_round;
static uint64_t seed = 1, ids_ahead;
static pthread_barrier_t barrier;

void fail(const char *format, ...)
{
	va_list args;

	flockfile(stdout);
	va_start(args, format);
	printf("not ok - seed %" PRIu64 ": ", seed);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
	_exit(1);
}

void expect_errno(const char *call, const int *allowed)
{
	while (*allowed != errno)
		if (!*++allowed)
			fail("%s: %m", call);
}

/* SplitMix64, whose streams differ even for neighbouring seeds. */
uint64_t pick(struct thread *self, uint64_t limit)
{
	uint64_t x = self->random += 0x9e3779b97f4a7c15;

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
	x = (x ^ x >> 27) * 0x94d049bb133111eb;
	return (x ^ x >> 31) % limit;
}

static void step(struct thread *self)
{
	unsigned int total = 0, choice;
	size_t i;

	for (i = 0; i < COUNT(ops); i++)
		total += ops[i].weight;
	choice = pick(self, total);
	for (i = 0; choice >= ops[i].weight; i++)
		choice -= ops[i].weight;
	ops[i].run(self);
}

static void *thread_main(void *arg)
{
	struct thread *self = arg;
	uint64_t stream = pick(self, UINT64_MAX);

	/* Threads signal and move each other, so all must exist throughout. */
	pthread_barrier_wait(&barrier);
	for (uint64_t i = 0; i < STEPS; i++) {
		/* How many numbers a step draws depends on the interleaving. */
		self->random = stream + i;
		step(self);
	}
	pthread_barrier_wait(&barrier);
	return NULL;
}

static void run_threads(struct ledger *ledger)
{
	for (int i = 0; i < THREADS; i++) {
		struct thread *thread = &this_round.threads[i];

		thread->random = seed * THREADS + i;
		thread->fd = guest_open("/dev/snowflake", O_RDONLY);
		errno = pthread_create(&thread->handle, NULL, thread_main, thread);
		if (errno)
			fail("pthread_create: %m");
	}
	for (int i = 0; i < THREADS; i++) {
		pthread_join(this_round.threads[i].handle, NULL);
		close(this_round.threads[i].fd);
		ledger_merge(ledger, &this_round.threads[i].ledger);
	}
}

static void run_round(void)
{
	struct snowflake_stats stats;
	struct ledger ledger = {};
	char params[128];
	uint64_t ids;

	this_round.boot_ns = INT64_MIN;
	set_clock((EPOCH_MS + 60000) * NS_PER_MS);
	this_round.rides = seed % 4 >= 2;
	snprintf(params, sizeof(params), "epoch_ms=%lld max_ahead_ms=%d %s", EPOCH_MS,
		 this_round.rides ? AHEAD_MS : 0, layouts[seed % COUNT(layouts)]);
	guest_load(params);
	this_round.writer = guest_open("/dev/snowflake", O_RDWR);
	this_round.layout = get_info();
	this_round.rewinds = seed % 2;
	this_round.newest_ms = 0;
	for (int i = 0; i < FILES; i++)
		this_round.files[i] = (struct shared_file){ .fd = guest_open("/dev/snowflake", 0) };

	run_threads(&ledger);

	ids = ledger_audit(&ledger, &this_round.layout);
	if (ioctl(this_round.writer, SNOWFLAKE_IOC_STATS, &stats))
		fail("stats: %m");
	if (!ids || stats.ids_issued < ids)
		fail("%" PRIu64 " ids were read, and ids_issued is %llu", ids, stats.ids_issued);
	if (stats.ids_ahead && !this_round.rides)
		fail("ids were ahead without max_ahead_ms");
	ids_ahead += stats.ids_ahead;
	for (int i = 0; i < FILES; i++)
		close(this_round.files[i].fd);
	close(this_round.writer);
	printf("# seed %" PRIu64 ": %" PRIu64 " ids, %llu ahead\n", seed, ids, stats.ids_ahead);
}

/* A fuzzer that no longer reaches a refusal would go on passing. */
static void check_reach(void)
{
	static const int wanted[] = { EAGAIN, EFAULT, EINVAL, ENODATA, EKEYEXPIRED, ERANGE, ETIME };

	for (size_t i = 0; i < COUNT(wanted); i++)
		if (!read_errors[wanted[i]])
			fail("no read failed with %s", strerrorname_np(wanted[i]));
	if (!ids_ahead)
		fail("no id was ahead of the clock");
	for (int err = 0; err < ERRNOS; err++)
		if (read_errors[err])
			printf("# %s: %u reads\n", strerrorname_np(err), read_errors[err]);
}

static void on_signal(int number __attribute__((unused)))
{
}

static void prepare(void)
{
	size_t size = READ_MAX * sizeof(uint64_t);

	setlinebuf(stdout);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_RESTART },
		  NULL);
	pthread_barrier_init(&barrier, NULL, THREADS);
	for (int i = 0; i < THREADS; i++) {
		void *map = mmap(NULL, 2 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (map == MAP_FAILED || mprotect(map, size, PROT_READ | PROT_WRITE))
			fail("mapping a buffer: %m");
		this_round.threads[i].buffer = map;
	}
}

static bool parse(const char *text, uint64_t *value)
{
	errno = 0;
	*value = strtoull(text, NULL, 10);
	return *text && !text[strspn(text, "0123456789")] && !errno;
}

int main(int argc, char **argv)
{
	/* Every layout, with and without rewinds. Half of these rounds set max_ahead_ms. */
	const uint64_t full_set = 2 * COUNT(layouts);
	uint64_t rounds = full_set;

	if (argc > 3 || (argc > 1 && !parse(argv[1], &seed)) ||
	    (argc > 2 && (!parse(argv[2], &rounds) || !rounds))) {
		fprintf(stderr, "usage: %s [SEED [ROUNDS]]\n", argv[0]);
		return 2;
	}
	prepare();
	printf("TAP version 13\n1..1\n");
	for (uint64_t i = 0; i < rounds; i++, seed++)
		run_round();
	if (rounds >= full_set)
		check_reach();
	printf("ok 1 %" PRIu64 " rounds kept the promises\n", rounds);
	return 0;
}
