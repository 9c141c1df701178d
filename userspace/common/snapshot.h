/* SPDX-License-Identifier: MIT */
/* The generator's state and counters at one moment. Errors are negative errnos. */
#ifndef COMMON_SNAPSHOT_H
#define COMMON_SNAPSHOT_H

#include <errno.h>
#include <stdbool.h>
#include <string.h>

#include <libsnowflake.h>

struct snapshot {
	struct snowflake_info info;
	struct snowflake_stats stats;
	uint32_t lendable; /* sequence numbers that the source keeps from its readers */
};

int snapshot_read(struct snowflake *sf, struct snapshot *snapshot);

/* Opens the device for the moment. After an error, @snapshot is all zero. */
int snapshot_take(struct snapshot *snapshot);

/* For a program that cannot go on without it: this one dies on an error. */
struct snowflake_info must_get_info(struct snowflake *sf);

/* Whether snowflaked set the grant, and not an admin by hand. */
bool grant_is_leased(const struct snowflake_info *info);

/* Whether an error of snowflake_open() means that there is no module, or no file. */
static inline bool is_missing(int err)
{
	return err == -ENOENT || err == -ENXIO || err == -ENODEV;
}

static inline bool has_grant(const struct snowflake_info *info)
{
	return info->flags & SNOWFLAKE_INFO_GRANTED;
}

/* When its store goes back, snowflaked leaves an empty grant with a token that starts so. */
#define FENCE_MARK "wentback"

static inline bool grant_is_fenced(const struct snowflake_info *info)
{
	return !memcmp(info->token, FENCE_MARK, strlen(FENCE_MARK));
}

static inline bool grant_has_end(const struct snowflake_info *info)
{
	return has_grant(info) && info->not_after_ms != SNOWFLAKE_NO_END;
}

/* How far max_ahead_ms has ids ahead of the clock, or 0. */
static inline int64_t ahead_ms(const struct snowflake_info *info)
{
	return info->flags & SNOWFLAKE_INFO_AHEAD ? info->last_ms - info->now_ms : 0;
}

#endif /* COMMON_SNAPSHOT_H */
