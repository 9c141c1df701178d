// SPDX-License-Identifier: MIT
#include <sys/param.h>

#include "common/clock.h"
#include "limit.h"

/* Rounds down, so that a second's worth always fits in a second. */
static int64_t cost_ns(unsigned int rate, unsigned int count)
{
	return count * NS_PER_SEC / rate;
}

int64_t limit_take(struct limit *limit, unsigned int rate, unsigned int count, int64_t now_ns)
{
	int64_t cost, paid, early;

	if (!rate)
		return 0;
	cost = cost_ns(rate, count);
	paid = MAX(limit->paid_ns, now_ns) + cost;

	/* A client may run a second ahead. A request for more than that needs a full allowance. */
	early = paid - now_ns - MAX(cost, NS_PER_SEC);
	if (early > 0)
		return early;
	limit->paid_ns = paid;
	return 0;
}

void limit_refund(struct limit *limit, unsigned int rate, unsigned int count)
{
	if (rate)
		limit->paid_ns -= cost_ns(rate, count);
}
