// SPDX-License-Identifier: MIT
/* What a file gets of its wish beside bulk readers, from the module and from shm:, in a guest. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/param.h>

#include "bench.h"
#include "handles.h"

#define CEILING	   4096
#define SETTLE_NS  (50 * NS_PER_MS)
#define RUN_NS	   (400 * NS_PER_MS)
#define MAX_MODEST 64
#define MAX_BULK   4
/* A little over a millisecond, so that the reads begin in every part of one. */
#define PERIOD_NS (NS_PER_MS + NS_PER_MS / 300)

struct reader {
	pthread_t thread;
	struct snowflake *sf;
	int reads; /* in each period; 0 for a bulk reader, which never pauses */
	size_t per_read;
	int64_t phase_ns;
	atomic_llong ids;
};

static atomic_bool stop;

/* A period that has passed is lost: the reader does not make up for a wait. */
static void *read_on(void *arg)
{
	struct reader *reader = arg;
	uint64_t ids[CEILING];

	while (!stop) {
		int64_t next_ns;

		for (int i = 0; i < MAX(reader->reads, 1); i++) {
			bench_check(snowflake_fill(reader->sf, ids, reader->per_read));
			reader->ids += (long long)reader->per_read;
		}
		if (!reader->reads)
			continue;
		next_ns = clock_ns(CLOCK_MONOTONIC);
		sleep_ns(PERIOD_NS - (next_ns + reader->phase_ns) % PERIOD_NS);
	}
	return NULL;
}

static void run(const char *source, int modest, int reads, size_t per_read, int bulk)
{
	struct reader readers[MAX_MODEST + MAX_BULK] = {};
	double wish = (double)reads * (double)per_read, least = 1e18, sum = 0, ns;

	stop = false;
	for (int i = 0; i < modest + bulk; i++) {
		readers[i].sf = bench_open(source, 0);
		readers[i].reads = i < modest ? reads : 0;
		readers[i].per_read = i < modest ? per_read : CEILING;
		readers[i].phase_ns = i * PERIOD_NS / modest;
	}
	for (int i = 0; i < modest + bulk; i++)
		bench_check(-pthread_create(&readers[i].thread, NULL, read_on, &readers[i]));
	sleep_ns(SETTLE_NS);
	ns = (double)-clock_ns(CLOCK_MONOTONIC);
	for (int i = 0; i < modest + bulk; i++)
		readers[i].ids = 0;
	sleep_ns(RUN_NS);
	for (int i = 0; i < modest + bulk; i++) {
		double ids = (double)readers[i].ids;

		sum += ids;
		least = i < modest ? MIN(least, ids) : least;
	}
	ns += (double)clock_ns(CLOCK_MONOTONIC);
	stop = true;
	for (int i = 0; i < modest + bulk; i++) {
		pthread_join(readers[i].thread, NULL);
		snowflake_close(readers[i].sf);
	}

	bench_heading("%s: %d x %g ids a millisecond, in reads of %zu, beside %d bulk", source,
		      modest, wish, per_read, bulk);
	bench_at_least(modest > 1 ? "of its wish, for the file that got least" : "of its wish",
		       100 * least / wish * PERIOD_NS / ns, "%", 95);
	bench_at_least("of the ceiling, all together", 100 * sum / CEILING * NS_PER_MS / ns, "%",
		       90);
}

static void run_all(const char *source)
{
	static const int wishes[] = { 4, 30, 100, 400 };

	for (size_t i = 0; i < sizeof(wishes) / sizeof(*wishes); i++) {
		run(source, 1, wishes[i], 1, 1);
		run(source, 1, wishes[i], 1, MAX_BULK);
	}
	/* As single ids, these would take more than the guest's one CPU. */
	run(source, MAX_MODEST, 1, 20, 1);
}

int main(void)
{
	guest_load("dc=1 worker=4");
	run_all("/dev/snowflake");
	bench_grant("shm:/dev/shm/shares");
	run_all("shm:/dev/shm/shares");
	return bench_status();
}
