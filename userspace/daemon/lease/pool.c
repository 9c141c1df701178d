// SPDX-License-Identifier: MIT
/* Rule 8. A bad choice here repeats no id, but takes a live host's slot. */
#include <string.h>

#include "pool.h"

void pool_forget(struct pool *pool)
{
	memset(pool->entries, 0, pool->size * sizeof(*pool->entries));
}

bool pool_is_current(const struct pool_entry *entry, const struct record *record, uint64_t version)
{
	return version == entry->version && record->state == entry->state &&
	       record->tenure.end_ms == entry->end_ms;
}

void pool_see(struct pool_entry *entry, const struct record *record, uint64_t version,
	      const char *host)
{
	entry->seen = true;
	if (pool_is_current(entry, record, version))
		return;

	if (record_is_closed(record))
		entry->kind = record_is_awaited(record) ? POOL_AWAITED : POOL_MOVED;
	else if (record->state == RECORD_HELD)
		entry->kind =
			entry->version && entry->kind != POOL_AWAITED ? POOL_LIVE : POOL_WATCHED;
	else
		entry->kind = record->state == RECORD_RESERVED ? POOL_RESERVED : POOL_FREE;
	entry->changed = true;
	entry->version = version;
	entry->state = record->state;
	entry->end_ms = record->tenure.end_ms;
	entry->renew_ms = record->renew_ms;
	entry->booted_ms = record->booted_ms;
	entry->suspect = false;
	entry->ours = !strcmp(record->tenure.host, host);
}

void pool_judge(struct pool_entry *entry, int64_t asked_ms, int64_t answered_ms)
{
	bool held = entry->kind == POOL_WATCHED || entry->kind == POOL_LIVE;

	if (!entry->seen)
		*entry = (struct pool_entry){ .kind = POOL_DAMAGED };
	else if (entry->changed)
		entry->still_since_ms = answered_ms;
	else if (held && asked_ms - entry->still_since_ms >= POOL_MISSED_RENEWALS * entry->renew_ms)
		entry->kind = POOL_LAPSED;
	entry->seen = false;
	entry->changed = false;
}

void pool_find_abandoned(struct pool *pool, int64_t now_ms, bool trust_name)
{
	struct pool_entry *end = pool->entries + pool->size;
	int64_t booted_ms = 0;

	for (const struct pool_entry *entry = pool->entries; entry < end; entry++) {
		if (entry->ours && trust_name)
			booted_ms = max64(booted_ms, entry->booted_ms);
	}
	for (struct pool_entry *entry = pool->entries; entry < end; entry++) {
		if (entry->kind != POOL_WATCHED && entry->kind != POOL_LAPSED)
			continue;
		entry->suspect = entry->ours || entry->end_ms <= now_ms;
		if (entry->ours && entry->end_ms <= min64(now_ms, booted_ms))
			entry->kind = POOL_LAPSED;
	}
}

struct pool_entry *pool_next_suspect(struct pool *pool, int64_t now_ms, int64_t uptime_ms)
{
	for (struct pool_entry *entry = pool->entries; entry < pool->entries + pool->size;
	     entry++) {
		if (entry->suspect && entry->end_ms <= now_ms &&
		    uptime_ms - entry->still_since_ms >= POOL_MISSED_RENEWALS * entry->renew_ms)
			return entry;
	}
	return NULL;
}

/* Less is better, and INT64_MAX is out of the question. */
static int64_t rank(const struct pool_entry *entry, int64_t now_ms, int64_t latest_ms)
{
	if (entry->kind == POOL_FREE && entry->end_ms <= now_ms)
		return now_ms - 1;
	if ((entry->kind == POOL_FREE || entry->kind == POOL_LAPSED) && entry->end_ms <= latest_ms)
		return max64(entry->end_ms, now_ms);
	return INT64_MAX;
}

/* The ends of hosts that crashed together tie, or every host would go for the same slot. */
static bool ties(const struct pool_entry *entry, int64_t best, int64_t now_ms, int64_t latest_ms)
{
	return rank(entry, now_ms, latest_ms) <= best + (best > now_ms ? entry->renew_ms : 0);
}

const struct pool_entry *pool_choose(const struct pool *pool, uint32_t dice, bool prefer_ours,
				     int64_t now_ms, int64_t latest_ms)
{
	const struct pool_entry *entry, *end = pool->entries + pool->size, *ours = NULL;
	int64_t best = INT64_MAX;
	uint32_t count = 0;

	for (entry = pool->entries; entry < end; entry++)
		best = min64(best, rank(entry, now_ms, latest_ms));
	for (entry = pool->entries; entry < end && best != INT64_MAX; entry++) {
		if (!ties(entry, best, now_ms, latest_ms))
			continue;
		count++;
		if (prefer_ours && entry->ours && (!ours || entry->end_ms > ours->end_ms))
			ours = entry;
	}
	if (ours || !count)
		return ours;
	/* Each is as likely as the next, however they lie in the pool. */
	dice %= count;
	for (entry = pool->entries; !ties(entry, best, now_ms, latest_ms) || dice--; entry++)
		;
	return entry;
}

void pool_count(const struct pool *pool, uint32_t counts[POOL_KINDS])
{
	memset(counts, 0, POOL_KINDS * sizeof(*counts));
	for (uint32_t i = 0; i < pool->size; i++)
		counts[pool->entries[i].kind]++;
}

/* FNV-1a, folded because its low bits mix poorly. */
uint32_t pool_hash(const char *host)
{
	uint32_t hash = 2166136261U;

	for (; *host; host++)
		hash = (hash ^ (unsigned char)*host) * 16777619U;
	return hash ^ hash >> 16;
}
