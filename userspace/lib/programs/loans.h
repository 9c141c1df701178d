/* SPDX-License-Identifier: MIT */
/*
 * Lending, for snowflake-httpd. This header is not installed.
 *
 * A loan is a run of one slot's sequence numbers, for a window of time. Its
 * borrower makes the ids. Only a shm: file that was made with lend=1 lends: the
 * upper half of its sequence, while its own readers keep the lower.
 */
#ifndef SNOWFLAKE_LOANS_H
#define SNOWFLAKE_LOANS_H

#include <stdbool.h>
#include <stdint.h>

#include "core/layout.h"

#define LOAN_MAX_WIDTH	   4096
#define LOAN_MAX_LENGTH_MS 60000
#define LOAN_MAX_SKEW_MS   2000
/* A loan that was asked for no longer than this is short. */
#define LOAN_SHORT_MS 1000

struct snowflake;

struct loan_request {
	int64_t now_ms; /* the borrower's clock */
	int64_t start_ms; /* for a renewal, the end of the loan in hand; else 0 */
	uint32_t length_ms; /* counted from now, not from @start_ms */
	uint32_t width;

	/* Borrowers with the same account share its limits. */
	uint32_t account;
	uint32_t account_width; /* the most that it may hold at once, or 0 for no limit */
	bool has_rivals; /* it must leave room for other accounts */
};

struct loan {
	struct sf_layout layout;
	uint32_t dc, worker;
	uint32_t first_seq, width;
	int64_t not_before_ms, not_after_ms; /* as in a grant, the end is not included */
	int64_t now_ms; /* the lender's clock */
};

/* Widths are in sequence numbers. */
struct loan_usage {
	uint32_t lendable, lent_long, lent_short;
	uint64_t loans; /* made since the file was set up */
};

/*
 * The loan may be narrower than was asked, and ends with the grant. The errors
 * are those of a read, and:
 *
 *	-EOPNOTSUPP	the source does not lend
 *	-EINVAL		the width, length or start is past the limits
 *	-EL2NSYNC	the two clocks are too far apart; @loan->now_ms is set
 *	-EKEYEXPIRED	also if the grant ends before the loan would start
 *	-EDQUOT		the account holds all that it may
 *	-ENOSPC		nothing is free
 */
int snowflake_lend(struct snowflake *sf, const struct loan_request *request, struct loan *loan);

/* -EOPNOTSUPP if the source does not lend. */
int snowflake_loan_usage(struct snowflake *sf, struct loan_usage *usage);

#endif /* SNOWFLAKE_LOANS_H */
