// SPDX-License-Identifier: MIT
/* library LINKAGE [shm]: what SNOWFLAKE_CACHED, ULIDs and UUIDs cost, linked that way. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <uuid/uuid.h>

#include "bench.h"
#include "handles.h"

#define DEFAULT	    "dc=1 worker=4"
#define WIDE	    "dc_bits=0 worker_bits=5 seq_bits=17 worker=4"
#define SHM	    "shm:/dev/shm/library"
#define TARGET	    0.48
#define MAX_THREADS 4
#define THREAD_IDS  1000000
#define AGED_RUNS   10

static const char *linkage;
static struct snowflake *sf;

static void next_id(void *id)
{
	bench_check(snowflake_next(sf, id));
}

static void reopen(const char *params, unsigned int flags)
{
	snowflake_close(sf);
	guest_load(params);
	bench_check(snowflake_open(&sf, flags));
}

static void heading(const char *title)
{
	bench_heading("%s (%s library)", title, linkage);
}

static void compare(double mutex, double coarse, double cached, double target)
{
	bench_row("in-process mutex generator", mutex, "instructions");
	bench_row("the same on the coarse clock", coarse, "instructions");
	bench_row("SNOWFLAKE_CACHED", cached, "instructions");
	bench_at_most("against the mutex generator", cached / mutex, "x", target);
	bench_row("against the one on the coarse clock", cached / coarse, "x");
}

static void *take_many(void *arg)
{
	void (*take)(void *id) = arg;
	uint64_t id;

	for (int i = 0; i < THREAD_IDS; i++)
		take(&id);
	return NULL;
}

/* CPU time, since the default layout makes these threads sleep. It includes the loop. */
static double in_threads(void (*take)(void *id), int count)
{
	int64_t start = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	pthread_t threads[MAX_THREADS];

	for (int i = 0; i < count; i++)
		bench_check(-pthread_create(&threads[i], NULL, take_many, take));
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return (double)(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start) / count / THREAD_IDS;
}

static void tight_loops(void)
{
	double mutex, coarse;
	uint64_t id;

	reopen(WIDE, SNOWFLAKE_CACHED);
	heading("One id in a tight loop, with seq_bits=17 so that none waits");
	compare(bench_tight(bench_mutex_id, &id), bench_tight(bench_coarse_mutex_id, &id),
		bench_tight(next_id, &id), TARGET);

	mutex = in_threads(bench_mutex_id, 1);
	coarse = in_threads(bench_coarse_mutex_id, 1);
	reopen(DEFAULT, SNOWFLAKE_CACHED);
	heading("A tight loop in the default layout, the loop and its sleeps included");
	compare(mutex, coarse, in_threads(next_id, 1), TARGET);
	heading("The same, in 4 threads on one CPU");
	compare(mutex, coarse, in_threads(next_id, MAX_THREADS), 0.52);
}

static void from_shm(void)
{
	int zero = guest_open("/dev/zero", O_RDONLY);
	uint64_t id;

	bench_grant(SHM);
	sf = bench_open(SHM, SNOWFLAKE_CACHED);
	heading("A tight loop on shm:, the loop and its sleeps included");
	compare(in_threads(bench_mutex_id, 1), in_threads(bench_coarse_mutex_id, 1),
		in_threads(next_id, 1), TARGET);

	/* Counts flatter the system call, which shm: does without. shm.c has the host's time. */
	snowflake_close(sf);
	sf = bench_open(SHM, 0);
	heading("One id from shm:, not cached, against an 8-byte read of /dev/zero");
	bench_at_most("in a tight loop", bench_tight(next_id, &id) / bench_tight(bench_read, &zero),
		      "x", 2.2);
	/* It looks at the file's path in each millisecond. */
	bench_at_most("once a millisecond",
		      bench_paced(next_id, &id, 1) / bench_paced(bench_read, &zero, 1), "x", 9);
}

