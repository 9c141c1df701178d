/* SPDX-License-Identifier: MIT */
/*
 * Rule 14: what migrate does to one slot. It reads the new store's record and then the old
 * one's. It closes the old, and only when that write is acknowledged does it open the new.
 */
#ifndef SNOWFLAKED_HANDOVER_H
#define SNOWFLAKED_HANDOVER_H

#include "daemon/record/record.h"

enum handover {
	HANDOVER_DONE,
	HANDOVER_HELD,
	HANDOVER_READY,
	HANDOVER_SPLIT, /* the two records do not belong to one migration */
};

/* The record with which each slot of the new store starts. */
struct record handover_awaited(void);

/* @lapsed says that the holder of @old has missed three renewals. */
enum handover handover_judge(const struct record *old, const struct record *new, bool lapsed);

/* A record that is closed already is written again, since it may not be durable. */
struct record handover_close(const struct record *old, const char *url);

struct record handover_open(const struct record *closed, const struct record *awaited,
			    const struct store_header *header, int64_t now_ms);

#endif /* SNOWFLAKED_HANDOVER_H */
