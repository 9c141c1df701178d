// SPDX-License-Identifier: MIT
/* What a read of /dev/snowflake costs, and how readers share the sequence. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <snowflake.h>

#include "bench.h"

#define DEVICE	     "/dev/snowflake"
#define BULK_IDS     4096
#define BULK_READERS 8
#define RUN_NS	     NS_PER_S
#define LIGHT_READS  500
#define CROWD	     200
#define STEP_MS	     2000

struct bulk {
	pthread_t thread;
	size_t per_read; /* BULK_IDS if 0 */
	int64_t pause_ns; /* between reads */
	atomic_ullong ids;
	int64_t longest_ns; /* of one read */
	int failed;
	int out_of_order;
};

static atomic_bool stop;

static void single_reads(void)
{
	int zero = guest_open("/dev/zero", O_RDONLY);
	int urandom = guest_open("/dev/urandom", O_RDONLY);
	int device = guest_open(DEVICE, O_RDONLY);
	double base, cost;
	uint64_t id;

	bench_heading("One id, in a tight loop");
	bench_row("in-process mutex generator", bench_tight(bench_mutex_id, &id), "instructions");
	bench_row("/dev/urandom", bench_tight(bench_read, &urandom), "instructions");
	base = bench_tight(bench_read, &zero);
	cost = bench_tight(bench_read, &device);
	bench_row("/dev/zero", base, "instructions");
	bench_row(DEVICE, cost, "instructions");
	bench_at_most("against /dev/zero", cost / base, "x", 1.12);

	bench_heading("One id, once a millisecond");
	base = bench_paced(bench_read, &zero, 1);
	cost = bench_paced(bench_read, &device, 1);
	bench_row("/dev/zero", base, "instructions");
	bench_row(DEVICE, cost, "instructions");
	bench_at_most("against /dev/zero", cost / base, "x", 1.24);

	close(zero);
	close(urandom);
	close(device);
}

static void *read_bulk(void *arg)
{
	int fd = guest_open(DEVICE, O_RDONLY);
	struct bulk *bulk = arg;
	size_t count = bulk->per_read ?: BULK_IDS;
	uint64_t ids[BULK_IDS], last = 0;

	while (!stop) {
		int64_t start = clock_ns(CLOCK_MONOTONIC), took;
		ssize_t got = read(fd, ids, count * sizeof(*ids));

		took = clock_ns(CLOCK_MONOTONIC) - start;
		if (took > bulk->longest_ns)
			bulk->longest_ns = took;
		if (got == (ssize_t)(count * sizeof(*ids))) {
			bulk->ids += count;
			bulk->out_of_order += ids[0] <= last || ids[count - 1] < ids[0] + count - 1;
			last = ids[count - 1];
		} else if (got >= 0 || errno == ETIME) {
			bulk->failed++;
		} else {
			guest_die("read");
		}
		if (bulk->pause_ns)
			sleep_ns(bulk->pause_ns);
	}
	close(fd);
	return NULL;
}

static void start_bulk(struct bulk *bulk, int count)
{
	stop = false;
	for (int i = 0; i < count; i++)
		if (pthread_create(&bulk[i].thread, NULL, read_bulk, &bulk[i]))
			guest_die("pthread_create");
	sleep_ns(20 * NS_PER_MS);
}

static void stop_bulk(struct bulk *bulk, int count)
{
	stop = true;
	for (int i = 0; i < count; i++)
		pthread_join(bulk[i].thread, NULL);
}

struct rates {
	double per_ms; /* all readers together */
	double cpu_share;
	double least_to_most;
	double longest_ms;
};

static double longest_ms(const struct bulk *bulk, int count)
{
	int64_t longest = 0;

	for (int i = 0; i < count; i++)
		if (bulk[i].longest_ns > longest)
			longest = bulk[i].longest_ns;
	return (double)longest / NS_PER_MS;
}

static struct rates run_bulk(int count, size_t per_read)
{
	struct bulk bulk[CROWD] = {};
	double sum = 0, least = 1e18, most = 0;
	int64_t wall, cpu;

	for (int i = 0; i < count; i++)
		bulk[i].per_read = per_read;
	start_bulk(bulk, count);
	for (int i = 0; i < count; i++)
		bulk[i].ids = 0;
	wall = clock_ns(CLOCK_MONOTONIC);
	cpu = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	sleep_ns(RUN_NS);
	cpu = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu;
	wall = clock_ns(CLOCK_MONOTONIC) - wall;
	for (int i = 0; i < count; i++) {
		double ids = bulk[i].ids;

		sum += ids;
		least = ids < least ? ids : least;
		most = ids > most ? ids : most;
	}
	stop_bulk(bulk, count);
	return (struct rates){ sum * NS_PER_MS / wall, (double)cpu / wall, least / most,
			       longest_ms(bulk, count) };
}

