/* SPDX-License-Identifier: MIT */
#ifndef SELFTESTS_SOAK_H
#define SELFTESTS_SOAK_H

#include <stdint.h>

#define SOURCES 5

/*
 * What a program tells the ledger: it got @count consecutive ids. It writes at
 * most PIPE_BUF bytes at a time, so that runs of several programs do not mix.
 *
 * A borrower, in selftests/clients, takes the arguments SOURCE MOST PAUSE_MS. It
 * asks for one id or for up to MOST, reports them and pauses, for ever. It goes
 * on after a refusal.
 */
struct run {
	uint64_t first;
	uint32_t count;
	uint32_t source; /* 0 for a reader of a file, or a borrower's language */
};

#endif /* SELFTESTS_SOAK_H */
