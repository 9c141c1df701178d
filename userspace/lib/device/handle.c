// SPDX-License-Identifier: MIT
/* Opening the device and reading ids from it. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "batch.h"
#include "handle.h"

#define OPEN_FLAGS (SNOWFLAKE_NONBLOCK | SNOWFLAKE_CACHED | SNOWFLAKE_ADMIN)

const char *snowflake_device_path(void)
{
	const char *path = secure_getenv("SNOWFLAKE_DEVICE");

	return path && *path ? path : "/dev/snowflake";
}

static int check_device(struct snowflake *sf, unsigned int flags)
{
	struct snowflake_info info;

	/* Drivers disagree on the errno for an ioctl that is not theirs. */
	if (snowflake_get_info(sf, &info, sizeof(info)))
		return -ENOTTY;
	if (!(flags & SNOWFLAKE_NONBLOCK) && fcntl(sf->fd, F_SETFL, 0))
		return -errno;
	sf->flags = flags;
	sf->seq_bits = info.seq_bits;
	return 0;
}

static int read_one(struct snowflake *sf, uint64_t *id)
{
	size_t filled;

	return snowflake_read(sf, id, 1, &filled);
}

int snowflake_open(struct snowflake **sf, unsigned int flags)
{
	int mode = flags & SNOWFLAKE_ADMIN ? O_RDWR : O_RDONLY;
	struct snowflake *handle;
	int err;

	*sf = NULL;
	if (flags & ~OPEN_FLAGS)
		return -EINVAL;
	handle = calloc(1, sizeof(*handle));
	if (!handle)
		return -ENOMEM;

	/* O_NONBLOCK, so that a FIFO or a terminal at that path cannot hang us. */
	handle->fd = open(snowflake_device_path(), mode | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	err = handle->fd < 0 ? -errno : check_device(handle, flags);
	if (err) {
		snowflake_close(handle);
		return err;
	}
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
	if (sf->fd >= 0)
		close(sf->fd);
	free(sf);
}

int snowflake_fd(const struct snowflake *sf)
{
	return sf->fd;
}

int snowflake_read(struct snowflake *sf, uint64_t *ids, size_t count, size_t *filled)
{
	ssize_t got;

	do {
		got = read(sf->fd, ids, count * sizeof(*ids));
	} while (got < 0 && errno == EINTR);
	if (got < 0)
		return -errno;
	*filled = (size_t)got / sizeof(*ids);
	return *filled ? 0 : -EIO;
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
	return snowflake_read(sf, ids, count, filled);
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
