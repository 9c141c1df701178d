// SPDX-License-Identifier: MIT
#include <err.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "bench.h"

static bool missed;

/* Its sequence is wide enough that it never has to wait here. */
static inline __attribute__((always_inline)) void mutex_id(void *id, clockid_t clock)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static uint64_t last_ms, sequence;
	struct timespec now;
	uint64_t ms;

	pthread_mutex_lock(&lock);
	clock_gettime(clock, &now);
	ms = now.tv_sec * 1000ULL + now.tv_nsec / NS_PER_MS;
	if (ms > last_ms) {
		last_ms = ms;
		sequence = 0;
	}
	*(uint64_t *)id = (last_ms - 1288834974657) << 22 | sequence++;
	pthread_mutex_unlock(&lock);
}

void bench_mutex_id(void *id)
{
	mutex_id(id, CLOCK_REALTIME);
}

void bench_coarse_mutex_id(void *id)
{
	mutex_id(id, CLOCK_REALTIME_COARSE);
}

void bench_read(void *fd)
{
	uint64_t id;

	if (read(*(int *)fd, &id, sizeof(id)) != sizeof(id))
		err(1, "read");
}

static int by_size(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

double bench_median(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), by_size);
	return values[count / 2];
}

void bench_heading(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	putchar('\n');
	vprintf(format, args);
	putchar('\n');
	va_end(args);
}

static void figure(const char *what, double value, const char *unit, int unit_width)
{
	printf("  %-52s %10.2f %-*s", what, value, unit_width, unit);
}

void bench_row(const char *what, double value, const char *unit)
{
	figure(what, value, unit, 0);
	putchar('\n');
}

static void verdict(const char *bound, double target, bool met)
{
	printf(" %s %g: %s\n", bound, target, met ? "ok" : "MISSED");
	missed |= !met;
}

void bench_at_most(const char *what, double value, const char *unit, double target)
{
	figure(what, value, unit, 13);
	verdict("at most", target, value <= target);
}

void bench_at_least(const char *what, double value, const char *unit, double target)
{
	figure(what, value, unit, 13);
	verdict("at least", target, value >= target);
}

int bench_status(void)
{
	return missed;
}
