// SPDX-License-Identifier: MIT
/* The module as uapi/snowflake.h describes it, and the check of every window that it is given. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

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
	module->cloned = false;
	module->info = (struct snowflake_info){
		.generation = world_random(host->world),
		.epoch_ms = header->epoch_ms,
		.end_ms = header->epoch_ms + (1LL << header->time_bits),
		.max_wait_ms = 10,
		.time_bits = header->time_bits,
		.dc_bits = header->dc_bits,
		.worker_bits = header->worker_bits,
		.seq_bits = header->seq_bits,
	};
}

static void drop_grant(struct snowflake_info *info)
{
	info->generation++;
	info->flags = 0;
	info->not_before_ms = 0;
	info->not_after_ms = 0;
	memset(info->token, 0, sizeof(info->token));
}

void module_announce_clone(struct host *host)
{
	drop_grant(&host->module.info);
	host->module.cloned = true;
}

static enum snowflake_state judge(struct host *host)
{
	struct snowflake_info *info = &host->module.info;

	info->now_ms = host_clock_ms(host);
	info->resume_ms = max64(info->last_ms, info->not_before_ms);
	if (host->module.cloned)
		return SNOWFLAKE_STATE_CLONED;
	if (!host->powered || !info->flags)
		return SNOWFLAKE_STATE_UNCONFIGURED;
	if (info->now_ms < info->epoch_ms || info->now_ms >= info->end_ms)
		return SNOWFLAKE_STATE_OUT_OF_RANGE;
	if (info->now_ms >= info->not_after_ms)
		return SNOWFLAKE_STATE_EXPIRED;
	if (info->now_ms < info->resume_ms)
		return SNOWFLAKE_STATE_CLOCK_BEHIND;
	return SNOWFLAKE_STATE_READY;
}

enum snowflake_state module_read(struct host *host)
{
	struct snowflake_info *info = &host->module.info;
	enum snowflake_state state = judge(host);

	if (state == SNOWFLAKE_STATE_READY) {
		info->last_ms = info->now_ms;
		host->module.newest_ms[info->worker] = info->now_ms;
	}
	return state;
}

static struct window *current_window(struct host *host)
{
	return &host->world->slots[host->module.info.worker].windows[host->module.window];
}

static void check_window(struct host *host)
{
	struct world *world = host->world;
	const struct sim_slot *slot = &world->slots[host->module.info.worker];
	const struct window *ours = current_window(host);

	if (ours->start_ms == ours->end_ms || world->promise_void)
		return;
	if (ours->start_ms < world->header.floor_ms)
		world_violate(world, "%s has a window before the floor", host->name);
	if (ours->end_ms > slot->durable.record.tenure.end_ms)
		world_violate(world, "%s has a window that is not stored", host->name);
	for (size_t i = 0; i < slot->window_count; i++) {
		const struct window *other = &slot->windows[i];

		if (other == ours)
			continue;
		if (max64(ours->start_ms, other->start_ms) < min64(ours->end_ms, other->end_ms))
			world_violate(world, "windows of %s and %s overlap in worker %u",
				      ours->host, other->host, host->module.info.worker);
		if (!memcmp(ours->token, other->token, sizeof(ours->token)))
			world_violate(world, "%s installed a token a second time", host->name);
	}
}

static void open_window(struct host *host)
{
	const struct snowflake_info *info = &host->module.info;
	struct sim_slot *slot = &host->world->slots[info->worker];
	struct window *window;

	host->module.window = slot->window_count++;
	slot->windows = reallocarray(slot->windows, slot->window_count, sizeof(*window));
	if (!slot->windows)
		abort();
	window = current_window(host);
	window->start_ms = info->not_before_ms;
	window->end_ms = info->not_after_ms;
	memcpy(window->token, info->token, sizeof(window->token));
	memcpy(window->host, host->name, sizeof(window->host));
	host->world->count.grants++;
	check_window(host);
}

static int set_grant(struct host *host, struct snowflake_set *set)
{
	struct snowflake_info *info = &host->module.info;

	if (set->generation != info->generation)
		return -ECANCELED;
	if (set->worker >= host->world->slot_count)
		return -EDOM;
	if (set->not_before_ms < 0 || set->not_after_ms < set->not_before_ms)
		return -EINVAL;
	host->module.cloned = false;
	set->generation = ++info->generation;
	info->flags = SNOWFLAKE_INFO_GRANTED;
	info->dc = set->dc;
	info->worker = set->worker;
	info->not_before_ms = set->not_before_ms;
	info->not_after_ms = set->not_after_ms;
	memcpy(info->token, set->token, sizeof(info->token));
	if (set->flags & SNOWFLAKE_SET_REWIND)
		info->last_ms = host->module.newest_ms[set->worker];
	open_window(host);
	return 0;
}

static int check_grant(const struct module *module, uint64_t generation)
{
	if (generation != module->info.generation)
		return -ECANCELED;
	if (module->cloned)
		return -ESTALE;
	return module->info.flags ? 0 : -ENODATA;
}

static int extend_grant(struct host *host, const struct snowflake_extend *extend)
{
	int err = check_grant(&host->module, extend->generation);

	if (err)
		return err;
	if (extend->not_after_ms < host->module.info.not_after_ms)
		return -EINVAL;
	host->module.info.not_after_ms = extend->not_after_ms;
	current_window(host)->end_ms = extend->not_after_ms;
	check_window(host);
	return 0;
}

static int revoke_grant(struct host *host, struct snowflake_revoke *revoke)
{
	struct snowflake_info *info = &host->module.info;
	int err = check_grant(&host->module, revoke->generation);

	if (err)
		return err;
	revoke->end_ms = max64(info->not_before_ms, host->module.newest_ms[info->worker] + 1);
	current_window(host)->end_ms = min64(revoke->end_ms, info->not_after_ms);
	drop_grant(info);
	revoke->generation = info->generation;
	return 0;
}

void module_ioctl(struct host *host)
{
	struct lease_io *io = &host->lease.io;

	io->err = 0;
	if (host->action == LEASE_SET) {
		io->err = set_grant(host, &io->set);
	} else if (host->action == LEASE_EXTEND) {
		io->err = extend_grant(host, &io->extend);
	} else if (host->action == LEASE_REVOKE) {
		io->err = revoke_grant(host, &io->revoke);
	} else {
		host->module.info.state = judge(host);
		io->info = host->module.info;
	}
	if (io->err && io->err != -ECANCELED)
		world_violate(host->world, "%s misused the module: %s", host->name,
			      strerror(-io->err));
}