static void bulk_reads(void)
{
	struct rates rates = run_bulk(1, BULK_IDS);

	bench_heading("A lone reader, 4,096 ids a read");
	bench_at_most("for one id, sleeping included", rates.cpu_share * NS_PER_MS / rates.per_ms,
		      "instructions", 4.5);
	bench_at_least("of 4,096,000 ids/s", 100 * rates.per_ms / 4096, "%", 99);
	bench_at_most("of a CPU", 100 * rates.cpu_share, "%", 2);

	rates = run_bulk(BULK_READERS, BULK_IDS);
	bench_heading("8 such readers");
	bench_at_least("of 4,096,000 ids/s, together", 100 * rates.per_ms / 4096, "%", 95);
	bench_at_least("the smallest share against the largest", rates.least_to_most, "x", 0.9);
}

static void crowds(void)
{
	struct rates rates = run_bulk(CROWD, 100);

	bench_heading("200 readers, 100 ids a read");
	bench_at_least("of 4,096,000 ids/s, together", 100 * rates.per_ms / 4096, "%", 90);
	bench_at_most("the longest read", rates.longest_ms, "ms", 40);
	bench_at_most("of a CPU", 100 * rates.cpu_share, "%", 90);

	rates = run_bulk(64, BULK_IDS);
	bench_heading("64 readers, 4,096 ids a read");
	bench_at_least("of 4,096,000 ids/s, together", 100 * rates.per_ms / 4096, "%", 90);
	bench_at_most("the longest read", rates.longest_ms, "ms", 90);
}

static long sleeps_so_far(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

static void light_beside_bulk(void)
{
	int fd = guest_open(DEVICE, O_RDONLY), slept = 0;
	struct bulk bulk = {};

	start_bulk(&bulk, 1);
	/* The sleep overshoots a little, so the reads fall in every part of a millisecond. */
	for (int i = 0; i < LIGHT_READS; i++) {
		long before = sleeps_so_far();

		bench_read(&fd);
		slept += sleeps_so_far() != before;
		sleep_ns(NS_PER_MS);
	}
	stop_bulk(&bulk, 1);
	close(fd);
	bench_heading("One id a millisecond, beside a bulk reader");
	bench_at_most("reads that slept, of 500", slept, "reads", 2);
}

/* Long enough for the first sequence to pass through every value. */
static void wide_spread(void)
{
	struct bulk bulk[] = { { .per_read = 16, .pause_ns = NS_PER_MS / 2 },
			       { .per_read = 1, .pause_ns = NS_PER_MS / 2 } };

	guest_load("dc=1 worker=4 seq_spread=4096");
	start_bulk(bulk, 2);
	sleep_ns(5 * NS_PER_S);
	stop_bulk(bulk, 2);
	bench_heading("seq_spread=4096, with reads of 16 ids and of 1 at 1%% of the ceiling");
	bench_at_most("the longest read", longest_ms(bulk, 2), "ms", 2);
}

static void ask(int fd, unsigned long request, void *answer)
{
	if (ioctl(fd, request, answer))
		guest_die("ioctl");
}

static void step_back(void)
{
	/* A read of more than a millisecond's ids would wait twice. */
	struct bulk bulk[] = { { .per_read = 1000 }, { .per_read = 1, .pause_ns = NS_PER_MS } };
	struct snowflake_stats stats;
	struct snowflake_info info;
	struct timespec time;
	double ahead_ms;
	int64_t start;
	int fd;

	guest_load("dc=1 worker=4 max_ahead_ms=5000");
	fd = guest_open(DEVICE, O_RDONLY);
	start_bulk(bulk, 2);
	start = clock_ns(CLOCK_MONOTONIC);
	clock_gettime(CLOCK_REALTIME, &time);
	time.tv_sec -= STEP_MS / 1000;
	if (clock_settime(CLOCK_REALTIME, &time))
		guest_die("clock_settime");
	do {
		sleep_ns(5 * NS_PER_MS);
		ask(fd, SNOWFLAKE_IOC_INFO, &info);
	} while (info.last_ms > info.now_ms);
	ahead_ms = (double)(clock_ns(CLOCK_MONOTONIC) - start) / NS_PER_MS;
	stop_bulk(bulk, 2);
	ask(fd, SNOWFLAKE_IOC_STATS, &stats);
	close(fd);

	bench_heading("max_ahead_ms=5000, and a step back of 2 s under a bulk and a light reader");
	bench_at_most("reads that failed", bulk[0].failed + bulk[1].failed, "reads", 0);
	bench_at_most("reads out of order", bulk[0].out_of_order + bulk[1].out_of_order, "reads",
		      0);
	bench_at_most("the longest read", longest_ms(bulk, 2), "ms", 3);
	bench_at_least("of 4,096,000 ids/s, while ahead", 100 * stats.ids_ahead / ahead_ms / 4096,
		       "%", 45);
	bench_at_most("until timestamps are true, against the step", ahead_ms / STEP_MS, "x", 2.1);
}

int main(void)
{
	guest_load("dc=1 worker=4");
	single_reads();
	bulk_reads();
	light_beside_bulk();
	crowds();
	wide_spread();
	step_back();

	guest_load("dc_bits=0 worker_bits=5 seq_bits=17 worker=4");
	bench_heading("A lone reader with dc_bits=0 worker_bits=5 seq_bits=17");
	bench_at_least("of 131,072,000 ids/s", 100 * run_bulk(1, BULK_IDS).per_ms / 131072, "%",
		       99);
	return bench_status();
}
