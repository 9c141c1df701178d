// SPDX-License-Identifier: MIT
/* The calls on a handle. */
#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "batch.h"
#include "handle.h"

static int read_one(struct snowflake *sf, uint64_t *id)
{
	size_t filled;

	return sf->source->read(sf->source, id, 1, &filled);
}

/* Most programs have one source, and the cache is fastest for the one that this makes 0. */
static uint64_t from_first(uint64_t identity)
{
	static _Atomic uint64_t first_plus_1;
	uint64_t none = 0;

	atomic_compare_exchange_strong(&first_plus_1, &none, identity + 1);
	return identity + 1 - first_plus_1;
}

int snowflake_handle_new(struct snowflake **sf, struct source *source, unsigned int flags,
			 unsigned int seq_bits)
{
	*sf = malloc(sizeof(**sf));
	if (!*sf)
		return -ENOMEM;
	**sf = (struct snowflake){
		.next = read_one,
		.source = source,
		.flags = flags,
		.seq_bits = seq_bits,
	};
	if (flags & SNOWFLAKE_CACHED) {
		snowflake_batch_init();
		(*sf)->identity = from_first(source->identity);
		snowflake_batch_set_life(*sf, 0);
	}
	return 0;
}

int snowflake_set_max_age(struct snowflake *sf, unsigned int ms)
{
	if (!(sf->flags & SNOWFLAKE_CACHED) || ms > SNOWFLAKE_LARGEST_MAX_AGE_MS)
		return -EINVAL;
	snowflake_batch_set_life(sf, snowflake_batch_life_ns(ms));
	return 0;
}

void snowflake_close(struct snowflake *sf)
{
	if (!sf)
		return;
	if (sf->flags & SNOWFLAKE_CACHED)
		snowflake_batch_drop();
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
