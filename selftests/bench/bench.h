/* SPDX-License-Identifier: MIT */
/*
 * Most benchmarks run in a guest whose clock counts instructions: a nanosecond
 * there is one instruction, whatever else the host is doing.
 */
#ifndef SELFTESTS_BENCH_H
#define SELFTESTS_BENCH_H

#include <stddef.h>
#include <stdint.h>

#include "guest.h"

/* Instructions for one call in a tight loop, less those of calling an empty function. */
double bench_tight(void (*call)(void *), void *arg);

/* The mean for one call when @per_ms of them are made in each millisecond, with sleeps between. */
double bench_paced(void (*call)(void *), void *arg, int per_ms);

/* The in-process baseline: a mutex and clock_gettime(). It stores an id at @id. */
void bench_mutex_id(void *id);
/* The same on the coarse clock, which SNOWFLAKE_CACHED reads. */
void bench_coarse_mutex_id(void *id);

/* Reads 8 bytes from the descriptor at @fd. */
void bench_read(void *fd);

/* Sorts @values. */
double bench_median(double *values, size_t count);

void bench_heading(const char *format, ...) __attribute__((format(printf, 1, 2)));
void bench_row(const char *what, double value, const char *unit);
void bench_at_most(const char *what, double value, const char *unit, double target);
void bench_at_least(const char *what, double value, const char *unit, double target);

/* The exit status: non-zero if a target was missed. */
int bench_status(void);

#endif /* SELFTESTS_BENCH_H */
