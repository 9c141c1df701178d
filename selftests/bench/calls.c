// SPDX-License-Identifier: MIT
/* The cost of one call, in a guest. */
#include "bench.h"

#define TIGHT_CALLS  200000
#define PACED_ROUNDS 500

static void nothing(void *arg)
{
	__asm__ volatile("" : : "r"(arg));
}

static int64_t __attribute__((noipa)) time_calls(void (*call)(void *), void *arg, int count)
{
	int64_t start = clock_ns(CLOCK_MONOTONIC);

	for (int i = 0; i < count; i++)
		call(arg);
	return clock_ns(CLOCK_MONOTONIC) - start;
}

double bench_tight(void (*call)(void *), void *arg)
{
	time_calls(call, arg, TIGHT_CALLS / 100);
	return (double)(time_calls(call, arg, TIGHT_CALLS) -
			time_calls(nothing, arg, TIGHT_CALLS)) /
	       TIGHT_CALLS;
}

double bench_paced(void (*call)(void *), void *arg, int per_ms)
{
	int64_t total = 0;

	call(arg);
	for (int round = 0; round < PACED_ROUNDS; round++) {
		/* Half-way through a millisecond, away from the timer tick. */
		sleep_ns(NS_PER_MS - (clock_ns(CLOCK_MONOTONIC) + NS_PER_MS / 2) % NS_PER_MS);
		total += time_calls(call, arg, per_ms) - time_calls(nothing, arg, per_ms);
	}
	return (double)total / PACED_ROUNDS / per_ms;
}
