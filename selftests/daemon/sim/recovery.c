// SPDX-License-Identifier: MIT
/* Once a fault has ended, a host with a right clock and a slot to take has a grant within 5 s. */
#include "core/state.h"
#include "sim.h"

#define RECOVERY_MS 5000

static bool may_take(const struct host *host, uint32_t worker)
{
	const struct sim_key *key = &host->world->slots[worker].at[host->store];
	const struct record *record = &key->visible.record;
	uint32_t wanted = host->lease.settings.slot.worker;

	if (key->damaged || (wanted != LEASE_AUTO && wanted != worker))
		return false;
	if (record->state == RECORD_HELD)
		return host->module.core.granted &&
		       token_same(record->token, host->module.core.token);
	return record->state != RECORD_RESERVED && record->tenure.end_ms <= host_clock_ms(host);
}

static bool is_starved(struct host *host)
{
	const struct world *world = host->world;
	enum snowflake_state state = sf_core_state(&host->module.core, host_clock_ms(host));

	/* A grant that starts later is a wait that the protocol needs. */
	if (state == SNOWFLAKE_STATE_READY || state == SNOWFLAKE_STATE_CLOCK_BEHIND)
		return false;
	if (!host->powered || host->paused_until_ms > world->now_ms ||
	    world->store_down_until_ms > world->now_ms || host->store == WRONG ||
	    world->identities[host->store].stage == STAGE_LEAVING)
		return false;
	/* That fault lasts until the repair. */
	if (world->slots[host->module.core.worker].at[host->store].damaged)
		return false;
	for (uint32_t worker = 0; worker < world->slot_count; worker++) {
		if (may_take(host, worker))
			return true;
	}
	return false;
}

void recovery_check(struct host *host)
{
	struct world *world = host->world;

	if (!is_starved(host))
		host->starved_since_ms = 0;
	else if (!host->starved_since_ms)
		host->starved_since_ms = world->now_ms;
	else if (world->now_ms - host->starved_since_ms > RECOVERY_MS)
		world_violate(world, "%s has had a slot to take for 5 s: %s", host->name,
			      host->lease.problem);
}
