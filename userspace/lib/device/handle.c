// SPDX-License-Identifier: MIT
/* The calls on a handle. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "batch.h"
#include "handle.h"
#include "kernel.h"

#define OPEN_FLAGS (SNOWFLAKE_NONBLOCK | SNOWFLAKE_CACHED | SNOWFLAKE_ADMIN)

const char *snowflake_device_path(void)
{
	const char *path = secure_getenv("SNOWFLAKE_DEVICE");

	return path && *path ? path : "/dev/snowflake";
}

static int read_one(struct snowflake *sf, uint64_t *id)
{
	size_t filled;

	return sf->source->read(sf->source, id, 1, &filled);
}

int snowflake_open(struct snowflake **sf, unsigned int flags)
{
	struct snowflake_info info;
	struct snowflake *handle;
	int err;

	*sf = NULL;
	if (flags & ~OPEN_FLAGS)
		return -EINVAL;
	handle = calloc(1, sizeof(*handle));
	if (!handle)
		return -ENOMEM;
	err = snowflake_kernel_open(&handle->source, snowflake_device_path(), flags);
	if (!err)
		err = snowflake_get_info(handle, &info, sizeof(info));
	if (err) {
		snowflake_close(handle);
		return err;
	}
	handle->flags = flags;
	handle->seq_bits = info.seq_bits;
	handle->next = read_one;
	if (flags & SNOWFLAKE_CACHED) {
		snowflake_batch_init();
		handle->next = snowflake_batch_next;
	}
	*sf = handle;
	return 0;
}

void snowflake_close(struct snowflake *sf)
{
	if (!sf)
		return;
	if (sf->flags & SNOWFLAKE_CACHED)
		snowflake_batch_drop();
	if (sf->source)
		sf->source->close(sf->source);
	free(sf);
}

int snowflake_fd(const struct snowflake *sf)
{
	return sf->source->fd;
}

int snowflake_fill_some(struct snowflake *sf, uint64_t *ids, size_t count, size_t *filled)
{
	*filled = 0;
	if (!count)
		return 0;
	if (count > SSIZE_MAX / sizeof(*ids))
		return -EINVAL;
	if (sf->flags & SNOWFLAKE_CACHED)
		return snowflake_batch_fill_some(sf, ids, count, filled);
	return sf->source->read(sf->source, ids, count, filled);
}

int snowflake_fill(struct snowflake *sf, uint64_t *ids, size_t count)
{
	size_t filled;

	for (size_t done = 0; done < count; done += filled) {
		int err = snowflake_fill_some(sf, ids + done, count - done, &filled);

		if (err)
			return err;
	}
	return 0;
}

int snowflake_next(struct snowflake *sf, uint64_t *id)
{
	return sf->next(sf, id);
}

static int control(struct snowflake *sf, unsigned int request, const void *arg, size_t size)
{
	if (size > _IOC_SIZEMASK)
		return -EINVAL;
	request = _IOC(_IOC_DIR(request), _IOC_TYPE(request), _IOC_NR(request), size);
	return sf->source->control(sf->source, request, (void *)arg);
}

int snowflake_get_info(struct snowflake *sf, struct snowflake_info *info, size_t size)
{
	return control(sf, SNOWFLAKE_IOC_INFO, info, size);
}

int snowflake_get_stats(struct snowflake *sf, struct snowflake_stats *stats, size_t size)
{
	return control(sf, SNOWFLAKE_IOC_STATS, stats, size);
}

int snowflake_set_grant(struct snowflake *sf, struct snowflake_set *set, size_t size)
{
	return control(sf, SNOWFLAKE_IOC_SET, set, size);
}

int snowflake_extend_grant(struct snowflake *sf, const struct snowflake_extend *extend, size_t size)
{
	return control(sf, SNOWFLAKE_IOC_EXTEND, extend, size);
}

int snowflake_revoke_grant(struct snowflake *sf, struct snowflake_revoke *revoke, size_t size)
{
	return control(sf, SNOWFLAKE_IOC_REVOKE, revoke, size);
}
