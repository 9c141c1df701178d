/* SPDX-License-Identifier: MIT */
/* For the benchmarks that use libsnowflake. A failure ends the program. */
#ifndef SELFTESTS_BENCH_HANDLES_H
#define SELFTESTS_BENCH_HANDLES_H

#include <err.h>

#include <libsnowflake.h>

static __attribute__((noinline, noreturn, cold, unused)) void bench_fail(int error)
{
	errx(1, "%s", snowflake_strerror(error));
}

static inline void bench_check(int error)
{
	if (error)
		bench_fail(error);
}

static inline struct snowflake *bench_open(const char *source, unsigned int flags)
{
	struct snowflake *sf;

	bench_check(snowflake_open_source(&sf, source, flags, NULL));
	return sf;
}

/* Makes the shm: file @source, with a grant. */
static inline void bench_grant(const char *source)
{
	struct snowflake_set set = { .dc = 2, .worker = 4, .not_after_ms = SNOWFLAKE_NO_END };
	struct snowflake *admin = bench_open(source, SNOWFLAKE_ADMIN);
	struct snowflake_info info;

	bench_check(snowflake_get_info(admin, &info, sizeof(info)));
	set.generation = info.generation;
	bench_check(snowflake_set_grant(admin, &set, sizeof(set)));
	snowflake_close(admin);
}

#endif /* SELFTESTS_BENCH_HANDLES_H */
