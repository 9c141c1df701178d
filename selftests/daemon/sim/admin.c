// SPDX-License-Identifier: MIT
/* An admin who follows the docs: the simulation's counterpart of userspace/daemon/commands/. */
#include <string.h>

#include "core/state.h"
#include "daemon/lease/handover.h"
#include "daemon/lease/repair.h"
#include "sim.h"

static enum sim_store store_of(const struct host *host)
{
	return host->configured_store == NEXT ? NEXT : HOME;
}

static struct sim_key *key_of(const struct host *host, uint32_t worker)
{
	return &host->world->slots[worker].at[store_of(host)];
}

static struct change begin(struct host *host, int64_t floor_ms, bool after_id)
{
	return (struct change){
		.header = host->world->header,
		.stage = host->world->identities[store_of(host)].stage,
		.now_ms = host_clock_ms(host),
		.floor_ms = floor_ms,
		.issued = after_id && floor_ms != CHANGE_NO_FLOOR,
	};
}

static void on_changed(struct world *world, const struct late_write *write)
{
	struct sim_slot *slot = &world->slots[write->worker];

	world->count.named += write->named_ms > slot->named_ms;
	slot->named_ms = max64(slot->named_ms, write->named_ms);
	window_check_record(world, write->worker);
}

/* The other generator starts at the time that reserve prints. */
static void on_reserved(struct world *world, const struct late_write *write)
{
	if (write->replaced.record.state != RECORD_RESERVED &&
	    !world->slots[write->worker].foreign_runs)
		window_start_foreign(world, write->worker, write->record.tenure.start_ms);
}

static struct late_write write_of(struct host *host, uint32_t worker, const struct change *change)
{
	const struct stored *stored = &key_of(host, worker)->visible;

	return (struct late_write){
		store_of(host),	   worker,
		*stored,	   stored->record,
		.by_admin = true,  .named_ms = change->issued ? change->floor_ms : 0,
		.then = on_changed
	};
}

/* As the commands do it: a survey, a trial, and then the writes. */
static bool change_slots(struct host *host, struct change *change, change_fn *apply, uint32_t first,
			 uint32_t last)
{
	for (uint32_t i = first; i <= last; i++) {
		if (key_of(host, i)->damaged)
			return false;
		change_survey(change, &key_of(host, i)->visible.record);
	}
	for (int writing = 0; writing < 2; writing++) {
		for (uint32_t i = first; i <= last; i++) {
			const struct sim_key *key = key_of(host, i);
			struct late_write write = write_of(host, i, change);
			enum change_result result;

			change->watched = false;
			result = change_apply(change, apply, &write.record);
			/* The swap fails if the holder has written meanwhile. */
			if (result == CHANGE_WATCH) {
				write.watch_ms = change_watch_ms(&write.record);
				change->watched = true;
				result = change_apply(change, apply, &write.record);
			}
			if (result == CHANGE_REFUSED)
				return false;
			if (apply == change_reserve)
				write.then = on_reserved;
			if (writing && result == CHANGE_MADE)
				sim_store_write_later(host->world, write);
			/* Nothing needed writing. Only an undo leaves an id to a running holder. */
			else if (writing && key->visible.version == key->durable.version &&
				 (apply != change_undelay || write.record.state != RECORD_HELD))
				on_changed(host->world, &write);
		}
	}
	return true;
}

bool admin_reserve(struct host *host, uint32_t worker)
{
	struct change change = begin(host, CHANGE_NO_FLOOR, false);

	change.name = "billing";
	return change_slots(host, &change, change_reserve, worker, worker);
}

bool admin_unreserve(struct host *host, uint32_t worker)
{
	struct world *world = host->world;
	struct sim_slot *slot = &world->slots[worker];
	const struct sim_key *key = key_of(host, worker);
	struct change change;

	if (key->damaged || key->visible.record.state != RECORD_RESERVED ||
	    record_is_closed(&key->visible.record))
		return false;
	if (slot->foreign_runs) {
		int64_t its_clock_ms = world->now_ms + world_below(world, 20000) - 10000;

		slot->asserted_ms =
			max64(slot->asserted_ms, window_stop_foreign(world, worker, its_clock_ms));
	}
	change = begin(host, slot->asserted_ms ?: CHANGE_NO_FLOOR, true);
	return change_slots(host, &change, change_unreserve, worker, worker);
}

bool admin_delay(struct host *host, change_fn *apply, uint32_t first, uint32_t last,
		 int64_t floor_ms, bool after_id)
{
	struct change change = begin(host, floor_ms, after_id);
	bool only_reserved = true;

	/* Whoever names only reserved slots to reserve --undo does mean to end them. */
	for (uint32_t i = first; i <= last; i++)
		only_reserved &= key_of(host, i)->visible.record.state == RECORD_RESERVED;
	if (only_reserved && apply == change_unreserve)
		apply = change_delay;
	host->world->count.undelays += apply == change_undelay || after_id;
	return change_slots(host, &change, apply, first, last);
}

bool admin_undelay(struct host *host, uint32_t worker)
{
	return admin_delay(host, change_undelay, worker, worker, CHANGE_NO_FLOOR, false);
}

