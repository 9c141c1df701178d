// SPDX-License-Identifier: MIT
/*
 * Seeded storms of faults and of an admin's commands, each followed by a calm.
 * No two windows of a slot may overlap. In the calm every host must get ids, and
 * keep them, within RECOVERY_MS of the last time that the storm has used up.
 *
 *	simulate		10,000 small fleets and one of 1,024 hosts
 *	simulate FIRST COUNT	those small seeds; with a count of 1, every log line
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sim/sim.h"

#define WINDOW_MS 3000
#define STORM_MS  (30 * WINDOW_MS)
/* What recovery may take once the last recorded window has ended. */
#define RECOVERY_MS (20 * WINDOW_MS)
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
};

static uint64_t fault_counts[FAULTS];
static uint64_t grants, adoptions, twins, late_writes, give_backs, resumes, repairs, ahead;
static uint64_t loans, loans_overtaken;
static bool verbose;

/* Up to 16 windows, and as often a few milliseconds as many seconds. */
static int64_t some_time(struct world *world)
{
	return world_below(world, 12 << world_below(world, 13));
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

	if (world_below(world, 2))
		admin_undelay(host, first);
	else
		admin_delay(host, world_below(world, 2) ? change_delay : change_unreserve, first,
			    last, world->now_ms + some_skew(world));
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
		if (!admin_repair(host, worker))
			sim_store_damage(world, worker, world_below(world, 2));
		if (world_below(world, 2))
			admin_repair(host, worker);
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
	fault = world_below(world, FAULTS);
	if (!(storm->enabled >> fault & 1))
		return;
	fault_counts[fault]++;
	if (verbose)
		printf("# %7lld ms, %s: fault %d\n", world->now_ms - SIM_START_MS, host->name,
		       fault);
	inject(storm, host, fault);
}

static int64_t latest_trace_ms(const struct world *world)
{
	int64_t latest_ms = world->now_ms;

	for (uint32_t i = 0; i < world->slot_count; i++)
		latest_ms = max64(latest_ms, world->slots[i].visible.record.tenure.end_ms);
	for (size_t i = 0; i < world->host_count; i++)
		latest_ms = max64(latest_ms, world->hosts[i].paused_until_ms);
	return latest_ms;
}

static void calm(struct world *world, size_t hosts)
{
	int64_t deadline_ms, steady_since_ms = world->now_ms;
	const struct host *starved = world->hosts;

	world->interfere = NULL;
	world->bad_calls_in_100 = 0;
	for (size_t i = 0; i < world->host_count; i++) {
		if (i < hosts)
			host_set_skew(&world->hosts[i], world_below(world, 100) - 50);
		else
			host_power_off(&world->hosts[i]);
	}
	/* Writes from the storm are still on their way. */
	world_run(world, 8 * WINDOW_MS);
	world->hurried_admin = true;
	for (uint32_t i = 0; i < world->slot_count; i++) {
		admin_repair(world->hosts, i);
		admin_unreserve(world->hosts, i);
	}
	for (struct host *host = world->hosts; host < world->hosts + hosts; host++) {
		if (host->lease.settings.slot.worker != host->settings.slot.worker ||
		    host->lease.move.state == MOVE_WANTED)
			host_kill(host);
	}
	deadline_ms = max64(latest_trace_ms(world), world->now_ms + 16 * WINDOW_MS) + RECOVERY_MS;

	while (world->now_ms - steady_since_ms < 4 * WINDOW_MS) {
		if (world->now_ms > deadline_ms) {
			world_violate(world, "%s gets no ids: %s", starved->name,
				      starved->lease.problem);
			return;
		}
		world_run(world, WINDOW_MS / 6);
		for (struct host *host = world->hosts; host < world->hosts + hosts; host++) {
			admin_attend(host);
			if (module_read(host) != SNOWFLAKE_STATE_READY) {
				steady_since_ms = world->now_ms;
				starved = host;
			}
		}
	}
}

/* `who` may have forgotten a window, but must not name another host for it. */
static void check_history(struct world *world)
{
	for (uint32_t worker = 0; worker < world->slot_count; worker++) {
		const struct sim_slot *slot = &world->slots[worker];

		for (size_t i = 0; i < slot->window_count; i++) {
			const struct window *window = &slot->windows[i];
			const struct tenure *tenure =
				record_tenure_at(&slot->durable.record, window->end_ms - 1);

			if (window->start_ms == window->end_ms)
				continue;
			if (tenure ?
				    strncmp(tenure->host, window->host, strlen(window->host)) != 0 :
				    slot->durable.record.history_len < RECORD_HISTORY)
				world_violate(world, "the history does not name %s", window->host);
		}
	}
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
	if (!world->count.repairs && !world->count.untold)
		check_history(world);
	/* A record that an untold copy or delay --undo has lowered does look like one. */
	if (world->count.fences && !world->count.untold && !world->count.undelays)
		world_violate(world, "a host took the store for one that went back");

	passed = !world->violation[0];
	if (!passed)
		printf("# seed %" PRIu64 ": %s\n", seed, world->violation);
	grants += world->count.grants;
	adoptions += world->count.adoptions;
	twins += world->count.twins;
	late_writes += world->count.late_writes_landed;
	give_backs += world->count.give_backs;
	resumes += world->count.resumes;
	repairs += world->count.repairs;
	ahead += world->count.ids_ahead;
	loans += world->count.loans;
	loans_overtaken += world->count.loans_overtaken;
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
	struct world *world = world_create(seed, seed / KINDS % 3, 6 + SPARE_HOSTS);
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
	}
	return weather(world, &storm, seed, digest);
}

static bool large_fleet(uint64_t seed)
{
	struct storm storm = { .hosts = 1024, .one_in = 60, .enabled = ~UNTOLD };
	struct world *world = world_create(seed, 10, storm.hosts + 64);
	uint64_t digest;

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
	uint64_t faults = 0, rarest = UINT64_MAX;

	for (int i = 0; i < FAULTS; i++) {
		faults += fault_counts[i];
		rarest = fault_counts[i] < rarest ? fault_counts[i] : rarest;
	}
	printf("# %" PRIu64 " faults, %" PRIu64 " grants, %" PRIu64 " adoptions, ", faults, grants,
	       adoptions);
	printf("%" PRIu64 " twins, %" PRIu64 " late writes landed\n", twins, late_writes);
	printf("# %" PRIu64 " repairs, %" PRIu64 " resumed, ", repairs, resumes);
	printf("%" PRIu64 " surpluses given back, %" PRIu64 " reads ahead\n", give_backs, ahead);
	printf("# %" PRIu64 " loans, and %" PRIu64 " that a change of the grant overtook\n", loans,
	       loans_overtaken);
	return loans_overtaken > 1000 && rarest > 1000 && adoptions > 1000 && twins > 100 &&
	       late_writes > 1000 && resumes > 100 && give_backs > 100 && ahead > 1000;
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
