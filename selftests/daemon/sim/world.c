// SPDX-License-Identifier: MIT
/* Virtual time and chance. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/lease/handover.h"
#include "sim.h"

void *must_alloc(size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (!memory)
		abort();
	return memory;
}

struct world *world_create(uint64_t seed, unsigned int worker_bits, size_t host_room)
{
	struct world *world = must_alloc(1, sizeof(*world));

	world->random = seed;
	world->now_ms = SIM_START_MS;
	world->header = (struct store_header){ SIM_EPOCH_MS, SIM_START_MS, 41, 1, worker_bits, 11 };
	world->slot_count = 1U << worker_bits;
	world->slots = must_alloc(world->slot_count, sizeof(*world->slots));
	world->identities[WRONG] =
		(struct store_identity){ .id = "bad00000000000000000000000000000" };
	world->gives_ids = true;
	world->network_ms = 15;
	for (uint32_t i = 0; i < world->slot_count; i++) {
		const struct record unused = { 0 }, awaited = handover_awaited();

		sim_store_put(world, HOME, i, &unused);
		sim_store_put(world, NEXT, i, &awaited);
	}
	world->host_room = host_room;
	world->hosts = must_alloc(host_room, sizeof(*world->hosts));
	return world;
}

void world_destroy(struct world *world)
{
	for (size_t i = 0; i < world->host_count; i++)
		host_free(&world->hosts[i]);
	for (uint32_t i = 0; i < world->slot_count; i++)
		free(world->slots[i].windows);
	for (size_t i = 0; i < world->event_count; i++)
		free(world->events[i].write);
	free(world->events);
	free(world->hosts);
	free(world->slots);
	free(world);
}

/* SplitMix64. */
uint64_t world_random(struct world *world)
{
	uint64_t bits = world->random += 0x9e3779b97f4a7c15ULL;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
	return bits ^ bits >> 31;
}

int64_t world_below(struct world *world, int64_t limit)
{
	return world_random(world) % limit;
}

void world_violate(struct world *world, const char *format, ...)
{
	va_list args;

	if (world->violation[0])
		return;
	va_start(args, format);
	vsnprintf(world->violation, sizeof(world->violation), format, args);
	va_end(args);
	if (world->print_logs)
		printf("# %7lld ms, VIOLATION: %s\n", world->now_ms - SIM_START_MS,
		       world->violation);
}

static bool before(const struct event *a, const struct event *b)
{
	return a->at_ms != b->at_ms ? a->at_ms < b->at_ms : a->order < b->order;
}

/* The events are a binary heap. */
void world_schedule(struct world *world, struct event event)
{
	size_t at = world->event_count++;

	if (at == world->event_room) {
		world->event_room = 2 * at + 64;
		world->events = reallocarray(world->events, world->event_room, sizeof(event));
		if (!world->events)
			abort();
	}
	event.order = world->event_order++;
	for (; at && before(&event, &world->events[(at - 1) / 2]); at = (at - 1) / 2)
		world->events[at] = world->events[(at - 1) / 2];
	world->events[at] = event;
}

static struct event take_first(struct world *world)
{
	struct event *events = world->events;
	struct event first = events[0], last = events[--world->event_count];
	size_t at = 0;

	for (size_t child = 1; child < world->event_count; child = 2 * at + 1) {
		if (child + 1 < world->event_count && before(&events[child + 1], &events[child]))
			child++;
		if (!before(&events[child], &last))
			break;
		events[at] = events[child];
		at = child;
	}
	events[at] = last;
	return first;
}

void world_run(struct world *world, int64_t duration_ms)
{
	int64_t until_ms = world->now_ms + duration_ms;

	while (world->event_count && world->events[0].at_ms <= until_ms) {
		struct event event = take_first(world);

		world->now_ms = event.at_ms;
		if (event.write) {
			sim_store_land(world, event.write);
			continue;
		}
		if (event.ticket == event.host->ticket && world->interfere)
			world->interfere(event.host);
		if (event.ticket == event.host->ticket)
			host_advance(event.host);
	}
	world->now_ms = until_ms;
}
