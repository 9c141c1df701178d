/* SPDX-License-Identifier: MIT */
#ifndef SNOWFLAKE_VDSO_H
#define SNOWFLAKE_VDSO_H

#include <time.h>

typedef int snowflake_clock_fn(clockid_t clock, struct timespec *now);

/* The kernel's own clock_gettime() if it can be found, else libc's. */
snowflake_clock_fn *snowflake_find_clock(void);

#endif /* SNOWFLAKE_VDSO_H */
