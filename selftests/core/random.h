/* SPDX-License-Identifier: GPL-2.0 */
/* Seeded choices. The variable SEED picks other cases. */
#ifndef SELFTESTS_CORE_RANDOM_H
#define SELFTESTS_CORE_RANDOM_H

#include <stdlib.h>

#include "core/env.h"

static u64 random_state;

static void __attribute__((constructor)) seed(void)
{
	random_state = getenv("SEED") ? strtoull(getenv("SEED"), NULL, 10) : 1;
}

static inline u64 random_bits(void)
{
	u64 mixed;

	random_state = random_state * 6364136223846793005ULL + 1442695040888963407ULL;
	mixed = (random_state ^ random_state >> 32) * 0xd6e8feb86659fd93ULL;
	return mixed ^ mixed >> 32;
}

static inline bool one_in(u64 count)
{
	return random_bits() % count == 0;
}

/* 0 to @max, with each end a quarter of the time. */
static inline s64 up_to(u64 max)
{
	u64 dice = random_bits() % 4;

	return dice == 0 ? 0 : dice == 1 ? max : random_bits() % (max + 1);
}

#endif /* SELFTESTS_CORE_RANDOM_H */
