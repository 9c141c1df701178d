// SPDX-License-Identifier: MIT
/*
 * Seeded storms of faults and of an admin's commands, each followed by a calm.
 * No two windows of a slot may overlap. In the calm every host must get ids, and
 * keep them, within RECOVERY_MS of the last time that the storm has used up; and
 * none may go 5 s without a slot that it could take.
 *
 *	simulate		10,000 small fleets and one of 1,024 hosts
 *	simulate FIRST COUNT	those small seeds; with a count of 1, every log line
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sim/sim.h"

/* Most fleets have short windows. The rest have ones that are renewed as seldom as any. */
#define WINDOW_MS (3000 * scale)
#define STORM_MS  (30 * WINDOW_MS)
/* What recovery may take once the last recorded window has ended. */
#define RECOVERY_MS (20 * WINDOW_MS)
#define TICK_MS	    500
#define SMALL_FLEET 6
#define SPARE_HOSTS 4

enum fault {
	KILL,
	POWER_CUT,
	SHUTDOWN,
	PAUSE,
	CLOCK_STEP,
	SNAPSHOT,
	RESTORE,
	FORK,
	UNTOLD_RESTORE,
	UNTOLD_FORK,
	AHEAD,
	MOVE,
	RESERVE,
	DELAY,
	DAMAGE,
	STORE_CRASH,
	WRONG_URL,
	MIGRATE,
	BACKUP,
	FAULTS,
};

#define UNTOLD (1U << UNTOLD_RESTORE | 1U << UNTOLD_FORK)
#define COPIES (1U << SNAPSHOT | 1U << RESTORE | 1U << FORK | UNTOLD)

struct storm {
	size_t hosts; /* those that must recover; the rest are switched off in the calm */
	int64_t one_in; /* events for each fault */
	unsigned int enabled; /* a bit for each fault, since some hide others */
	struct host snapshot, *snapshot_of;
	int64_t snapshot_ms;
	bool backed_up;
};

static uint64_t fault_counts[FAULTS];
static struct counts total;
static int64_t scale = 1;
static bool verbose;

/* Up to 16 windows, and as often a few milliseconds as many seconds. */
static int64_t some_time(struct world *world)
{
	return world_below(world, (12 << world_below(world, 13)) * scale);
}

static int64_t some_skew(struct world *world)
{
	return world_below(world, 2) ? some_time(world) : -some_time(world);
}

static void move(struct host *host)
{
	struct slot target = host->settings.slot;

	admin_attend(host);
	if (!host_asleep(host) || host->lease.settings.release_only)
		return;
	/* The calm gives a host its own worker back. */
	if (target.worker != LEASE_AUTO)
		target.worker = world_below(host->world, host->world->slot_count);
	lease_move(&host->lease, target);
	host_wake(host);
}

static void delay(struct host *host, uint32_t first)
{
	struct world *world = host->world;
	uint32_t last = min64(first + world_below(world, 4), world->slot_count - 1);
	change_fn *later = world_below(world, 2) ? change_delay : change_unreserve;
	change_fn *apply = world_below(world, 2) ? later : change_undelay;
	int64_t floor_ms = world->now_ms + some_skew(world);

	if (apply == change_undelay && world_below(world, 2))
		floor_ms = CHANGE_NO_FLOOR;
	admin_delay(host, apply, first, last, floor_ms, world_below(world, 2));
}

static void damage(struct host *host, uint32_t worker)
{
	struct world *world = host->world;
	int64_t id_ms = world_below(world, 2) ? world->now_ms + some_skew(world) : CHANGE_NO_FLOOR;

	if (!admin_repair_after(host, worker, id_ms))
		sim_store_damage(world, host->configured_store == NEXT ? NEXT : HOME, worker,
				 world_below(world, 2));
	if (world_below(world, 2))
		admin_repair_after(host, worker, id_ms);
}

static bool is_migrating(const struct world *world)
{
	return world->identities[HOME].stage == STAGE_LEAVING;
}