static double wasted_percent(int per_ms)
{
	struct snowflake_stats stats;
	double taken = 0;
	uint64_t id;

	reopen(DEFAULT, SNOWFLAKE_CACHED);
	for (int round = 0; round < 1000; round++, taken += per_ms) {
		for (int i = 0; i < per_ms; i++)
			next_id(&id);
		sleep_ns(NS_PER_MS);
	}
	bench_check(snowflake_get_stats(sf, &stats, sizeof(stats)));
	return 100 * (1 - taken / stats.ids_issued);
}

static void paced(int per_ms)
{
	double mutex, cached;
	char title[40];
	uint64_t id;

	snprintf(title, sizeof(title), "%d id%s a millisecond", per_ms, per_ms > 1 ? "s" : "");
	heading(title);
	mutex = bench_paced(bench_mutex_id, &id, per_ms);
	bench_row("in-process mutex generator", mutex, "instructions");
	reopen(DEFAULT, 0);
	bench_row("snowflake_next(), not cached", bench_paced(next_id, &id, per_ms),
		  "instructions");
	reopen(DEFAULT, SNOWFLAKE_CACHED);
	cached = bench_paced(next_id, &id, per_ms);
	bench_row("SNOWFLAKE_CACHED", cached, "instructions");
	bench_row("against the mutex generator", cached / mutex, "x");
	bench_at_most("of the ids read, never served", wasted_percent(per_ms), "%", 15);
}

static void with_max_age(void)
{
	double mutex, cached = 0;
	uint64_t id;

	heading("1 id a millisecond, with a max age of 100 ms");
	mutex = bench_paced(bench_mutex_id, &id, 1);
	reopen(DEFAULT, SNOWFLAKE_CACHED);
	bench_check(snowflake_set_max_age(sf, 100));
	/* From the first id on, so that the growth of the batch counts too. */
	for (int i = 0; i < AGED_RUNS; i++)
		cached += bench_paced(next_id, &id, 1) / AGED_RUNS;
	bench_row("in-process mutex generator", mutex, "instructions");
	bench_row("SNOWFLAKE_CACHED", cached, "instructions");
	bench_at_most("against the mutex generator", cached / mutex, "x", 0.65);
}

static void ulid(void *id)
{
	bench_check(snowflake_ulid(id));
}

static void uuid7(void *id)
{
	bench_check(snowflake_uuid7(id));
}

static void uuid4(void *id)
{
	bench_check(snowflake_uuid4(id));
}

static void libuuid_random(void *id)
{
	uuid_generate_random(id);
}

static void libuuid_time(void *id)
{
	uuid_generate_time(id);
}

static void uids(void)
{
	static const struct {
		const char *name;
		void (*make)(void *id);
		double target;
	} ours[] = { { "ULID", ulid, 0.05 }, { "UUIDv7", uuid7, 0.13 }, { "UUIDv4", uuid4, 0.22 } };
	double by_time, by_chance;
	uuid_t id;

	/* libuuid is too slow for bench_tight() under emulation. */
	heading("128-bit ids, 10 a millisecond");
	by_time = bench_paced(libuuid_time, id, 10);
	by_chance = bench_paced(libuuid_random, id, 10);
	bench_row("libuuid, version 1, without uuidd", by_time, "instructions");
	bench_row("libuuid, version 4", by_chance, "instructions");
	for (size_t i = 0; i < sizeof(ours) / sizeof(*ours); i++) {
		double cost = bench_paced(ours[i].make, id, 10);

		bench_row(ours[i].name, cost, "instructions");
		bench_at_most("against the cheaper of libuuid's",
			      cost / (by_time < by_chance ? by_time : by_chance), "x",
			      ours[i].target);
	}
	heading("128-bit ids in a tight loop");
	for (size_t i = 0; i < sizeof(ours) / sizeof(*ours); i++)
		bench_row(ours[i].name, bench_tight(ours[i].make, id), "instructions");
}

int main(int argc, char **argv)
{
	linkage = argc > 1 ? argv[1] : "static";
	if (argc > 2) {
		from_shm();
		return bench_status();
	}
	tight_loops();
	for (int per_ms = 1; per_ms <= 100; per_ms *= 10)
		paced(per_ms);
	with_max_age();
	uids();
	snowflake_close(sf);
	return bench_status();
}
