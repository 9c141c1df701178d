// SPDX-License-Identifier: MIT
/* What an id from shm:PATH costs on this machine, in CPU time, in the default layout. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "bench.h"
#include "handles.h"

#define ROUNDS 300
#define BURSTS 6
/* Half of what a millisecond holds, so that no call has to sleep. */
#define BURST_IDS 2048
#define LOOP_IDS  200000

static struct snowflake *plain, *cached;
static int zero, locked;

static void nothing(void *id __attribute__((unused)))
{
}

static void plain_id(void *id)
{
	bench_check(snowflake_next(plain, id));
}

static void cached_id(void *id)
{
	bench_check(snowflake_next(cached, id));
}

static void read_zero(void *id __attribute__((unused)))
{
	bench_read(&zero);
}

static void lock_record(void *id __attribute__((unused)))
{
	static const struct flock lock = { .l_type = F_WRLCK }, unlock = { .l_type = F_UNLCK };

	if (fcntl(locked, F_SETLKW, &lock) || fcntl(locked, F_SETLK, &unlock))
		err(1, "a record lock");
}

static double cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

/* Inline, so that each loop calls its function directly, as a program would. */
static inline __attribute__((always_inline)) double time_each(void (*call)(void *), int count)
{
	double start = cpu_ns();
	uint64_t id;

	for (int i = 0; i < count; i++)
		call(&id);
	return (cpu_ns() - start) / count;
}

/* Keeps the best figure, since other load only ever adds to one. The first burst warms up. */
static inline __attribute__((always_inline)) void time_bursts(void (*call)(void *), double *best)
{
	for (int burst = 0; burst < BURSTS; burst++) {
		double ns;

		for (int64_t ms = snowflake_now_ms(); snowflake_now_ms() == ms;)
			;
		ns = time_each(call, BURST_IDS);
		if (burst && (!*best || ns < *best))
			*best = ns;
	}
}

int main(void)
{
	double mutex = 0, coarse = 0, batched = 0, zeros = 0, direct = 0, lock = 0, empty = 0;
	double at_ceiling;
	char name[] = "shm:/tmp/snowflake-bench-XXXXXX", *path = name + 4;

	locked = fileno(tmpfile());
	zero = open("/dev/zero", O_RDONLY);
	if (mkstemp(path) < 0)
		err(1, "%s", path);
	bench_grant(name);
	plain = bench_open(name, 0);
	cached = bench_open(name, SNOWFLAKE_CACHED);
	for (int round = 0; round < ROUNDS; round++) {
		time_bursts(bench_mutex_id, &mutex);
		time_bursts(bench_coarse_mutex_id, &coarse);
		time_bursts(cached_id, &batched);
		if (round % 30)
			continue;
		time_bursts(nothing, &empty);
		time_bursts(read_zero, &zeros);
		time_bursts(plain_id, &direct);
		time_bursts(lock_record, &lock);
	}
	at_ceiling = time_each(cached_id, LOOP_IDS);
	unlink(path);
	/* Reading the CPU clock is a system call, which is not small beside a burst of these. */
	mutex -= empty;
	coarse -= empty;
	batched -= empty;

	bench_heading("One id from shm: on the host, 2,048 in each millisecond");
	bench_row("in-process mutex generator", mutex, "ns of CPU");
	bench_row("the same on the coarse clock", coarse, "ns of CPU");
	bench_row("SNOWFLAKE_CACHED", batched, "ns of CPU");
	bench_at_most("against the mutex generator", batched / mutex, "x", 0.4);
	bench_row("against the one on the coarse clock", batched / coarse, "x");
	bench_row("SNOWFLAKE_CACHED at the ceiling, sleeps included", at_ceiling, "ns of CPU");
	bench_row("an 8-byte read of /dev/zero", zeros, "ns of CPU");
	bench_row("against the mutex generator", zeros / mutex, "x");
	bench_row("snowflake_next(), not cached", direct, "ns of CPU");
	bench_at_most("against /dev/zero", direct / zeros, "x", 1.12);
	bench_row("a record lock and its release, for comparison", lock, "ns of CPU");
	return bench_status();
}
