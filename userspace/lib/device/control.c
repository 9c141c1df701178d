// SPDX-License-Identifier: MIT
/* The ioctls: info, stats and grants. */
#include <errno.h>
#include <sys/ioctl.h>

#include "handle.h"

static int sized_ioctl(struct snowflake *sf, unsigned long request, const void *arg, size_t size)
{
	if (size > _IOC_SIZEMASK)
		return -EINVAL;
	request = _IOC(_IOC_DIR(request), _IOC_TYPE(request), _IOC_NR(request), size);
	return ioctl(sf->fd, request, arg) ? -errno : 0;
}

int snowflake_get_info(struct snowflake *sf, struct snowflake_info *info, size_t size)
{
	return sized_ioctl(sf, SNOWFLAKE_IOC_INFO, info, size);
}

int snowflake_get_stats(struct snowflake *sf, struct snowflake_stats *stats, size_t size)
{
	return sized_ioctl(sf, SNOWFLAKE_IOC_STATS, stats, size);
}

int snowflake_set_grant(struct snowflake *sf, struct snowflake_set *set, size_t size)
{
	return sized_ioctl(sf, SNOWFLAKE_IOC_SET, set, size);
}

int snowflake_extend_grant(struct snowflake *sf, const struct snowflake_extend *extend, size_t size)
{
	return sized_ioctl(sf, SNOWFLAKE_IOC_EXTEND, extend, size);
}

int snowflake_revoke_grant(struct snowflake *sf, struct snowflake_revoke *revoke, size_t size)
{
	return sized_ioctl(sf, SNOWFLAKE_IOC_REVOKE, revoke, size);
}