/* With a restart, and at times with a release before it. */
static void change_url(struct host *host, enum sim_store store)
{
	if (!world_below(host->world, 4))
		host_start(host, true);
	else
		host_kill(host);
	host->configured_store = store;
}

static void migrate(struct host *host, uint32_t worker)
{
	struct world *world = host->world;

	admin_migrate(host, worker);
	if (!world_below(world, 4))
		admin_migrate_all(host);
	if (!world_below(world, 3))
		change_url(host, world_below(world, 4) ? NEXT : HOME);
}

static void back_up_or_restore(struct storm *storm, struct world *world)
{
	if (!storm->backed_up)
		sim_store_back_up(world);
	else if (!world->era)
		sim_store_restore(world);
	storm->backed_up = true;
}

/* The VM goes on from the moment of its snapshot, and may be shut down or restarted at once. */
static void restore_untold(struct storm *storm, struct host *host)
{
	struct world *world = host->world;
	int64_t age_ms = world->now_ms - storm->snapshot_ms;

	host_restore(host, &storm->snapshot, false);
	host->booted_at_ms += age_ms;
	host->skew_ms -= world_below(world, 2) * age_ms;
	if (world_below(world, 2))
		host_start(host, world_below(world, 2));
}

static void inject(struct storm *storm, struct host *host, enum fault fault)
{
	struct world *world = host->world;
	uint32_t worker = world_below(world, world->slot_count);

	switch (fault) {
	case KILL:
		host_kill(host);
		break;
	case POWER_CUT:
		host->skew_ms = some_skew(world);
		host_boot(host);
		break;
	case SHUTDOWN:
		host->reboot_after_release = true;
		host_start(host, true);
		break;
	case PAUSE:
		host->paused_until_ms = world->now_ms + some_time(world);
		break;
	case CLOCK_STEP:
		host_set_skew(host, some_skew(world));
		break;
	case SNAPSHOT:
		host_free(&storm->snapshot);
		host_snapshot(host, &storm->snapshot);
		storm->snapshot_of = host;
		storm->snapshot_ms = world->now_ms;
		break;
	case RESTORE:
		if (storm->snapshot_of)
			host_restore(storm->snapshot_of, &storm->snapshot, true);
		break;
	case FORK:
		if (world->host_count < world->host_room)
			host_restore(host_add(world, "", 0, 0), host, true);
		break;
	case UNTOLD_RESTORE:
		if (storm->snapshot_of)
			restore_untold(storm, storm->snapshot_of);
		break;
	case UNTOLD_FORK:
		if (storm->snapshot_of && world->host_count < world->host_room)
			restore_untold(storm, host_add(world, "", 0, 0));
		break;
	case AHEAD:
		host->max_ahead_ms = world_below(world, 3) ? some_time(world) * 4 : 0;
		host->module.core.max_ahead_ms = host->max_ahead_ms;
		break;
	case MOVE:
		move(host);
		break;
	case RESERVE:
		if (!admin_unreserve(host, worker))
			admin_reserve(host, worker);
		break;
	case DELAY:
		delay(host, worker);
		break;
	case DAMAGE:
		damage(host, worker);
		break;
	case WRONG_URL:
		change_url(host, host->configured_store == WRONG ? HOME : WRONG);
		break;
	case MIGRATE:
		migrate(host, worker);
		break;
	case BACKUP:
		back_up_or_restore(storm, world);
		break;
	default:
		/* One store for the fleet, so it must not fail once for each host. */
		if (world_below(world, storm->hosts) < 4)
			sim_store_crash(world, some_time(world) / 4);
	}
}

