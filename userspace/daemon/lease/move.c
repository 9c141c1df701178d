// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "hold.h"
#include "move.h"
#include "seek.h"
#include "term.h"
#include "write.h"

#define stay(lease, ...) \
	(snprintf((lease)->refusal, sizeof((lease)->refusal), __VA_ARGS__), give_up(lease))

static enum lease_action give_up(struct lease *lease)
{
	lease->move.state = MOVE_NONE;
	cycle_log(lease, LOG_WARNING, "staying on this slot: %s", lease->refusal);
	return hold_continue(lease);
}

static enum lease_action on_target(struct lease *lease)
{
	const struct lease_io *io = &lease->io;
	const struct tenure *tenure = &io->record.tenure;
	const struct pool_entry *entry;

	if (io->result)
		return stay(lease, "cannot read the store: %s", io->cause);
	entry = seek_judge_record(lease);
	if (record_is_closed(&io->record))
		return stay(lease, "worker %u is in %s", io->slot.worker, tenure->host);
	if (entry->kind == POOL_RESERVED)
		return stay(lease, "worker %u is reserved for %s", io->slot.worker, tenure->host);
	if (entry->kind == POOL_LIVE || tenure->end_ms > io->now_ms)
		return stay(lease, "worker %u is taken by %s until %s", io->slot.worker,
			    tenure->host, TIME_TEXT(tenure->end_ms));
	if (io->now_ms < io->header.floor_ms)
		return stay(lease, "the clock is before the store's floor, %s",
			    TIME_TEXT(io->header.floor_ms));
	if (seek_must_watch(lease, entry))
		return hold_continue(lease);

	lease->move.state = MOVE_CLAIMING;
	/* A host that has ids keeps their order. */
	lease->move.set_flags = io->info.state == SNOWFLAKE_STATE_READY ? 0 : SNOWFLAKE_SET_REWIND;
	lease->move.left = lease->term;
	return write_claim(lease);
}

static enum lease_action on_list(struct lease *lease)
{
	const struct lease_io *io = &lease->io;
	const struct pool_entry *entry;

	if (io->result)
		return stay(lease, "cannot read the store: %s", io->cause);
	seek_judge_list(lease);
	entry = pool_choose(&lease->pool, io->random.dice, true, io->now_ms, -1);
	if (!entry)
		return stay(lease, "no free slot can issue at this host's time");
	return seek_read(lease, entry - lease->pool.entries, on_target);
}

enum lease_action move_continue(struct lease *lease)
{
	if (lease->move.worker != LEASE_AUTO)
		return seek_read(lease, lease->move.worker, on_target);
	if (lease->io.info.state == SNOWFLAKE_STATE_READY)
		return stay(lease, "this host has ids, so there is no need to move");
	return seek_read(lease, LEASE_AUTO, on_list);
}

void move_fall_back(struct lease *lease)
{
	lease->term = lease->move.left;
	lease->move.set_flags = 0;
	lease->move.state = lease->io.result == STORE_CONFLICT ? MOVE_WANTED : MOVE_NONE;
	if (lease->move.state == MOVE_NONE)
		snprintf(lease->refusal, sizeof(lease->refusal), "%s", lease->problem);
}

static enum lease_action on_released(struct lease *lease)
{
	if (lease->io.result)
		cycle_log(lease, LOG_WARNING, "cannot release worker %u, which will lapse: %s",
			  lease->io.slot.worker, lease->io.cause);
	return cycle_begin(lease);
}

/* Rule 2. There is one attempt, on the version that was known before the grant ended. */
enum lease_action move_release_old(struct lease *lease)
{
	const struct lease_term *left = &lease->move.left;
	struct lease_io *io = &lease->io;
	int64_t end_ms = left->phase == LEASE_RELEASING ?
				 left->revoked_end_ms :
				 max64(left->granted_start_ms, io->info.last_ms + 1);

	lease->move.state = MOVE_NONE;
	if (!term_is_ours(left, &left->record) || left->record.tenure.end_ms > left->granted_end_ms)
		return cycle_begin(lease);
	io->slot = left->slot;
	io->version = left->version;
	io->replaced = left->record;
	io->record = left->record;
	record_release(&io->record, min64(end_ms, left->granted_end_ms));
	return ask(lease, LEASE_SWAP, on_released);
}
