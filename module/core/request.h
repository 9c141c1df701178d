/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The ioctls' structs, which a caller may know at another size than ours. */
#ifndef _SNOWFLAKE_CORE_REQUEST_H
#define _SNOWFLAKE_CORE_REQUEST_H

#include "core.h"

union sf_arg {
	struct snowflake_info info;
	struct snowflake_stats stats;
	struct snowflake_set set;
	struct snowflake_extend extend;
	struct snowflake_revoke revoke;
};

/* The size that the struct of @cmd has here; -ENOTTY, or -EINVAL if the caller's is too small. */
static inline int sf_request_size(unsigned int cmd)
{
	/* @least is the size in the first release, and stays the same when the struct grows. */
	static const struct {
		unsigned int cmd, least;
	} known[] = {
		{ SNOWFLAKE_IOC_INFO, 120 },  { SNOWFLAKE_IOC_STATS, 80 },
		{ SNOWFLAKE_IOC_SET, 56 },    { SNOWFLAKE_IOC_EXTEND, 24 },
		{ SNOWFLAKE_IOC_REVOKE, 24 }, { 0, 0 },
	};
	size_t i;

	for (i = 0; known[i].cmd; i++)
		if (!((known[i].cmd ^ cmd) & ~IOCSIZE_MASK))
			return _IOC_SIZE(cmd) < known[i].least ? -EINVAL :
								 (int)_IOC_SIZE(known[i].cmd);
	return -ENOTTY;
}

#endif /* _SNOWFLAKE_CORE_REQUEST_H */