static void interfere(struct host *host)
{
	struct world *world = host->world;
	struct storm *storm = world->context;
	enum fault fault;

	if (world_below(world, storm->one_in))
		return;
	world->gives_ids |= !world_below(world, 16);
	fault = world_below(world, FAULTS);
	if (!(storm->enabled >> fault & 1))
		return;
	fault_counts[fault]++;
	if (verbose)
		printf("# %7lld ms, %s: fault %d\n", world->now_ms - SIM_START_MS, host->name,
		       fault);
	inject(storm, host, fault);
}

static enum sim_store last_store(const struct world *world)
{
	return is_migrating(world) ? NEXT : HOME;
}

static int64_t latest_trace_ms(const struct world *world)
{
	int64_t latest_ms = world->now_ms;

	for (uint32_t i = 0; i < world->slot_count; i++)
		latest_ms =
			max64(latest_ms,
			      world->slots[i].at[last_store(world)].visible.record.tenure.end_ms);
	for (size_t i = 0; i < world->host_count; i++)
		latest_ms = max64(latest_ms, world->hosts[i].paused_until_ms);
	return latest_ms;
}

/* Returns a host that had no ids at some time, or NULL. */
static const struct host *run_calmly(struct world *world, size_t hosts, int64_t ms)
{
	const struct host *starved = NULL;

	for (; ms > 0; ms -= TICK_MS) {
		world_run(world, TICK_MS);
		for (struct host *host = world->hosts; host < world->hosts + hosts; host++) {
			admin_attend(host);
			if (module_read(host) != SNOWFLAKE_STATE_READY)
				starved = host;
			if (hosts <= SMALL_FLEET)
				recovery_check(host);
		}
	}
	return starved;
}

static void repair_all(struct world *world, enum sim_store store)
{
	world->hosts->configured_store = store;
	for (uint32_t i = 0; i < world->slot_count; i++)
		admin_repair(world->hosts, i);
}

static void finish_migration(struct world *world, size_t hosts)
{
	repair_all(world, HOME);
	repair_all(world, NEXT);
	for (int rounds = 0; !admin_migrate_all(world->hosts); rounds++) {
		if (rounds == 40) {
			world_violate(world, "migrate does not finish");
			return;
		}
		run_calmly(world, hosts, WINDOW_MS);
	}
}

static void calm(struct world *world, size_t hosts)
{
	const struct host *starved;
	int64_t deadline_ms;

	world->interfere = NULL;
	world->bad_calls_in_100 = 0;
	for (struct host *host = world->hosts; host < world->hosts + world->host_count; host++) {
		host->configured_store = last_store(world);
		if (host->store != host->configured_store)
			host_kill(host);
		if (host < world->hosts + hosts)
			host_set_skew(host, world_below(world, 100) - 50);
		else
			host_power_off(host);
	}
	/* Writes from the storm are still on their way. */
	run_calmly(world, hosts, 8 * WINDOW_MS);
	world->hurried_admin = true;
	if (is_migrating(world))
		finish_migration(world, hosts);
	repair_all(world, last_store(world));
	for (uint32_t i = 0; i < world->slot_count; i++)
		admin_unreserve(world->hosts, i);
	for (struct host *host = world->hosts; host < world->hosts + hosts; host++) {
		if (host->lease.settings.slot.worker != host->settings.slot.worker ||
		    host->lease.move.state == MOVE_WANTED)
			host_kill(host);
	}
	deadline_ms = max64(latest_trace_ms(world), world->now_ms + 16 * WINDOW_MS) + RECOVERY_MS;

	for (int steady = 0; steady < 4 && !world->violation[0];
	     steady = starved ? 0 : steady + 1) {
		starved = run_calmly(world, hosts, WINDOW_MS);
		if (starved && world->now_ms > deadline_ms)
			world_violate(world, "%s gets no ids: %s", starved->name,
				      starved->lease.problem);
	}
}

