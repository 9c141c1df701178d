/* SPDX-License-Identifier: MIT */
/* Reading a clock. */
#ifndef SNOWFLAKE_CLOCK_H
#define SNOWFLAKE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define NS_PER_MS  1000000LL
#define NS_PER_SEC 1000000000LL

static inline int64_t clock_read_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_SEC + now.tv_nsec;
}

/* For deadlines and rates. No step of the wall clock moves it, and it stops during a suspend. */
static inline int64_t monotonic_ns(void)
{
	return clock_read_ns(CLOCK_MONOTONIC);
}

static inline int64_t monotonic_ms(void)
{
	return monotonic_ns() / NS_PER_MS;
}

/* Time since boot, suspend included. */
static inline int64_t boottime_ms(void)
{
	return clock_read_ns(CLOCK_BOOTTIME) / NS_PER_MS;
}

#endif /* SNOWFLAKE_CLOCK_H */
