// SPDX-License-Identifier: MIT
/* Every window in which anybody was allowed to issue ids, and the check that no two overlap. */
#include <stdlib.h>
#include <string.h>

#include "sim.h"

static struct window *window_of(struct host *host, uint32_t worker)
{
	return &host->world->slots[worker].windows[host->module.window];
}

static bool is_foreign(const struct window *window)
{
	static const uint8_t none[SNOWFLAKE_TOKEN_SIZE];

	return !memcmp(window->token, none, sizeof(none));
}

static bool is_promised(const struct world *world, const struct window *window)
{
	return window->start_ms < window->end_ms && !window->copied && window->era == world->era &&
	       !world->promise_void;
}

/* The durable record of the slot in @store, unless that is closed or lost. */
static const struct record *open_record(const struct sim_slot *slot, enum sim_store store)
{
	const struct sim_key *key = &slot->at[store];

	return key->damaged || record_is_closed(&key->durable.record) ? NULL : &key->durable.record;
}

static void check_stored(struct world *world, uint32_t worker, const struct window *window)
{
	const struct sim_slot *slot = &world->slots[worker];
	const struct record *record = open_record(slot, HOME) ?: open_record(slot, NEXT);

	if (record && is_promised(world, window) && !is_foreign(window) &&
	    window->end_ms > record->tenure.end_ms)
		world_violate(world, "the record of worker %u ends %lld ms before a window of %s",
			      worker, (long long)(window->end_ms - record->tenure.end_ms),
			      window->host);
}

void window_check_record(struct world *world, uint32_t worker)
{
	const struct sim_slot *slot = &world->slots[worker];
	const struct record *record = open_record(slot, HOME) ?: open_record(slot, NEXT);

	if (open_record(slot, HOME) && open_record(slot, NEXT))
		world_violate(world, "worker %u is open in both stores", worker);
	if (record && record_next_start(record, &world->header) < slot->named_ms)
		world_violate(world,
			      "the record of worker %u ends before an id that the admin named",
			      worker);
	for (size_t i = 0; i < slot->window_count; i++)
		check_stored(world, worker, &slot->windows[i]);
}

static void check(struct world *world, uint32_t worker, const struct window *ours)
{
	const struct sim_slot *slot = &world->slots[worker];

	if (!is_promised(world, ours))
		return;
	if (ours->start_ms < world->header.floor_ms)
		world_violate(world, "%s has a window before the floor", ours->host);
	check_stored(world, worker, ours);
	for (size_t i = 0; i < slot->window_count; i++) {
		const struct window *other = &slot->windows[i];

		if (other == ours || other->copied || other->era != ours->era)
			continue;
		if (max64(ours->start_ms, other->start_ms) < min64(ours->end_ms, other->end_ms))
			world_violate(world, "windows of %s and %s overlap in worker %u",
				      ours->host, other->host, worker);
		if (!is_foreign(ours) && token_same(ours->token, other->token))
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
	for (size_t i = 0; i < ARRAY_SIZE(host->copied_tokens); i++)
		window->copied |= token_same(host->copied_tokens[i], core->token);
	host->world->count.grants++;
	window_extend(host);
}

void window_extend(struct host *host)
{
	const struct sf_core *core = &host->module.core;
	struct window *window = window_of(host, core->worker);

	window->end_ms = max64(window->end_ms, core->not_after_ms);
	window->era = host->era;
	check(host->world, core->worker, window);
}

void window_cut(struct host *host, const struct sf_core *before, int64_t end_ms)
{
	const struct sim_slot *slot = &host->world->slots[before->worker];
	struct window *window = window_of(host, before->worker);

	/* Where two hosts were granted the very same time, neither can know of the other. */
	for (size_t i = 0; window->copied && i < slot->window_count; i++) {
		struct window *twin = &slot->windows[i];

		twin->copied |=
			token_same(twin->token, window->token) && twin->end_ms <= window->end_ms;
	}
	end_ms = max64(end_ms, max64(window->start_ms, before->slot_last_ms + 1));
	window->end_ms = min64(window->end_ms, max64(end_ms, window->lent_end_ms));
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

void window_lend(struct host *host, int64_t start_ms, int64_t end_ms)
{
	struct window *window = window_of(host, host->module.core.worker);

	window_check_id(host, start_ms);
	window_check_id(host, end_ms - 1);
	window->lent_end_ms = max64(window->lent_end_ms, end_ms);
}

void window_copy(struct host *host)
{
	const struct lease *lease = &host->lease;

	memcpy(host->copied_tokens[0], host->module.core.token, SNOWFLAKE_TOKEN_SIZE);
	memcpy(host->copied_tokens[1], lease->term.token, SNOWFLAKE_TOKEN_SIZE);
	memcpy(host->copied_tokens[2], lease->move.left.token, SNOWFLAKE_TOKEN_SIZE);
	if (host->module.core.granted)
		window_open(host);
}

void window_start_foreign(struct world *world, uint32_t worker, int64_t start_ms)
{
	struct window *window = add(&world->slots[worker]);

	*window = (struct window){ start_ms, INT64_MAX, .host = "billing", .era = world->era };
	world->slots[worker].foreign_runs = true;
	check(world, worker, window);
}

int64_t window_stop_foreign(struct world *world, uint32_t worker, int64_t clock_ms)
{
	struct sim_slot *slot = &world->slots[worker];
	struct window *window = slot->windows + slot->window_count;

	while (!is_foreign(--window))
		;
	window->end_ms = max64(window->start_ms, clock_ms + 1);
	slot->foreign_runs = false;
	return window->end_ms;
}