/* `who` may have forgotten a window, but must not name another host for it. */
static void check_history(struct world *world)
{
	for (uint32_t worker = 0; worker < world->slot_count; worker++) {
		const struct sim_slot *slot = &world->slots[worker];
		const struct record *record = &slot->at[last_store(world)].visible.record;

		for (size_t i = 0; i < slot->window_count; i++) {
			const struct window *window = &slot->windows[i];
			const struct tenure *tenure = record_tenure_at(record, window->end_ms - 1);

			if (window->start_ms == window->end_ms)
				continue;
			if (tenure ?
				    strncmp(tenure->host, window->host, strlen(window->host)) != 0 :
				    record->history_len < RECORD_HISTORY - 1)
				world_violate(world, "the history does not name %s", window->host);
		}
	}
}

static void add_to_total(const struct counts *counts)
{
	for (size_t i = 0; i < sizeof(total) / sizeof(uint64_t); i++)
		((uint64_t *)&total)[i] += ((const uint64_t *)counts)[i];
}

static bool weather(struct world *world, struct storm *storm, uint64_t seed, uint64_t *digest)
{
	bool passed;

	world->supervised = true;
	world->print_logs = verbose;
	world->context = storm;
	world->interfere = interfere;
	for (size_t i = 0; i < world->host_count; i++) {
		world->hosts[i].skew_ms = some_skew(world) / 8;
		world->hosts[i].settings.max_clock_jump_ms = 4 * WINDOW_MS;
		host_boot(&world->hosts[i]);
	}
	world_run(world, STORM_MS);
	calm(world, storm->hosts);
	if (!world->count.repairs && !world->count.untold && !world->era)
		check_history(world);
	/* A record that an untold copy or delay --undo has lowered does look like one. */
	if (world->count.fences && !world->count.untold && !world->count.undelays && !world->era)
		world_violate(world, "a host took the store for one that went back");

	passed = !world->violation[0];
	if (!passed)
		printf("# seed %" PRIu64 ": %s\n", seed, world->violation);
	add_to_total(&world->count);
	*digest = world->digest;
	host_free(&storm->snapshot);
	world_destroy(world);
	return passed;
}

static bool small_fleet(uint64_t seed, uint64_t *digest)
{
	enum {
		AUTO,
		FIXED,
		MIXED,
		FILE_STORE,
		KINDS
	} kind = seed % KINDS;
	struct world *world = world_create(seed, seed / KINDS % 3, SMALL_FLEET + SPARE_HOSTS);
	size_t count = kind == FILE_STORE ? 1 : 2 + world_below(world, 4);
	bool lends = seed % 5 == 2;
	bool one_name = !world_below(world, 4);
	struct storm storm = {
		/* An automatic host may take a fixed one's slot for good. */
		.hosts = kind == MIXED ? 1 : min64(count, world->slot_count),
		.one_in = 6 << world_below(world, 6),
		.enabled = world_below(world, 4) ? (unsigned int)world_random(world) : ~0U,
	};

	/* An untold copy cannot know what became of a record that is lost as well. */
	storm.enabled &= world_below(world, 2) ? ~(1U << DAMAGE) : ~UNTOLD;
	/* The copies of a VM would each have a file store of their own. */
	if (kind == FILE_STORE && storm.enabled >> DAMAGE & 1)
		storm.enabled &= ~(1U << FORK);
	if (lends)
		storm.enabled &= ~COPIES;
	/* A restore may bring back a slot that has moved, or a record in place of a repaired one. */
	storm.enabled &=
		world_below(world, 3) ? ~(1U << BACKUP) : ~(1U << MIGRATE | 1U << DAMAGE | UNTOLD);
	scale = world_below(world, 16) ? 1 : 20;
	/* A released snowflaked may have made the store, and its first grants. */
	world->gives_ids = world_below(world, 2);
	if (world->gives_ids)
		strcpy(world->identities[HOME].id, SIM_STORE_ID);
	world->has_file_times = world_below(world, 2);
	world->bad_calls_in_100 = world_below(world, 50);
	for (size_t i = 0; i < count; i++) {
		bool automatic = kind == AUTO || (kind == MIXED && i % 2);
		struct host *host;
		char name[24];

		snprintf(name, sizeof(name), "host%d", one_name ? 0 : (int)i);
		host = host_add(world, name, automatic ? LEASE_AUTO : i % world->slot_count,
				WINDOW_MS << world_below(world, 2));
		host->settings.switch_when_behind = automatic && world_below(world, 2);
		host->settings.shared_store = kind != FILE_STORE;
		if (lends)
			lender_add(host);
		if (world->gives_ids && world_below(world, 2))
			strcpy(host->settings.store_id, SIM_STORE_ID);
	}
	return weather(world, &storm, seed, digest);
}