bool admin_repair_after(struct host *host, uint32_t worker, int64_t id_ms)
{
	struct world *world = host->world;
	struct sim_slot *slot = &world->slots[worker];
	const struct sim_key *key = key_of(host, worker);
	struct evidence evidence = {
		.window_ms = max64(world->memo_window_ms, host->settings.window_ms),
	};
	/* An id that was named before is lost with the record. */
	struct change change = begin(host, max64(id_ms, slot->named_ms ?: CHANGE_NO_FLOOR), true);
	struct record lost = key->durable.record;
	struct snowflake_info info;
	struct late_write write;
	int64_t lost_end_ms;

	if (!key->damaged)
		return false;
	if (record_is_closed(&lost))
		record_reopen(&lost);
	lost_end_ms = max64(lost.tenure.end_ms, slot->asserted_ms);
	/*
	 * The docs ask for a floor if the slot was delayed, or its holder's clock was
	 * ahead of both this host's and the store's. In all other cases repair is on its own.
	 */
	if (lost_end_ms > max64(change.now_ms, key->remains.written_ms) + evidence.window_ms) {
		change.floor_ms = lost_end_ms;
		slot->asserted_ms = lost_end_ms;
	}
	if (slot->foreign_runs && !key->remains.record.state)
		change.name = "billing";

	for (uint32_t i = 0; i < world->slot_count; i++) {
		if (!key_of(host, i)->damaged)
			evidence_add_record(&evidence, (struct slot){ SIM_DC, i },
					    &key_of(host, i)->visible.record);
	}
	sf_core_info(&host->module.core, change.now_ms, &info);
	evidence_add_module(&evidence, (struct slot){ SIM_DC, worker }, &info);
	evidence_add_remains(&evidence, &key->remains);
	write = write_of(host, worker, &change);
	if (repair_record(&change, &evidence, &write.record) == CHANGE_REFUSED)
		return false;
	/* The slot may be open in the other store, and out of this one's reach. */
	if (change.stage != STAGE_WHOLE)
		write.named_ms = 0;
	world->count.repairs++;
	sim_store_write_later(world, write);
	return true;
}

static void on_opened(struct world *world, const struct late_write *write)
{
	world->count.handed_over++;
	world->count.came_over += write->record.state == RECORD_HELD &&
				  token_same(write->record.token, write->replaced.record.token);
}

static void on_closed(struct world *world, const struct late_write *closing)
{
	struct late_write write = { NEXT, closing->worker, closing->awaited, .by_admin = true,
				    .then = on_opened };
	bool killed = !world->hurried_admin && !world_below(world, 4);

	write.record = handover_open(&closing->record, &closing->awaited.record, &world->header,
				     world->now_ms);
	write.not_durable = !world->hurried_admin && !world_below(world, 4);
	if (!closing->not_durable && !killed)
		sim_store_write_later(world, write);
}

bool admin_migrate(struct host *host, uint32_t worker)
{
	struct world *world = host->world;
	const struct sim_key *old = &world->slots[worker].at[HOME], *new = old + NEXT;
	struct late_write write = { HOME,
				    worker,
				    old->visible,
				    .by_admin = true,
				    .then = on_closed,
				    .awaited = new->visible };

	if (world->identities[HOME].stage == STAGE_WHOLE) {
		strcpy(world->identities[HOME].id, SIM_STORE_ID);
		world->identities[NEXT] = world->identities[HOME];
		world->identities[NEXT].stage = STAGE_ARRIVING;
		world->identities[HOME].stage = STAGE_LEAVING;
	}
	if (old->damaged || new->damaged)
		return false;
	switch (handover_judge(&old->visible.record, &new->visible.record, false)) {
	case HANDOVER_DONE:
		return true;
	case HANDOVER_SPLIT:
		world_violate(world, "migrate finds worker %u split", worker);
		return false;
	case HANDOVER_HELD:
		/* The swap fails if the holder has written meanwhile. */
		write.watch_ms = change_watch_ms(&old->visible.record);
		break;
	case HANDOVER_READY:
		break;
	}
	write.record = handover_close(&old->visible.record, "sim://next");
	write.not_durable = !world->hurried_admin && !world_below(world, 4);
	sim_store_write_later(world, write);
	return false;
}

bool admin_migrate_all(struct host *host)
{
	bool done = true;

	for (uint32_t worker = 0; worker < host->world->slot_count; worker++)
		done &= admin_migrate(host, worker);
	if (done)
		host->world->identities[NEXT].stage = STAGE_WHOLE;
	return done;
}

void admin_attend(struct host *host)
{
	if (host->fenced && host->powered) {
		host->fenced = false;
		host_start(host, true);
	}
	if (!host_asleep(host) || host->lease.settings.release_only)
		return;
	if (host->lease.clone == CLONE_SEEN)
		lease_confirm_clone(&host->lease);
	else if (host->lease.clock.state == JUMP_SEEN)
		lease_confirm_clock(&host->lease);
	else
		return;
	host_wake(host);
}
