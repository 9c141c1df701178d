// SPDX-License-Identifier: MIT
/* An admin who follows the docs: the simulation's counterpart of userspace/daemon/commands/. */
#include "core/state.h"
#include "daemon/lease/repair.h"
#include "sim.h"

static struct change begin(struct host *host, int64_t floor_ms)
{
	return (struct change){
		.header = host->world->header,
		.now_ms = host_clock_ms(host),
		.floor_ms = floor_ms,
	};
}

static void swap(struct world *world, uint32_t worker, const struct record *record,
		 int64_t watch_ms)
{
	sim_store_write_later(
		world, (struct late_write){ worker,
					    { *record, world->slots[worker].visible.version },
					    .by_admin = true,
					    watch_ms });
}

/* As the commands do it: a survey, a trial, and then the writes. */
static bool change_slots(struct world *world, struct change *change, change_fn *apply,
			 uint32_t first, uint32_t last)
{
	for (uint32_t i = first; i <= last; i++) {
		if (world->slots[i].damaged)
			return false;
		change_survey(change, &world->slots[i].visible.record);
	}
	for (int writing = 0; writing < 2; writing++) {
		for (uint32_t i = first; i <= last; i++) {
			struct record record = world->slots[i].visible.record;
			int64_t watch_ms = 0;
			enum change_result result;

			change->watched = false;
			result = apply(change, &record);
			/* The swap fails if the holder has written meanwhile. */
			if (result == CHANGE_WATCH) {
				watch_ms = change_watch_ms(&record);
				change->watched = true;
				result = apply(change, &record);
			}
			if (result == CHANGE_REFUSED)
				return false;
			if (writing && result == CHANGE_MADE)
				swap(world, i, &record, watch_ms);
		}
	}
	return true;
}

bool admin_reserve(struct host *host, uint32_t worker)
{
	struct change change = begin(host, CHANGE_NO_FLOOR);

	change.name = "billing";
	return change_slots(host->world, &change, change_reserve, worker, worker);
}

bool admin_unreserve(struct host *host, uint32_t worker)
{
	struct world *world = host->world;
	struct sim_slot *slot = &world->slots[worker];
	struct change change;

	if (slot->damaged || slot->visible.record.state != RECORD_RESERVED)
		return false;
	if (slot->foreign_runs) {
		int64_t its_clock_ms = world->now_ms + world_below(world, 20000) - 10000;

		slot->asserted_ms =
			max64(slot->asserted_ms, window_stop_foreign(world, worker, its_clock_ms));
	}
	change = begin(host, slot->asserted_ms);
	return change_slots(world, &change, change_unreserve, worker, worker);
}

bool admin_delay(struct host *host, change_fn *apply, uint32_t first, uint32_t last,
		 int64_t floor_ms)
{
	struct change change = begin(host, floor_ms);
	bool only_reserved = true;

	/* Whoever names only reserved slots to reserve --undo does mean to end them. */
	for (uint32_t i = first; i <= last; i++)
		only_reserved &= host->world->slots[i].visible.record.state == RECORD_RESERVED;
	if (only_reserved)
		apply = change_delay;
	return change_slots(host->world, &change, apply, first, last);
}

bool admin_undelay(struct host *host, uint32_t worker)
{
	struct change change =
		begin(host, host->world->slots[worker].asserted_ms ?: CHANGE_NO_FLOOR);

	host->world->count.undelays++;
	return change_slots(host->world, &change, change_undelay, worker, worker);
}

bool admin_repair(struct host *host, uint32_t worker)
{
	struct world *world = host->world;
	struct sim_slot *slot = &world->slots[worker];
	struct evidence evidence = {
		.window_ms = max64(world->memo_window_ms, host->settings.window_ms),
	};
	int64_t lost_end_ms = max64(slot->durable.record.tenure.end_ms, slot->asserted_ms);
	struct change change = begin(host, CHANGE_NO_FLOOR);
	struct snowflake_info info;
	struct record record;

	if (!slot->damaged)
		return false;
	/*
	 * The docs ask for a floor if the slot was delayed, or its holder's clock was
	 * ahead of both this host's and the store's. In all other cases repair is on its own.
	 */
	if (lost_end_ms > max64(change.now_ms, slot->remains.written_ms) + evidence.window_ms) {
		change.floor_ms = lost_end_ms;
		slot->asserted_ms = lost_end_ms;
	}
	if (slot->foreign_runs && !slot->remains.record.state)
		change.name = "billing";

	for (uint32_t i = 0; i < world->slot_count; i++) {
		if (!world->slots[i].damaged)
			evidence_add_record(&evidence, (struct slot){ SIM_DC, i },
					    &world->slots[i].visible.record);
	}
	sf_core_info(&host->module.core, change.now_ms, &info);
	evidence_add_module(&evidence, (struct slot){ SIM_DC, worker }, &info);
	evidence_add_remains(&evidence, &slot->remains);
	if (repair_record(&change, &evidence, &record) == CHANGE_REFUSED)
		return false;
	world->count.repairs++;
	swap(world, worker, &record, 0);
	return true;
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
