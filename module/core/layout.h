/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The fields of an id, and the arithmetic on them. */
#ifndef _SNOWFLAKE_CORE_LAYOUT_H
#define _SNOWFLAKE_CORE_LAYOUT_H

#include "env.h"

#define SF_ID_BITS	  63
#define SF_MAX_TIME_BITS  62
#define SF_MAX_FIELD_BITS 31
/* The last millisecond that a ktime_t can show. */
#define SF_MAX_EPOCH_MS 9223372036854ULL

struct sf_layout {
	u64 epoch_ms;
	u32 time_bits;
	u32 dc_bits;
	u32 worker_bits;
	u32 seq_bits;
};

/* What is wrong with @l, or NULL. The other functions need a layout that passed. */
static inline const char *sf_layout_fault(const struct sf_layout *l)
{
	if (l->epoch_ms > SF_MAX_EPOCH_MS)
		return "epoch_ms must be a time in Unix milliseconds, before the year 2262";
	if (l->time_bits < 1 || l->time_bits > SF_MAX_TIME_BITS)
		return "time_bits must be 1 to 62";
	if (l->dc_bits > SF_MAX_FIELD_BITS)
		return "dc_bits must be 0 to 31";
	if (l->worker_bits > SF_MAX_FIELD_BITS)
		return "worker_bits must be 0 to 31";
	if (l->seq_bits > SF_MAX_FIELD_BITS)
		return "seq_bits must be 0 to 31";
	if (l->time_bits + l->dc_bits + l->worker_bits + l->seq_bits > SF_ID_BITS)
		return "time_bits, dc_bits, worker_bits and seq_bits must add up to 63 at most";
	return NULL;
}

/* As milliseconds such an epoch is early in 1970. As seconds it is from 1973 to 2286. */
static inline bool sf_epoch_looks_like_seconds(u64 epoch_ms)
{
	return epoch_ms >= 100000000 && epoch_ms < 10000000000;
}

static inline u32 sf_field_max(u32 bits)
{
	return (1U << bits) - 1;
}

/* The first Unix millisecond that the time field cannot hold. */
static inline s64 sf_layout_end_ms(const struct sf_layout *l)
{
	return l->epoch_ms + (1ULL << l->time_bits);
}

static inline bool sf_layout_holds_ms(const struct sf_layout *l, s64 ms)
{
	return !(((u64)ms - l->epoch_ms) >> l->time_bits);
}

static inline bool sf_layout_holds_slot(const struct sf_layout *l, u32 dc, u32 worker)
{
	return dc <= sf_field_max(l->dc_bits) && worker <= sf_field_max(l->worker_bits);
}

/* The id with sequence 0, for a millisecond and a slot that the layout holds. */
static inline s64 sf_layout_base_id(const struct sf_layout *l, s64 ms, u32 dc, u32 worker)
{
	u64 id = ms - l->epoch_ms;

	id = id << l->dc_bits | dc;
	id = id << l->worker_bits | worker;
	return id << l->seq_bits;
}

#endif /* _SNOWFLAKE_CORE_LAYOUT_H */
