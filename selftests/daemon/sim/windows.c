// SPDX-License-Identifier: MIT
/* Every window in which anybody was allowed to issue ids, and the check that no two overlap. */
#include <stdlib.h>
#include <string.h>

#include "sim.h"

static struct window *window_of(struct host *host, uint32_t worker)
{
	return &host->world->slots[worker].windows[host->module.window];
}

static void check(struct world *world, uint32_t worker, const struct window *ours)
{
	const struct sim_slot *slot = &world->slots[worker];

	if (ours->start_ms == ours->end_ms || world->promise_void)
		return;
	if (ours->start_ms < world->header.floor_ms)
		world_violate(world, "%s has a window before the floor", ours->host);
	if (ours->end_ms > slot->durable.record.tenure.end_ms)
		world_violate(world, "%s has a window that is not stored", ours->host);
	for (size_t i = 0; i < slot->window_count; i++) {
		const struct window *other = &slot->windows[i];

		if (other == ours)
			continue;
		if (max64(ours->start_ms, other->start_ms) < min64(ours->end_ms, other->end_ms))
			world_violate(world, "windows of %s and %s overlap in worker %u",
				      ours->host, other->host, worker);
		if (!memcmp(ours->token, other->token, sizeof(ours->token)))
			world_violate(world, "%s installed a token a second time", ours->host);
	}
}

static struct window *add(struct sim_slot *slot)
{
	slot->windows = reallocarray(slot->windows, ++slot->window_count, sizeof(*slot->windows));
	if (!slot->windows)
		abort();
	return memset(&slot->windows[slot->window_count - 1], 0, sizeof(*slot->windows));
}

void window_open(struct host *host)
{
	const struct sf_core *core = &host->module.core;
	struct sim_slot *slot = &host->world->slots[core->worker];
	struct window *window = add(slot);

	host->module.window = window - slot->windows;
	window->start_ms = core->not_before_ms;
	memcpy(window->token, core->token, sizeof(window->token));
	memcpy(window->host, host->name, sizeof(window->host));
	host->world->count.grants++;
	window_extend(host);
}

void window_extend(struct host *host)
{
	const struct sf_core *core = &host->module.core;
	struct window *window = window_of(host, core->worker);

	window->end_ms = max64(window->end_ms, core->not_after_ms);
	check(host->world, core->worker, window);
}

void window_cut(struct host *host, const struct sf_core *before, int64_t end_ms)
{
	struct window *window = window_of(host, before->worker);

	end_ms = max64(end_ms, max64(window->start_ms, before->slot_last_ms + 1));
	window->end_ms = min64(window->end_ms, end_ms);
}

void window_check_id(struct host *host, int64_t ms)
{
	const struct window *window;

	if (host->world->promise_void)
		return;
	window = window_of(host, host->module.core.worker);
	if (ms < window->start_ms || ms >= window->end_ms)
		world_violate(host->world, "%s issued an id outside its window", host->name);
}
