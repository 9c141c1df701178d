/* SPDX-License-Identifier: MIT */
#ifndef SNOWFLAKE_SHM_PLACEMENT_H
#define SNOWFLAKE_SHM_PLACEMENT_H

#include "ledger.h"

struct columns {
	u32 first, count;
};

static inline u32 loan_holder(const struct loan_request *request)
{
	return request->account << 1 | (request->length_ms > LOAN_SHORT_MS ? LEDGER_LONG : 0);
}

/* Chooses at least one column for a @loan that is framed, and takes none. -EDQUOT, -ENOSPC. */
int snowflake_place_loan(const struct shm_ledger *ledger, const struct loan_request *request,
			 const struct loan *loan, struct columns *place);

#endif /* SNOWFLAKE_SHM_PLACEMENT_H */
