/* SPDX-License-Identifier: MIT */
#ifndef SELFTESTS_SOAK_H
#define SELFTESTS_SOAK_H

#include <stdint.h>

/* What a reader tells the ledger: it got @count consecutive ids. */
struct run {
	uint64_t first, count;
};

#endif /* SELFTESTS_SOAK_H */