static bool large_fleet(uint64_t seed)
{
	struct storm storm = { .hosts = 1024, .one_in = 60, .enabled = ~(UNTOLD | 1U << BACKUP) };
	struct world *world = world_create(seed, 10, storm.hosts + 64);
	uint64_t digest;

	scale = 1;
	world->bad_calls_in_100 = 10;
	for (size_t i = 0; i < storm.hosts; i++) {
		char name[24];

		snprintf(name, sizeof(name), "host%d", (int)i);
		host_add(world, name, LEASE_AUTO, WINDOW_MS)->settings.switch_when_behind = i % 2;
	}
	return weather(world, &storm, seed, &digest);
}

static bool small_fleets(uint64_t first, uint64_t count)
{
	unsigned int failures = 0;
	uint64_t digest;

	for (uint64_t seed = first; seed < first + count && failures < 10; seed++)
		failures += !small_fleet(seed, &digest);
	return !failures;
}

static bool repeats_exactly(void)
{
	uint64_t first, again, other;

	small_fleet(4, &first);
	small_fleet(16, &other);
	small_fleet(4, &again);
	return first == again && first != other;
}

/* A storm that never reaches the hard paths would prove nothing. */
static bool reached_everything(void)
{
	const struct {
		const char *what;
		uint64_t count, least;
	} paths[] = {
		{ "grants", total.grants, 1000 },
		{ "adoptions", total.adoptions, 1000 },
		{ "twins", total.twins, 100 },
		{ "late writes landed", total.late_writes_landed, 1000 },
		{ "repairs under a holder", total.resumes, 100 },
		{ "surpluses given back", total.give_backs, 100 },
		{ "reads ahead", total.ids_ahead, 1000 },
		{ "loans that a change of the grant overtook", total.loans_overtaken, 1000 },
		{ "ids named", total.named, 1000 },
		{ "grants stamped later", total.restamps, 100 },
		{ "wrong stores refused", total.wrong_stores, 1000 },
		{ "slots migrated", total.handed_over, 1000 },
		{ "slots migrated with their holder", total.came_over, 100 },
		{ "writes that met their version with other content", total.conflicts, 5 },
	};
	bool reached = true;

	for (int i = 0; i < FAULTS; i++)
		reached &= fault_counts[i] > 1000;
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		printf("# %" PRIu64 " %s\n", paths[i].count, paths[i].what);
		reached &= paths[i].count > paths[i].least;
	}
	return reached;
}

static bool report(bool passed, const char *name)
{
	static int number;

	printf("%s %d %s\n", passed ? "ok" : "not ok", ++number, name);
	fflush(stdout);
	return passed;
}

int main(int argc, char **argv)
{
	bool passed = true;

	if (argc == 3) {
		uint64_t count = strtoull(argv[2], NULL, 10);

		verbose = count == 1;
		puts("TAP version 13\n1..1");
		return !report(small_fleets(strtoull(argv[1], NULL, 10), count), "chosen seeds");
	}
	puts("TAP version 13\n1..4");
	passed &= report(small_fleets(0, 10000), "10,000 small fleets");
	passed &= report(reached_everything(), "the storms reach every fault and recovery");
	passed &= report(large_fleet(1), "1,024 hosts on 1,024 slots");
	passed &= report(repeats_exactly(), "a seed repeats exactly");
	return !passed;
}
