/* SPDX-License-Identifier: MIT */
/* What a host has seen of the slots of its dc, and which of them it may take. */
#ifndef SNOWFLAKED_POOL_H
#define SNOWFLAKED_POOL_H

#include "daemon/record/record.h"

/* A held slot has lapsed when its holder has missed so many renewals. */
#define POOL_MISSED_RENEWALS 3

enum pool_kind {
	POOL_DAMAGED,
	POOL_FREE,
	POOL_RESERVED,
	POOL_AWAITED, /* closed: it has yet to come from the old store */
	POOL_MOVED, /* closed for good */
	POOL_WATCHED, /* held; neither a renewal nor three missed ones seen yet */
	POOL_LIVE,
	POOL_LAPSED,
	POOL_KINDS,
};

struct pool_entry {
	uint64_t version;
	enum record_state state;
	int64_t end_ms;
	int64_t renew_ms;
	int64_t booted_ms;
	int64_t still_since_ms; /* the uptime by which it had this version */
	enum pool_kind kind;
	bool seen, changed; /* in the reading under way */
	bool ours; /* by host name */
	bool suspect; /* probably abandoned; to be freed if it has lapsed */
};

struct pool {
	struct pool_entry *entries;
	uint32_t size;
};

/* Start again: time in which the store did not answer says nothing about a holder. */
void pool_forget(struct pool *pool);

/* Whether @entry was made from this record. A restored store gives out versions again. */
bool pool_is_current(const struct pool_entry *entry, const struct record *record, uint64_t version);

/* A reading is pool_see() for each record that was found, then pool_judge() for each entry. */
void pool_see(struct pool_entry *entry, const struct record *record, uint64_t version,
	      const char *host);
void pool_judge(struct pool_entry *entry, int64_t asked_ms, int64_t answered_ms);

/*
 * After a reading. Marks as suspect the held slots that have ended or have our name.
 * With @trust_name, one with our name that ended before a later boot of ours has lapsed.
 */
void pool_find_abandoned(struct pool *pool, int64_t now_ms, bool trust_name);

/* A suspect that has ended and has been watched for long enough, or NULL. */
struct pool_entry *pool_next_suspect(struct pool *pool, int64_t now_ms, int64_t uptime_ms);

/*
 * A free slot that can issue at @now_ms; else a lapsed one that can; else one of either kind
 * that is among the first to end, if it does so by @latest_ms. NULL if there is none.
 * Among equals it is this host's last, with @prefer_ours, or else @dice picks.
 */
const struct pool_entry *pool_choose(const struct pool *pool, uint32_t dice, bool prefer_ours,
				     int64_t now_ms, int64_t latest_ms);

void pool_count(const struct pool *pool, uint32_t counts[POOL_KINDS]);

uint32_t pool_hash(const char *host);

#endif /* SNOWFLAKED_POOL_H */
