// SPDX-License-Identifier: MIT
/*
 * For LD_PRELOAD. The wall clock is off by the nanoseconds in the file SOAK_CLOCK,
 * which the test changes while the program runs. faketime would parse its file at
 * every reading, which costs more than a thousand ids.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>

static typeof(clock_gettime) *real_gettime;
static _Atomic int64_t *offset_ns;

__attribute__((constructor)) static void set_up(void)
{
	const char *path = getenv("SOAK_CLOCK");

	offset_ns = mmap(NULL, 8, PROT_READ, MAP_SHARED, open(path ?: "", O_RDONLY), 0);
	real_gettime = dlsym(RTLD_NEXT, "clock_gettime");
	if (offset_ns == MAP_FAILED)
		abort();
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
	int64_t ns;
	int err;

	/* Another library's constructor may come first. */
	if (!real_gettime)
		set_up();
	err = real_gettime(clock, now);
	if (err || (clock != CLOCK_REALTIME && clock != CLOCK_REALTIME_COARSE))
		return err;
	ns = now->tv_sec * 1000000000LL + now->tv_nsec + *offset_ns;
	*now = (struct timespec){ ns / 1000000000, ns % 1000000000 };
	return 0;
}

int gettimeofday(struct timeval *now, void *zone __attribute__((unused)))
{
	struct timespec exact;

	clock_gettime(CLOCK_REALTIME, &exact);
	TIMESPEC_TO_TIMEVAL(now, &exact);
	return 0;
}
