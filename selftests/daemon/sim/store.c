// SPDX-License-Identifier: MIT
/* A store that does everything that store.h lets it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sim.h"

static bool apply(struct world *world, uint32_t worker, const struct record *record,
		  uint64_t version, bool durable)
{
	struct sim_slot *slot = &world->slots[worker];
	const struct record *old = &slot->visible.record;

	if (version != slot->visible.version)
		return false;
	if (old->state == RECORD_HELD && memcmp(old->token, record->token, sizeof(old->token)) &&
	    record->state == RECORD_HELD && !strcmp(old->tenure.host, record->tenure.host) &&
	    world->now_ms < slot->written_ms + change_watch_ms(old))
		slot->spared_until_ms = world->now_ms + change_watch_ms(old);
	if (world->print_logs)
		printf("# %7lld ms, record %u: state %d, %lld to %lld, %s\n",
		       world->now_ms - SIM_START_MS, worker, record->state,
		       record->tenure.start_ms - SIM_START_MS, record->tenure.end_ms - SIM_START_MS,
		       record->tenure.host);
	slot->visible.record = *record;
	slot->visible.version = ++world->last_version;
	slot->written_ms = world->now_ms;
	slot->damaged = false;
	if (durable)
		slot->durable = slot->visible;
	window_check_record(world, worker);
	return true;
}

void sim_store_write_later(struct world *world, struct late_write write)
{
	struct event event = { .write = must_alloc(1, sizeof(write)) };

	*event.write = write;
	/* Spread over the scales of a round trip, a retry and a window. */
	event.at_ms =
		world->now_ms + write.watch_ms + world_below(world, 8 << world_below(world, 12));
	if (write.by_admin && !write.watch_ms && (world->hurried_admin || world_below(world, 2)))
		sim_store_land(world, event.write);
	else
		world_schedule(world, event);
}

void sim_store_delay_write(struct host *host)
{
	const struct lease_io *io = &host->lease.io;

	sim_store_write_later(host->world,
			      (struct late_write){ .worker = io->slot.worker,
						   .stored = { io->record, io->version } });
}

void sim_store_land(struct world *world, struct late_write *write)
{
	const struct sim_slot *slot = &world->slots[write->worker];
	const struct record *record = &write->stored.record;
	bool was_free = !slot->damaged && slot->visible.record.state != RECORD_RESERVED;
	bool landed = apply(world, write->worker, record, write->stored.version, true);

	world->count.late_writes_landed += landed && !write->by_admin;
	/* The other generator starts at the time that reserve prints. */
	if (landed && was_free && record->state == RECORD_RESERVED && !slot->foreign_runs)
		window_start_foreign(world, write->worker, record->tenure.start_ms);
	free(write);
}

void sim_store_damage(struct world *world, uint32_t worker, bool legible)
{
	struct sim_slot *slot = &world->slots[worker];

	/* Rule 12 does not cover a loss just after a host took the slot of its live namesake. */
	if (slot->damaged || world->now_ms < slot->spared_until_ms)
		return;
	/* The true record stays in @durable, for the checks. */
	slot->damaged = true;
	slot->remains =
		(struct store_remains){ .written_ms =
						world->has_file_times ? slot->written_ms : 0 };
	if (legible) {
		slot->remains.record.state = slot->durable.record.state;
		slot->remains.record.tenure = slot->durable.record.tenure;
	}
	slot->durable.version = ++world->last_version;
	slot->visible = slot->durable;
}

void sim_store_crash(struct world *world, int64_t down_ms)
{
	for (uint32_t i = 0; i < world->slot_count; i++) {
		if (world->slots[i].visible.version != world->slots[i].durable.version)
			world->slots[i].visible = world->slots[i].durable;
	}
	world->store_down_until_ms = world->now_ms + down_ms;
}

static enum store_result swap(struct host *host, bool bad)
{
	struct world *world = host->world;
	struct lease_io *io = &host->lease.io;
	enum write_fate fate = bad ? 1 + world_below(world, WRITE_FATES - 1) : world->next_write;

	world->next_write = WRITE_ACKED;
	world->count.writes++;
	switch (fate) {
	case WRITE_ACKED:
		if (!apply(world, io->slot.worker, &io->record, io->version, true))
			return STORE_CONFLICT;
		io->version = world->last_version;
		return STORE_OK;
	case WRITE_REFUSED:
		return STORE_UNAVAILABLE;
	case WRITE_LATE:
		sim_store_delay_write(host);
		break;
	case WRITE_UNACKED:
	case WRITE_VOLATILE:
		apply(world, io->slot.worker, &io->record, io->version, fate == WRITE_UNACKED);
		break;
	default:
		break;
	}
	return STORE_UNKNOWN;
}

static enum store_result call(struct host *host)
{
	struct world *world = host->world;
	struct lease_io *io = &host->lease.io;
	bool bad = world_below(world, 100) < world->bad_calls_in_100;

	if (world->now_ms < world->store_down_until_ms)
		return STORE_UNAVAILABLE;
	if (world->damage)
		return world->damage;
	if (host->action == LEASE_SWAP)
		return swap(host, bad);
	if (bad && !world_below(world, 3))
		return STORE_UNAVAILABLE;

	if (host->action == LEASE_MEMO) {
		world->memo_window_ms = max64(world->memo_window_ms, host->settings.window_ms);
		return STORE_OK;
	}

	world->count.reads++;
	if (host->action == LEASE_HEADER) {
		io->header = world->header;
	} else if (host->action == LEASE_GET) {
		if (world->slots[io->slot.worker].damaged)
			return STORE_CORRUPT;
		io->record = world->slots[io->slot.worker].visible.record;
		io->version = world->slots[io->slot.worker].visible.version;
	} else {
		for (uint32_t i = 0; i < world->slot_count; i++) {
			const struct sim_slot *slot = &world->slots[i];

			lease_visit(&host->lease, (struct slot){ SIM_DC, i },
				    slot->damaged ? NULL : &slot->visible.record,
				    slot->visible.version);
		}
	}
	return STORE_OK;
}

void sim_store_call(struct host *host)
{
	host->lease.io.cause = "a simulated fault";
	host->lease.io.result = call(host);
}
