// SPDX-License-Identifier: MIT
/* A host's module: the real generator on the host's clock. It reports each grant to windows.c. */
#include <errno.h>
#include <string.h>

#include "core/grant.h"
#include "core/read.h"
#include "core/state.h"
#include "sim.h"

int64_t host_clock_ms(const struct host *host)
{
	return host->world->now_ms + host->skew_ms;
}

void module_load(struct host *host)
{
	const struct store_header *header = &host->world->header;
	struct module *module = &host->module;

	memset(module->newest_ms, 0, host->world->slot_count * sizeof(*module->newest_ms));
	module->last_id = 0;
	module->core = (struct sf_core){
		.layout = { header->epoch_ms, header->time_bits, header->dc_bits,
			    header->worker_bits, header->seq_bits },
		.generation = world_random(host->world),
		.max_wait_ms = SF_DEFAULT_MAX_WAIT_MS,
		.max_ahead_ms = host->max_ahead_ms,
	};
	if (host->lender)
		lender_boot(host);
}

void module_announce_clone(struct host *host)
{
	sf_core_clone(&host->module.core);
}

enum snowflake_state module_read(struct host *host)
{
	struct module *module = &host->module;
	const struct sf_ask ask = {
		.now_ns = host_clock_ms(host) * SF_NS_PER_MS,
		.mono_ns = (host->world->now_ms - host->booted_at_ms) * SF_NS_PER_MS,
		.want = SF_RUN_MAX,
	};
	struct sf_sharing sharing = {};
	struct sf_share share = { .key = 1 };
	enum snowflake_state state = sf_core_state(&module->core, host_clock_ms(host));
	struct sf_run run;

	if (!host->powered)
		return SNOWFLAKE_STATE_UNCONFIGURED;
	if (host->healthy && state != SNOWFLAKE_STATE_READY)
		world_violate(host->world, "%s was healthy, and failed a read: %s; %s", host->name,
			      sf_state_name(state), host->lease.problem);
	if (!host->idle && !sf_core_cut(&module->core, &sharing, &share, &ask, &run)) {
		if (run.first <= module->last_id)
			world_violate(host->world, "the ids of %s went back", host->name);
		module->last_id = run.first + run.count - 1;
		host->world->count.ids_ahead += run.ms > host_clock_ms(host);
		window_check_id(host, run.ms);
	}
	if (host->lender)
		lender_step(host);
	return state;
}

static s64 remember_slot(void *table, u32 dc __attribute__((unused)), u32 worker, s64 ms)
{
	int64_t *newest_ms = table;

	newest_ms[worker] = sf_max(newest_ms[worker], ms);
	return newest_ms[worker];
}

static int set_grant(struct host *host, struct snowflake_set *set)
{
	struct module *module = &host->module;
	const struct sf_core before = module->core;
	int err;

	err = sf_core_set(&module->core, set, remember_slot, module->newest_ms);
	if (err)
		return err;
	if (set->flags & SNOWFLAKE_SET_REWIND)
		module->last_id = 0;
	if (before.granted && token_same(before.token, set->token)) {
		bool stamps = memcmp(before.token, set->token, sizeof(set->token));

		if (set->worker != before.worker || set->not_before_ms != before.not_before_ms ||
		    (set->not_after_ms > before.not_after_ms && !stamps))
			world_violate(host->world,
				      "%s set a token again, and not to shorten or stamp it",
				      host->name);
		host->world->count.restamps += stamps;
		if (stamps)
			window_extend(host);
		else
			window_cut(host, &before, set->not_after_ms);
		return 0;
	}
	if (before.granted)
		window_cut(host, &before, 0);
	window_open(host);
	return 0;
}

void module_ioctl(struct host *host)
{
	struct sf_core *core = &host->module.core;
	const struct sf_core before = *core;
	struct lease_io *io = &host->lease.io;

	io->err = 0;
	if (host->action == LEASE_SET) {
		io->err = set_grant(host, &io->set);
	} else if (host->action == LEASE_EXTEND) {
		io->err = sf_core_extend(core, &io->extend);
		if (!io->err)
			window_extend(host);
	} else if (host->action == LEASE_REVOKE) {
		io->err = sf_core_revoke(core, &io->revoke);
		if (!io->err)
			window_cut(host, &before, 0);
	} else {
		sf_core_info(core, host_clock_ms(host), &io->info);
	}
	if (!io->err && host->lender)
		lender_after_ioctl(host, &before);
	if (io->err && io->err != -ECANCELED)
		world_violate(host->world, "%s misused the module: %s", host->name,
			      strerror(-io->err));
}
