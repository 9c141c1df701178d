// SPDX-License-Identifier: MIT
#include "common/snapshot.h"
#include "hold.h"
#include "jump.h"
#include "seek.h"
#include "token.h"
#include "write.h"

void lease_visit(void *context, struct slot slot, const struct record *record, uint64_t version)
{
	struct lease *lease = context;
	const struct snowflake_info *info = &lease->io.info;

	if (!record || slot.worker >= lease->pool.size)
		return;
	pool_see(&lease->pool.entries[slot.worker], record, version, lease->settings.host);
	if (lease->term.phase != LEASE_SEEKING)
		return;
	if (lease->pool.entries[slot.worker].ours)
		jump_expect(lease, record_passed_ms(record, lease->settings.window_ms));
	/* A migration has brought the slot of the grant in force after all. */
	if (record->state == RECORD_HELD && has_grant(info) && slot.dc == info->dc &&
	    slot.worker == info->worker && token_same(record->token, info->token))
		lease->errand = ERRAND_TAKE_STOCK;
}

void seek_judge_list(struct lease *lease)
{
	for (uint32_t i = 0; i < lease->pool.size; i++)
		pool_judge(&lease->pool.entries[i], lease->asked_ms, lease->io.uptime_ms);
}

const struct pool_entry *seek_judge_record(struct lease *lease)
{
	const struct lease_io *io = &lease->io;
	struct pool_entry *entry = &lease->pool.entries[io->slot.worker];

	pool_see(entry, &io->record, io->version, lease->settings.host);
	pool_judge(entry, lease->asked_ms, io->uptime_ms);
	return entry;
}

bool seek_must_watch(const struct lease *lease, const struct pool_entry *entry)
{
	/* In a store of our own, our name can only be this host before a crash. */
	return entry->kind == POOL_WATCHED &&
	       (lease->settings.shared_store || lease->contested || !entry->ours);
}

enum lease_action seek_read(struct lease *lease, uint32_t worker, lease_handler *next)
{
	lease->io.slot = (struct slot){ lease->settings.slot.dc, worker };
	return ask(lease, worker == LEASE_AUTO ? LEASE_LIST : LEASE_GET, next);
}

static enum lease_action on_candidate(struct lease *lease)
{
	struct lease_io *io = &lease->io;
	struct pool_entry *entry = &lease->pool.entries[io->slot.worker];
	const char *host = io->record.tenure.host;

	if (io->result)
		return cycle_store_failed(lease, "read the slot's record");
	jump_expect(lease, record_passed_ms(&io->record, lease->settings.window_ms));
	if (lease->settings.slot.worker == LEASE_AUTO) {
		if (pool_is_current(entry, &io->record, io->version))
			return write_claim(lease);
		return cycle_lost_race(lease);
	}

	lease->shown = io->slot;
	seek_judge_record(lease);
	if (entry->kind == POOL_AWAITED)
		return cycle_retry(lease, REMEDY_AWAITED,
				   "the slot has yet to come from the old store");
	if (entry->kind == POOL_MOVED)
		return cycle_refuse(lease, REMEDY_MOVED, "the slot has moved to %s", host);
	if (entry->kind == POOL_RESERVED)
		return cycle_refuse(lease, "configure another worker",
				    "the slot is reserved for %s", host);
	if (entry->kind == POOL_LIVE)
		return cycle_refuse(lease, "configure another worker",
				    "the slot is held by %s%s, which is renewing it",
				    entry->ours ? "another host named " : "", host);
	if (seek_must_watch(lease, entry))
		return cycle_wait(
			lease, "wait",
			"the slot was last held by %s, until %s; watching for renewals for %s before taking it",
			host, TIME_TEXT(entry->end_ms),
			DURATION_TEXT(POOL_MISSED_RENEWALS * entry->renew_ms));
	return write_claim(lease);
}

static enum lease_action nothing_to_claim(struct lease *lease)
{
	uint32_t count[POOL_KINDS];

	pool_count(&lease->pool, count);
	if (count[POOL_AWAITED])
		return cycle_retry(lease, REMEDY_AWAITED,
				   "no slot is free, and %u have yet to come from the old store",
				   count[POOL_AWAITED]);
	if (count[POOL_MOVED])
		return cycle_refuse(
			lease, REMEDY_MOVED,
			"no slot is free, because 'snowflaked migrate' has moved them to another store");
	if (count[POOL_WATCHED])
		return cycle_wait(lease, "wait, or free a slot",
				  "no slot is free; watching for one that has lapsed");
	if (count[POOL_FREE] || count[POOL_LAPSED])
		return cycle_retry(lease, "check this host's clock, and 'snowflaked slots'",
				   "every slot that is not held starts in the future");
	return cycle_refuse(
		lease, "free one of 'snowflaked slots', or use another dc",
		"the pool is full: of %u slots, %u are held, %u reserved and %u damaged",
		lease->pool.size, count[POOL_LIVE], count[POOL_RESERVED], count[POOL_DAMAGED]);
}

static enum lease_action on_list(struct lease *lease)
{
	const struct lease_io *io = &lease->io;
	const struct pool_entry *entry;
	/* Hosts that met once would otherwise meet again on each next slot. */
	bool raced = lease->races_in_row;

	if (io->result)
		return cycle_store_failed(lease, "list the slots");
	if (lease->errand == ERRAND_TAKE_STOCK)
		return cycle_begin(lease);
	seek_judge_list(lease);
	pool_find_abandoned(&lease->pool, io->now_ms, !lease->contested);
	entry = pool_choose(&lease->pool, raced ? io->random.dice : pool_hash(lease->settings.host),
			    !raced, io->now_ms, io->now_ms + lease->settings.window_ms);
	if (!entry)
		return nothing_to_claim(lease);
	return seek_read(lease, entry - lease->pool.entries, on_candidate);
}

static enum lease_action on_header(struct lease *lease)
{
	const struct lease_io *io = &lease->io;
	struct store_header ours = header_from_info(&io->info);
	const char *store_id = lease->settings.store_id;
	uint32_t worker = lease->settings.slot.worker;

	if (io->result == STORE_MISSING)
		return cycle_refuse(lease, *store_id ? REMEDY_WRONG_STORE : REMEDY_MISSING_STORE,
				    "the store is missing (%s)", io->cause);
	if (io->result)
		return cycle_store_failed(lease, "read the store's header");
	/* Rule 13. */
	if (*store_id && strcmp(store_id, io->identity.id) != 0)
		return cycle_refuse(lease, *io->identity.id ? REMEDY_WRONG_STORE : REMEDY_NO_ID,
				    "the store's id is %s, not %s",
				    *io->identity.id ? io->identity.id : "missing", store_id);
	if (!header_same_layout(&ours, &io->header))
		return cycle_refuse(lease, "give both the same, or correct the store's URL",
				    "the module's layout and epoch are %s, but the store's are %s",
				    LAYOUT_TEXT(&ours), LAYOUT_TEXT(&io->header));
	if (lease->term.phase == LEASE_ADOPTING)
		return hold_continue(lease);
	return seek_read(lease, worker, worker == LEASE_AUTO ? on_list : on_candidate);
}

enum lease_action seek_header(struct lease *lease)
{
	return ask(lease, LEASE_HEADER, on_header);
}
