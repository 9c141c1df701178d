/* SPDX-License-Identifier: MIT */
#ifndef SNOWFLAKE_SHM_CLOCK_H
#define SNOWFLAKE_SHM_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline int64_t clock_read_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

#endif /* SNOWFLAKE_SHM_CLOCK_H */
