// SPDX-License-Identifier: MIT
/* A host, its supervisor and its daemon: the simulation's counterpart of actions.c and loop.c. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sim.h"

#define RESTART_MS 1000

static void log_for_host(const struct lease *lease, int priority, const char *text)
{
	struct host *host = (void *)((char *)lease - offsetof(struct host, lease));
	struct world *world = host->world;

	(void)priority;
	world->count.adoptions += !strncmp(text, "adopted", 7);
	world->count.twins += !strncmp(text, "a copy", 6);
	world->count.give_backs += !strncmp(text, "giving back", 11);
	if (!strncmp(text, "the record was repaired", 23)) {
		struct sim_slot *slot = &world->slots[lease->term.slot.worker];

		world->count.resumes++;
		/* A named id that the holder is past is its own affair. */
		if (slot->named_ms <= max64(host_clock_ms(host), host->module.core.last_ms) + 1)
			slot->named_ms = 0;
	}
	world->count.wrong_stores += !strncmp(text, "this host's grant came", 22);
	if (!strncmp(text, "the store went back", 19)) {
		if (host->store == WRONG)
			world_violate(world, "%s stopped its ids over a wrong store", host->name);
		world->count.fences++;
		host->fenced = true;
	}
	if (world->print_logs)
		printf("# %7lld ms, %s on %d: %s\n", world->now_ms - SIM_START_MS, host->name,
		       (int)lease->shown.worker, text);
	if (host->log) {
		size_t used = strlen(host->log);

		if (used > SIM_LOG_SIZE - LEASE_TEXT_SIZE)
			used = 0;
		snprintf(host->log + used, SIM_LOG_SIZE - used, "%s\n", text);
	}
}

bool host_said(const struct host *host, const char *text)
{
	return strstr(host->log, text);
}

struct host *host_add(struct world *world, const char *name, uint32_t worker, int64_t window_ms)
{
	struct host *host = &world->hosts[world->host_count++];

	host->world = world;
	snprintf(host->name, sizeof(host->name), "%s", name);
	host->settings = (struct lease_settings){
		.slot = { SIM_DC, worker },
		.host = host->name,
		.window_ms = window_ms,
		.max_clock_jump_ms = 86400000,
		.shared_store = true,
		.log = log_for_host,
	};
	host->module.newest_ms = must_alloc(world->slot_count, sizeof(int64_t));
	host->log = world->keep_logs ? must_alloc(1, SIM_LOG_SIZE) : NULL;
	return host;
}

void host_free(struct host *host)
{
	lease_destroy(&host->lease);
	free(host->module.newest_ms);
	free(host->log);
	free(host->lender);
}

/* A host has one event at a time. */
static void advance_in(struct host *host, int64_t delay_ms)
{
	struct event event = { .host = host, .ticket = ++host->ticket };

	event.at_ms = host->world->now_ms + max64(delay_ms, 0);
	world_schedule(host->world, event);
}

void host_kill(struct host *host)
{
	if (host->running && host->action == LEASE_SWAP && !host->performed)
		sim_store_delay_write(host);
	host->running = false;
	host->ticket++;
	if (host->powered && host->world->supervised)
		advance_in(host, world_below(host->world, RESTART_MS));
}

void host_start(struct host *host, bool release_only)
{
	struct lease_settings settings = host->settings;

	host_kill(host);
	host->store = host->configured_store;
	settings.release_only = release_only;
	lease_destroy(&host->lease);
	if (lease_init(&host->lease, &settings, host->world->header.worker_bits))
		abort();
	host->running = true;
	host->action = LEASE_SLEEP;
	host->performed = true;
	advance_in(host, 0);
}

void host_power_off(struct host *host)
{
	host->powered = false;
	host_kill(host);
}

void host_boot(struct host *host)
{
	host->powered = true;
	host->reboot_after_release = false;
	host->booted_at_ms = host->world->now_ms;
	module_load(host);
	host_start(host, false);
}

bool host_asleep(const struct host *host)
{
	return host->running && host->action == LEASE_SLEEP;
}

void host_wake(struct host *host)
{
	if (host_asleep(host))
		advance_in(host, 0);
}

void host_set_skew(struct host *host, int64_t skew_ms)
{
	host->skew_ms = skew_ms;
	host_wake(host);
}

static void *duplicate(const void *memory, size_t count, size_t size)
{
	return memory ? memcpy(must_alloc(count, size), memory, count * size) : NULL;
}

void host_snapshot(const struct host *host, struct host *snapshot)
{
	uint32_t slots = host->world->slot_count;

	*snapshot = *host;
	snapshot->settings.host = snapshot->name;
	snapshot->lease.settings.host = snapshot->name;
	snapshot->lease.pool.entries =
		duplicate(host->lease.pool.entries, slots, sizeof(struct pool_entry));
	snapshot->module.newest_ms = duplicate(host->module.newest_ms, slots, sizeof(int64_t));
	snapshot->log = duplicate(host->log, 1, SIM_LOG_SIZE);
}

void host_restore(struct host *host, const struct host *snapshot, bool announced)
{
	uint32_t ticket;

	host_power_off(host);
	ticket = host->ticket;
	host_free(host);
	host_snapshot(snapshot, host);
	host->ticket = ticket;
	if (announced)
		module_announce_clone(host);
	else
		window_copy(host);
	host->world->count.untold += !announced;
	advance_in(host, 0);
}

static void exited(struct host *host)
{
	host->failed_exits += host->action == LEASE_FAILED;
	if (host->reboot_after_release)
		host_boot(host);
	else
		host_kill(host);
}

static void step(struct host *host)
{
	struct world *world = host->world;
	struct lease_io *io = &host->lease.io;
	const uint64_t token[2] = { world_random(world), world_random(world) };

	memcpy(io->random.token, token, sizeof(token));
	io->random.dice = world_random(world);
	io->now_ms = host_clock_ms(host);
	io->uptime_ms = world->now_ms - host->booted_at_ms;
	host->action = lease_step(&host->lease);
	world->digest = world->digest * 31 + host->action + world->now_ms;

	host->performed = host->action == LEASE_SLEEP;
	if (host->action == LEASE_SLEEP)
		advance_in(host, io->wake_ms - io->uptime_ms);
	else if (host->action == LEASE_DONE || host->action == LEASE_FAILED)
		exited(host);
	else
		advance_in(host,
			   world_below(world, host->action < LEASE_HEADER ? 2 : world->network_ms));
}

void host_advance(struct host *host)
{
	struct world *world = host->world;

	module_read(host);
	if (host->paused_until_ms > world->now_ms) {
		advance_in(host, host->paused_until_ms - world->now_ms);
	} else if (!host->running) {
		host_start(host, false);
	} else if (host->performed) {
		step(host);
	} else if (host->action < LEASE_HEADER) {
		host->performed = true;
		module_ioctl(host);
		module_read(host);
		advance_in(host, 0);
	} else {
		host->performed = true;
		sim_store_call(host);
		advance_in(host, world_below(world, world->network_ms));
	}
}
