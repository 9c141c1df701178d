// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "hold.h"
#include "seek.h"

void lease_visit(void *context, struct slot slot, const struct record *record, uint64_t version)
{
	struct lease *lease = context;

	if (record && slot.worker < lease->pool.size)
		pool_see(&lease->pool.entries[slot.worker], record, version, lease->settings.host);
}

static void judge_list(struct lease *lease)
{
	for (uint32_t i = 0; i < lease->pool.size; i++)
		pool_judge(&lease->pool.entries[i], lease->asked_ms, lease->io.uptime_ms);
}

static enum lease_action read_slots(struct lease *lease, uint32_t worker, lease_handler *next)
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
	if (lease->settings.slot.worker == LEASE_AUTO) {
		if (io->version == entry->version)
			return hold_claim(lease);
		lease->collided = true;
		return cycle_lost_race(lease);
	}

	lease->shown = io->slot;
	pool_see(entry, &io->record, io->version, lease->settings.host);
	pool_judge(entry, lease->asked_ms, io->uptime_ms);
	if (entry->kind == POOL_RESERVED)
		return cycle_refuse(lease, "the slot is reserved for %s", host);
	if (entry->kind == POOL_LIVE)
		return cycle_refuse(lease, "the slot is held by %s%s, which is renewing it",
				    entry->ours ? "another host named " : "", host);
	/* In a store of our own, our name can only be this host before a crash. */
	if (entry->kind == POOL_WATCHED &&
	    (lease->settings.shared_store || lease->contested || !entry->ours))
		return cycle_wait(lease, "the slot was last held by %s; watching for renewals",
				  host);
	return hold_claim(lease);
}

static enum lease_action nothing_to_claim(struct lease *lease)
{
	uint32_t count[POOL_KINDS];

	pool_count(&lease->pool, count);
	if (count[POOL_WATCHED])
		return cycle_wait(lease, "no slot is free; watching for one that has lapsed");
	if (count[POOL_FREE] || count[POOL_LAPSED])
		return cycle_retry(
			lease,
			"every slot that is not held starts in the future; check this host's clock, and 'snowflaked slots'");
	return cycle_refuse(
		lease, "the pool is full: of %u slots, %u are held, %u reserved and %u damaged",
		lease->pool.size, count[POOL_LIVE], count[POOL_RESERVED], count[POOL_DAMAGED]);
}

static enum lease_action on_list(struct lease *lease)
{
	const struct lease_io *io = &lease->io;
	const struct pool_entry *entry;
	uint32_t from;

	if (io->result)
		return cycle_store_failed(lease, "list the slots");
	judge_list(lease);
	/* Hosts that met once would otherwise meet again on each next slot. */
	from = lease->collided ? io->random.dice : pool_hash(lease->settings.host);
	entry = pool_choose(&lease->pool, from, io->now_ms, io->now_ms + lease->settings.window_ms);
	if (!entry)
		return nothing_to_claim(lease);
	return read_slots(lease, entry - lease->pool.entries, on_candidate);
}

static enum lease_action on_header(struct lease *lease)
{
	const struct lease_io *io = &lease->io;
	struct store_header ours = header_from_info(&io->info);
	uint32_t worker = lease->settings.slot.worker;

	if (io->result == STORE_MISSING)
		return cycle_refuse(
			lease, "the store is missing (%s); if it is new, run 'snowflaked init'",
			io->cause);
	if (io->result)
		return cycle_store_failed(lease, "read the store's header");
	if (!header_same_layout(&ours, &io->header))
		return cycle_refuse(lease,
				    "the module's layout and epoch are %s, but the store's are %s",
				    LAYOUT_TEXT(&ours), LAYOUT_TEXT(&io->header));
	if (lease->term.phase == LEASE_ADOPTING)
		return hold_continue(lease);
	return read_slots(lease, worker, worker == LEASE_AUTO ? on_list : on_candidate);
}

enum lease_action seek_header(struct lease *lease)
{
	return ask(lease, LEASE_HEADER, on_header);
}

static void accept_move(struct lease *lease)
{
	lease->settings.slot.worker = lease->move_worker;
	lease->rewind = true;
}

/* Fills lease->refusal unless the slots just read offer a better place than the one we hold. */
static bool refuse_move(struct lease *lease)
{
	const struct lease_io *io = &lease->io;
	const struct record *record = &io->record;
	size_t size = sizeof(lease->refusal);
	char *why = lease->refusal;

	if (io->result) {
		pool_forget(&lease->pool);
		return snprintf(why, size, "cannot read the store: %s", io->cause);
	}
	/* Leaving fails reads for a moment, so a healthy host does not do it for nothing. */
	if ((lease->move_worker == LEASE_AUTO || lease->move_worker == lease->term.slot.worker) &&
	    io->info.state == SNOWFLAKE_STATE_READY &&
	    io->info.not_after_ms - io->now_ms <= 2 * lease->settings.window_ms)
		return snprintf(why, size, "the slot is not spoiled");
	if (io->now_ms < io->header.floor_ms)
		return snprintf(why, size, "the clock is before the store's floor, %s",
				TIME_TEXT(io->header.floor_ms));
	if (lease->move_worker == LEASE_AUTO) {
		judge_list(lease);
		return !pool_choose(&lease->pool, 0, io->now_ms, -1) &&
		       snprintf(why, size, "no free slot can issue at this host's time");
	}
	/* A release takes back the part of our own window that issued nothing. */
	if (io->slot.worker == lease->term.slot.worker)
		return false;
	if (record->state == RECORD_RESERVED)
		return snprintf(why, size, "worker %u is reserved for %s", io->slot.worker,
				record->tenure.host);
	return record->tenure.end_ms > io->now_ms &&
	       snprintf(why, size, "worker %u is taken by %s until %s", io->slot.worker,
			record->tenure.host, TIME_TEXT(record->tenure.end_ms));
}

static enum lease_action on_move_target(struct lease *lease)
{
	if (refuse_move(lease)) {
		cycle_log(lease, LOG_WARNING, "staying on this slot: %s", lease->refusal);
		return hold_continue(lease);
	}
	accept_move(lease);
	return hold_leave(lease);
}

enum lease_action seek_move(struct lease *lease)
{
	lease->move_wanted = false;
	if (lease->term.phase == LEASE_HOLDING)
		return read_slots(lease, lease->move_worker, on_move_target);
	accept_move(lease);
	return seek_header(lease);
}
