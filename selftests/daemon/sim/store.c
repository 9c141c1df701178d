// SPDX-License-Identifier: MIT
/* A store that does everything that store.h lets it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sim.h"

void sim_store_put(struct world *world, enum sim_store store, uint32_t worker,
		   const struct record *record)
{
	struct sim_key *key = &world->slots[worker].at[store];

	key->visible = (struct stored){ *record, ++key->last_version };
	key->durable = key->visible;
}

static bool apply(struct world *world, const struct late_write *write)
{
	struct sim_key *key = &world->slots[write->worker].at[write->store];
	const struct record *old = &key->visible.record, *record = &write->record;

	if (write->replaced.version != key->visible.version ||
	    (!key->damaged && !record_equal(&write->replaced.record, old))) {
		world->count.conflicts += write->replaced.version == key->visible.version;
		return false;
	}
	if (old->state == RECORD_HELD && !token_same(old->token, record->token) &&
	    record->state == RECORD_HELD && !strcmp(old->tenure.host, record->tenure.host) &&
	    world->now_ms < key->written_ms + change_watch_ms(old))
		key->spared_until_ms = world->now_ms + change_watch_ms(old);
	if (world->print_logs)
		printf("# %7lld ms, store %d, record %u: state %d, %lld to %lld, %s\n",
		       world->now_ms - SIM_START_MS, write->store, write->worker, record->state,
		       record->tenure.start_ms - SIM_START_MS, record->tenure.end_ms - SIM_START_MS,
		       record->tenure.host);
	key->visible = (struct stored){ *record, ++key->last_version };
	key->written_ms = world->now_ms;
	key->damaged = false;
	if (!write->not_durable)
		key->durable = key->visible;
	window_check_record(world, write->worker);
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

static struct late_write write_of(const struct host *host)
{
	const struct lease_io *io = &host->lease.io;

	return (struct late_write){
		host->store, io->slot.worker, { io->replaced, io->version }, .record = io->record
	};
}

void sim_store_delay_write(struct host *host)
{
	sim_store_write_later(host->world, write_of(host));
}

void sim_store_land(struct world *world, struct late_write *write)
{
	bool landed = apply(world, write);

	world->count.late_writes_landed += landed && !write->by_admin;
	if (landed && write->then)
		write->then(world, write);
	free(write);
}

void sim_store_damage(struct world *world, enum sim_store store, uint32_t worker, bool legible)
{
	struct sim_key *key = &world->slots[worker].at[store];

	/* Rule 12 does not cover a loss just after a host took the slot of its live namesake. */
	if (key->damaged || world->now_ms < key->spared_until_ms)
		return;
	/* The true record stays in @durable, for the checks. */
	key->damaged = true;
	key->remains =
		(struct store_remains){ .written_ms = world->has_file_times ? key->written_ms : 0 };
	if (legible && !record_is_closed(&key->durable.record)) {
		key->remains.record.state = key->durable.record.state;
		key->remains.record.tenure = key->durable.record.tenure;
	}
	key->durable.version = ++key->last_version;
	key->visible = key->durable;
}

void sim_store_crash(struct world *world, int64_t down_ms)
{
	for (uint32_t i = 0; i < world->slot_count; i++) {
		for (struct sim_key *key = world->slots[i].at; key < world->slots[i].at + STORES;
		     key++) {
			if (key->visible.version != key->durable.version)
				key->visible = key->durable;
		}
	}
	world->store_down_until_ms = world->now_ms + down_ms;
}

void sim_store_back_up(struct world *world)
{
	for (struct sim_slot *slot = world->slots; slot < world->slots + world->slot_count;
	     slot++) {
		slot->backup = slot->at[HOME];
		slot->backup.visible = slot->backup.durable;
	}
}

void sim_store_restore(struct world *world)
{
	world->era++;
	for (struct sim_slot *slot = world->slots; slot < world->slots + world->slot_count;
	     slot++) {
		slot->at[HOME] = slot->backup;
		slot->named_ms = 0;
	}
}

static enum store_result swap(struct host *host, bool bad)
{
	struct world *world = host->world;
	struct lease_io *io = &host->lease.io;
	enum write_fate fate = bad ? 1 + world_below(world, WRITE_FATES - 1) : world->next_write;
	struct late_write write = write_of(host);

	world->next_write = WRITE_ACKED;
	world->count.writes++;
	switch (fate) {
	case WRITE_ACKED:
		if (!apply(world, &write))
			return STORE_CONFLICT;
		io->version = world->slots[write.worker].at[write.store].last_version;
		host->era = world->era;
		return STORE_OK;
	case WRITE_REFUSED:
		return STORE_UNAVAILABLE;
	case WRITE_LATE:
		sim_store_delay_write(host);
		break;
	case WRITE_UNACKED:
	case WRITE_VOLATILE:
		write.not_durable = fate == WRITE_VOLATILE;
		apply(world, &write);
		break;
	default:
		break;
	}
	return STORE_UNKNOWN;
}

static enum store_result call_wrong_store(struct host *host)
{
	struct lease_io *io = &host->lease.io;

	/* Only store_id or a stamped grant lets a host tell. Any other is lucky here. */
	if (!*host->settings.store_id && !token_is_stamped(io->info.token))
		return STORE_UNAVAILABLE;
	if (host->action != LEASE_HEADER && host->action != LEASE_GET) {
		world_violate(host->world, "%s uses a wrong store", host->name);
		host->store = HOME;
	}
	io->header = host->world->header;
	io->identity = host->world->identities[WRONG];
	io->record = (struct record){ 0 };
	io->version = 1;
	return STORE_OK;
}

static enum store_result call(struct host *host)
{
	struct world *world = host->world;
	struct lease_io *io = &host->lease.io;
	bool bad = world_below(world, 100) < world->bad_calls_in_100;

	if (host->store == WRONG)
		return call_wrong_store(host);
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
		if (world->gives_ids)
			strcpy(world->identities[host->store].id, SIM_STORE_ID);
		io->header = world->header;
		io->identity = world->identities[host->store];
	} else if (host->action == LEASE_GET) {
		const struct sim_key *key = &world->slots[io->slot.worker].at[host->store];

		if (key->damaged)
			return STORE_CORRUPT;
		io->record = key->visible.record;
		io->version = key->visible.version;
	} else {
		world->count.lists++;
		for (uint32_t i = 0; i < world->slot_count; i++) {
			const struct sim_key *key = &world->slots[i].at[host->store];

			lease_visit(&host->lease, (struct slot){ SIM_DC, i },
				    key->damaged ? NULL : &key->visible.record,
				    key->visible.version);
		}
	}
	return STORE_OK;
}

void sim_store_call(struct host *host)
{
	host->lease.io.cause = "a simulated fault";
	host->lease.io.result = call(host);
}
