// SPDX-License-Identifier: GPL-2.0
/*
 * What the per-CPU ranges save, with the module's own percpu.c, generator.c and
 * core in this process: counted on simulated CPUs, and timed on two real ones.
 */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "../bench.h"
#include "core/grant.h"
#include "kernel.h"
#include "percpu.h"

#define START_MS   1800000000000
#define COUNTED_MS 500
#define ROUNDS	   300
#define ROUND_IDS  5000

__thread int native_cpu;
__thread u64 native_locks;
s64 native_now_ns;
char native_percpu[NATIVE_CPUS][4 * CACHE_LINE] ____cacheline_aligned_in_smp;

static struct {
	struct sf_consumer consumer ____cacheline_aligned_in_smp;
} files[NATIVE_CPUS];

static void load(u32 seq_bits)
{
	struct snowflake_set set = { .not_after_ms = SNOWFLAKE_NO_END };

	sf_gen.core = (struct sf_core){ .layout = { 0, 41, 0, 0, seq_bits } };
	sf_gen.sharing = (struct sf_sharing){};
	sf_core_set(&sf_gen.core, &set, NULL, NULL);
	memset(native_percpu, 0, sizeof(native_percpu));
	for (int cpu = 0; cpu < NATIVE_CPUS; cpu++)
		sf_consumer_init(&files[cpu].consumer);
}

/* As sf_device_read() does it, or as it would with no percpu.c. */
static s64 read_one(struct sf_consumer *file, bool ranges)
{
	s64 id = ranges ? sf_percpu_take_one(file) : sf_generator_cut_one(file);
	struct sf_ask ask = { .want = 1 };
	struct sf_run run;

	if (id >= 0)
		return id;
	if (ranges ? sf_percpu_take(file, &ask, &run) : sf_generator_cut(file, &ask, &run, NULL))
		errx(1, "a read below the ceiling got no id");
	return run.first;
}

/* Of the generator's cache lines. The lock's is written even if it ends as it began. */
static int lines_written(const struct sf_generator *before)
{
	int lines = 0;

	for (size_t at = 0; at < sizeof(sf_gen); at += CACHE_LINE)
		lines += at == offsetof(struct sf_generator, lock) ||
			 memcmp((const char *)before + at, (char *)&sf_gen + at, CACHE_LINE) != 0;
	return lines;
}

struct counts {
	double locks, lines; /* for each id */
	double wasted; /* the percentage of the ids that were cut */
};

/* Each read is on a random CPU, so each has @per_ms on average, and never the same twice. */
static struct counts count(int cpus, int per_ms, bool ranges, bool one_file)
{
	double ids = (double)COUNTED_MS * cpus * per_ms, lines = 0, cut = 0;

	load(12);
	native_locks = 0;
	for (int ms = 0; ms < COUNTED_MS; ms++) {
		native_now_ns = (START_MS + ms) * NS_PER_MS;
		for (int i = 0; i < cpus * per_ms; i++) {
			struct sf_generator before = sf_gen;
			u64 locks = native_locks;

			native_cpu = (int)(random() % cpus);
			read_one(&files[one_file ? 0 : native_cpu].consumer, ranges);
			/* The file's own line is shared only if the file is. */
			lines += one_file + (native_locks != locks ? lines_written(&before) : 0);
		}
		cut += sf_core_size(&sf_gen.core) - sf_core_left(&sf_gen.core);
	}
	return (struct counts){ (double)native_locks / ids, lines / ids, 100 * (1 - ids / cut) };
}

static void counted(int cpus, int per_ms, bool one_file, double most_locks, double most_wasted)
{
	struct counts off = count(cpus, per_ms, false, one_file);
	struct counts on = count(cpus, per_ms, true, one_file);

	bench_heading("%d CPUs, %d single ids a millisecond on each, from %s", cpus, per_ms,
		      one_file ? "one open file" : "a file of its own");
	bench_row("ranges off: locks", off.locks, "for each id");
	bench_row("ranges off: shared cache lines written", off.lines, "for each id");
	if (one_file)
		bench_row("locks", on.locks, "for each id");
	else
		bench_at_most("locks", on.locks, "for each id", most_locks);
	bench_row("shared cache lines written", on.lines, "for each id");
	bench_at_most("ids wasted", on.wasted, "%", most_wasted);
}

static struct {
	int cores;
	atomic_int arrived;
	double ns[2][2][ROUNDS]; /* by core and ranges; 0 if the thread lost its core */
} race;

static void pin(int index)
{
	cpu_set_t allowed, one;

	CPU_ZERO(&one);
	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed) && !index--)
			CPU_SET(cpu, &one);
	if (sched_setaffinity(0, sizeof(one), &one))
		errx(1, "the timed rows need two cores");
}

static void *run_core(void *core)
{
	native_cpu = (int)(intptr_t)core;
	pin(native_cpu);
	for (int turn = 0; turn < 2 * ROUNDS; turn++) {
		s64 wall, cpu;

		for (race.arrived++; race.arrived < (turn + 1) * race.cores;)
			;
		cpu = native_clock_ns(CLOCK_THREAD_CPUTIME_ID);
		wall = native_clock_ns(CLOCK_MONOTONIC);
		for (int i = 0; i < ROUND_IDS; i++)
			read_one(&files[native_cpu].consumer, turn % 2);
		wall = native_clock_ns(CLOCK_MONOTONIC) - wall;
		cpu = native_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu;
		race.ns[native_cpu][turn % 2][turn / 2] = wall > cpu ? 0 : (double)wall / ROUND_IDS;
	}
	return NULL;
}

/* Of the rounds in which every thread kept its core. */
static double median_ns(bool ranges)
{
	double kept[ROUNDS];
	size_t total = 0;

	for (int round = 0; round < ROUNDS; round++) {
		double first = race.ns[0][ranges][round];
		double last = race.ns[race.cores - 1][ranges][round];

		if (first && last)
			kept[total++] = (first + last) / 2;
	}
	if (!total)
		errx(1, "this machine is too busy for the timed rows");
	return bench_median(kept, total);
}

static void timed(int cores, double target)
{
	pthread_t threads[2];

	load(20);
	native_now_ns = 0;
	race.cores = cores;
	race.arrived = 0;
	for (intptr_t core = 0; core < cores; core++)
		if (pthread_create(&threads[core], NULL, run_core, (void *)core))
			errx(1, "cannot start a thread");
	for (int core = 0; core < cores; core++)
		pthread_join(threads[core], NULL);

	bench_heading("%d of this machine's cores in a tight loop, less the system call", cores);
	bench_row("ranges off", median_ns(false), "ns");
	bench_row("ranges on", median_ns(true), "ns");
	bench_at_most("against ranges off", median_ns(true) / median_ns(false), "x", target);
}

int main(void)
{
	for (int cpus = 2; cpus <= NATIVE_CPUS; cpus *= 2)
		counted(cpus, 200, false, 0.06, 5);
	counted(NATIVE_CPUS, 30, false, 0.25, 6);
	counted(NATIVE_CPUS, 200, true, 1, 2);
	timed(1, 1.4);
	timed(2, 0.6);
	return bench_status();
}
