// SPDX-License-Identifier: MIT
/*
 * Seeded drills on a healthy fleet, with the windows that fleets really use. Each starts
 * at a random moment. Beside the check on windows, a healthy host must fail no read, and
 * a host with a right clock must get ids within the time that docs/fleet.md states.
 *
 *	drills			every drill, with SEEDS seeds
 *	drills NUMBER SEED	one, with every log line
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/state.h"
#include "sim/sim.h"

#define SEEDS  60
#define SECOND 1000LL
#define MINUTE (60 * SECOND)
#define HOUR   (60 * MINUTE)
#define DAY    (24 * HOUR)
#define SLOTS  8
/* Enough for a few cycles with no sleep between them. */
#define MOMENT 500

#define expect(condition) \
	((condition) ? (void)0 : world_violate(world, "line %d: %s", __LINE__, #condition))

enum kind {
	AUTO,
	FIXED,
	FILE_STORE,
};

static struct world *world;
/* The host that the drill is about. */
static struct host *host;
static enum kind kind;

static int64_t below(int64_t limit)
{
	return world_below(world, limit);
}

static void run(int64_t ms)
{
	world_run(world, ms);
}

static int64_t window_of(const struct host *of)
{
	return of->settings.window_ms;
}

static int64_t renewal_of(const struct host *of)
{
	return min64(window_of(of) / 3, 20 * SECOND);
}

static uint32_t worker_of(const struct host *of)
{
	return of->module.core.worker;
}

static const struct record *record_of(const struct host *of)
{
	return &world->slots[worker_of(of)].at[HOME].visible.record;
}

static bool is_ready(struct host *of)
{
	return module_read(of) == SNOWFLAKE_STATE_READY;
}

static bool gets_ids_within(struct host *of, int64_t ms)
{
	for (; ms > 0 && !is_ready(of); ms -= 100)
		run(100);
	return is_ready(of);
}

/* After a crash, and with a right clock. A fixed worker waits out its window, and watches. */
static int64_t recovery_ms(void)
{
	return 5 * SECOND + (kind == AUTO ? 0 : max64(window_of(host), 3 * renewal_of(host)));
}

static struct host *add(uint32_t worker)
{
	static const int64_t windows[] = { 10 * SECOND, MINUTE, 10 * MINUTE, HOUR };
	struct host *added;
	char name[24];

	snprintf(name, sizeof(name), "host%d", (int)world->host_count);
	added = host_add(world, name, kind == AUTO ? LEASE_AUTO : worker,
			 windows[below(ARRAY_SIZE(windows))]);
	added->settings.shared_store = kind != FILE_STORE;
	return added;
}

static struct host *boot(struct host *off)
{
	host_boot(off);
	run(MOMENT);
	return off;
}

static void step_clock(int64_t skew_ms)
{
	host_set_skew(host, skew_ms);
	run(MOMENT);
}

static void shut_down(struct host *on)
{
	on->healthy = false;
	host_start(on, true);
	run(MOMENT);
	host_power_off(on);
}

static void repair_under_a_running_host(void)
{
	struct host *desk = add(0);
	uint32_t worker = worker_of(host);
	int64_t grants = world->count.grants;

	/* The admin's own machine, which has no module, and may have a slow clock. */
	desk->skew_ms = below(2) * -30 * SECOND;
	for (int i = 0; i < 3; i++) {
		sim_store_damage(world, HOME, worker, below(2));
		run(below(window_of(host) / 4));
		expect(admin_repair(below(2) ? desk : host, worker));
		run(window_of(host) + below(MINUTE));
	}
	expect(worker_of(host) == worker && (int64_t)world->count.grants == grants);
}

static void repair_after_a_crash_with_a_slow_clock(void)
{
	uint32_t worker = worker_of(host);

	world->has_file_times = true;
	host->healthy = false;
	host_power_off(host);
	sim_store_damage(world, HOME, worker, below(2));
	host->skew_ms = -30 * SECOND;
	boot(host);
	expect(admin_repair(host, worker));
	expect(!world->slots[worker].asserted_ms);
	host->skew_ms = 0;
	expect(gets_ids_within(boot(host), 2 * world->memo_window_ms + recovery_ms()));
}

static void repair_from_a_host_with_a_shorter_window(void)
{
	struct host *desk = add(0);

	desk->settings.window_ms = 10 * SECOND;
	host_kill(host);
	host->healthy = false;
	sim_store_damage(world, HOME, worker_of(host), false);
	expect(admin_repair(desk, worker_of(host)));
	expect(!world->slots[worker_of(host)].asserted_ms);
}

static void move_to(uint32_t worker, bool possible)
{
	uint32_t before = worker_of(host);

	while (!host_asleep(host))
		run(1);
	lease_move(&host->lease, (struct slot){ SIM_DC, worker });
	host_wake(host);
	run(100 * SECOND);
	expect(!lease_is_busy(&host->lease) && possible == !host->lease.refusal[0]);
	expect(worker_of(host) == (possible ? worker : before));
	expect(!possible || world->slots[before].at[HOME].visible.record.state == RECORD_RELEASED);
}

static void move_to_any_slot(void)
{
	struct host *crashed = add(0), *slow = add(0);

	crashed->settings.slot.worker = SLOTS;
	slow->settings.slot.worker = SLOTS + 1;
	host_power_off(boot(crashed));
	run(HOUR + MINUTE);
	/* By the mover's clock, this live host's window has ended. */
	slow->skew_ms = -HOUR;
	slow->settings.window_ms = MINUTE;
	boot(slow)->healthy = true;
	admin_reserve(host, SLOTS + 2);

	move_to(worker_of(host), false);
	move_to(SLOTS + 1, false);
	move_to(SLOTS + 2, false);
	move_to(SLOTS, true);
	move_to(SLOTS + 3, true);
}

static void a_fast_clock_that_issued_nothing(void)
{
	host->healthy = false;
	host->idle = true;
	if (below(2)) {
		shut_down(host);
		host->skew_ms = 730 * DAY;
		boot(host);
	} else {
		step_clock(23 * HOUR);
	}
	run(below(MINUTE));
	host_set_skew(host, 0);
	host->idle = false;
	host->healthy = true;
	run(2 * SECOND);
	expect(record_of(host)->tenure.end_ms <= world->now_ms + window_of(host));

	host->healthy = false;
	step_clock(2 * DAY);
	expect(host->lease.clock.state == JUMP_SEEN);
	step_clock(0);
	expect(gets_ids_within(boot(host), recovery_ms()));
}

static void a_fast_clock_that_issued_ids(void)
{
	host->healthy = false;
	step_clock(23 * HOUR);
	expect(is_ready(host));
	step_clock(0);
	run(2 * MINUTE);
	expect(record_of(host)->tenure.end_ms > host->module.core.last_ms);
}

static void the_clock_jumps_again_just_before_the_grant_is_shortened(void)
{
	host->healthy = false;
	host->idle = true;
	step_clock(23 * HOUR);
	host_set_skew(host, 0);
	while (host->action != LEASE_SET && host->lease.counters.renewals < 1000)
		run(1);
	host->idle = false;
	host->skew_ms = 22 * HOUR;
	module_read(host);
	step_clock(0);
	expect(record_of(host)->tenure.end_ms > host->module.core.last_ms);
}

static void a_boot_with_a_clock_behind_its_record(void)
{
	host->healthy = false;
	if (below(2))
		shut_down(host);
	host_power_off(host);
	run(3 * DAY);
	host->skew_ms = -3 * DAY - 30 * SECOND;
	boot(host);
	run(below(10 * MINUTE));
	step_clock(0);
	expect(gets_ids_within(host, recovery_ms()));
	/* Only the correction is excused. */
	step_clock(2 * DAY);
	expect(host->lease.clock.state == JUMP_SEEN);
}

static void a_wrong_delay_is_taken_back(void)
{
	struct change change = {
		.header = world->header,
		.now_ms = world->now_ms,
		.floor_ms = world->now_ms + 10000 * DAY,
	};
	uint32_t worker = worker_of(host);

	expect(!change_check_floor(&change));
	expect(!admin_delay(host, change_delay, worker, worker, change.floor_ms, false));
	host->healthy = false;
	host->settings.slot.worker = worker;
	shut_down(host);
	expect(admin_delay(host, below(2) ? change_delay : change_unreserve, worker, worker,
			   change.floor_ms, false));
	expect(!is_ready(boot(host)));
	if (below(2))
		host_kill(host);
	expect(admin_undelay(host, worker));
	if (!host->running)
		host_start(host, false);
	expect(gets_ids_within(host, 5 * SECOND));
}

static void a_wrong_floor_of_init_is_taken_back(void)
{
	struct change change = {
		.header = world->header,
		.now_ms = world->now_ms,
		.floor_ms = world->now_ms + 10000 * DAY,
		.force = true,
	};
	struct host *first = add(SLOTS);
	struct record record;

	change_init(&change, &record);
	sim_store_put(world, HOME, SLOTS, &record);
	expect(change.header.floor_ms == world->now_ms);
	expect(!is_ready(boot(first)));
	expect(admin_undelay(first, SLOTS));
	expect(gets_ids_within(first, 5 * SECOND));
}

static void a_delay_keeps_a_reservation(void)
{
	expect(admin_reserve(host, SLOTS + 4));
	expect(!admin_delay(host, change_unreserve, SLOTS, SLOTS + 7, world->now_ms, false));
	expect(admin_delay(host, change_delay, SLOTS, SLOTS + 7, world->now_ms + SECOND, false));
	expect(world->slots[SLOTS + 4].at[HOME].visible.record.state == RECORD_RESERVED);
}

/* Leaves a pool of SLOTS. */
static void reserve_half_of_the_slots(void)
{
	for (uint32_t worker = 0, left = SLOTS; left; worker++)
		left -= admin_reserve(host, worker);
}

static void a_crash_every_day(void)
{
	/* A pod has a new name each time, and a host may not stay up for long. */
	bool renamed = below(2);

	for (struct host *other = host + 1; other < world->hosts + world->host_count; other++)
		shut_down(other);
	reserve_half_of_the_slots();
	host->healthy = false;
	host->settings.window_ms = 10 * MINUTE;
	for (int day = 0; day < 3 * SLOTS; day++) {
		host_power_off(host);
		run(DAY);
		if (renamed)
			snprintf(host->name, sizeof(host->name), "pod%d", day);
		expect(gets_ids_within(boot(host), 5 * SECOND));
		run(renamed ? 3 * MINUTE : SECOND);
	}
}

static void a_slot_is_abandoned_in_a_full_pool(void)
{
	struct host *last = host;

	reserve_half_of_the_slots();
	while (world->host_count < SLOTS) {
		last = boot(add(0));
		last->healthy = true;
	}
	last->healthy = false;
	host_power_off(last);
	run(window_of(last) + 2 * HOUR);
	expect(gets_ids_within(boot(add(0)), 5 * SECOND));
}

static void a_fast_clock_takes_no_live_slot(void)
{
	struct host *fast;

	reserve_half_of_the_slots();
	while (world->host_count < SLOTS - 1)
		boot(add(0))->healthy = true;
	/* It gets the last free slot, and then crashes. */
	fast = add(0);
	fast->skew_ms = 2 * DAY;
	for (int i = 0; i < 3; i++) {
		boot(fast);
		run(HOUR + below(HOUR));
	}
	admin_reserve(fast, worker_of(host));
	run(2 * MINUTE);
	for (struct host *other = world->hosts; other < fast; other++)
		expect(record_of(other)->state == RECORD_HELD && !other->lease.contested);
}

static void an_old_snapshot_releases_nothing(void)
{
	struct host snapshot, *copy = add(0);
	int64_t end_ms;

	host_snapshot(host, &snapshot);
	run(HOUR);
	host_restore(copy, &snapshot, false);
	host_free(&snapshot);
	copy->healthy = false;
	copy->booted_at_ms += HOUR;
	copy->skew_ms = below(2) * -HOUR;
	/* It may be restarted first. */
	if (below(2)) {
		host_start(copy, false);
		run(MOMENT);
	}
	end_ms = record_of(host)->tenure.end_ms;
	shut_down(copy);
	expect(record_of(host)->tenure.end_ms >= end_ms);
	run(2 * MINUTE);
	expect(!host->lease.contested);
}

/* Reads all that it can, so that ids which are ahead move on as fast as they may. */
static void read_for(int64_t ms)
{
	for (; ms > 0; ms--) {
		run(1);
		module_read(host);
	}
}

/* The step is over twice the window, so ids that stay ahead pass several of its ends. */
static void get_ahead(void)
{
	host->settings.window_ms = 1500;
	host_start(host, false);
	host->max_ahead_ms = 20 * SECOND;
	host->module.core.max_ahead_ms = host->max_ahead_ms;
	read_for(SECOND + below(SECOND));
	host_set_skew(host, -4 * SECOND);
	read_for(100 + below(SECOND));
	expect(sf_core_is_ahead(&host->module.core, host_clock_ms(host)));
}

static void ahead_across_windows_steps_and_a_leap_second(void)
{
	get_ahead();
	for (int i = 0; i < 3; i++) {
		host_set_skew(host, host->skew_ms - (i ? below(SECOND) : SECOND));
		read_for(below(2 * SECOND));
	}
	if (below(2))
		host_start(host, false);
	read_for(14 * SECOND);
	expect(host->module.core.last_ms <= host_clock_ms(host));
}

static void ahead_across_a_move(void)
{
	get_ahead();
	while (!host_asleep(host))
		read_for(1);
	lease_move(&host->lease, (struct slot){ SIM_DC, SLOTS });
	host_wake(host);
	read_for(4 * SECOND);
	expect(worker_of(host) == SLOTS);
}

static void ahead_across_a_release_or_a_crash(void)
{
	get_ahead();
	host->healthy = false;
	if (below(2))
		shut_down(host);
	expect(gets_ids_within(boot(host), 4 * SECOND + recovery_ms()));
}

static void ahead_while_the_parameter_changes(void)
{
	get_ahead();
	host->healthy = false;
	host->module.core.max_ahead_ms = 0;
	read_for(below(SECOND));
	expect(!is_ready(host));
	if (below(2)) {
		host->module.core.max_ahead_ms = 20 * SECOND;
	} else {
		/* A host that has no ids moves with a rewind. */
		while (!host_asleep(host))
			run(1);
		lease_move(&host->lease, (struct slot){ SIM_DC, SLOTS });
		host_wake(host);
		run(MOMENT);
		expect(host->module.core.last_ms <= host_clock_ms(host));
	}
	host->healthy = true;
	read_for(4 * SECOND);
}

static void an_id_that_was_named_outlasts_every_undo(void)
{
	int64_t id_ms = world->now_ms + 3 * HOUR;
	uint32_t worker = SLOTS + 4;
	const struct record *record = &world->slots[worker].at[HOME].visible.record;
	struct change forced = { world->header, .now_ms = world->now_ms,
				 .floor_ms = CHANGE_NO_FLOOR, .force = true };
	struct record undone;

	if (below(2))
		expect(admin_delay(host, change_delay, SLOTS, SLOTS + 7, id_ms + below(2) * HOUR,
				   false));
	if (below(2))
		expect(admin_reserve(host, worker));
	if (below(2)) {
		expect(admin_delay(host, below(2) ? change_delay : change_undelay, worker, worker,
				   id_ms, true));
	} else {
		sim_store_damage(world, HOME, worker, false);
		expect(admin_repair_after(host, worker, id_ms));
	}
	expect(admin_delay(host, change_undelay, SLOTS, SLOTS + 7, CHANGE_NO_FLOOR, false));
	admin_unreserve(host, worker);
	expect(admin_undelay(host, worker));
	expect(record->tenure.end_ms >= id_ms);
	undone = *record;
	expect(change_undelay(&forced, &undone) == CHANGE_MADE && undone.tenure.end_ms < id_ms);
}

static void a_wrong_store_and_back(void)
{
	uint64_t grants = world->count.grants;

	if (below(2))
		strcpy(host->settings.store_id, SIM_STORE_ID);
	host->configured_store = WRONG;
	host_start(host, false);
	run(SECOND);
	expect(host->failed_exits == 1 && strstr(host->lease.remedy, "snowflaked migrate"));
	host->configured_store = HOME;
	host_start(host, false);
	run(2 * window_of(host));
	expect(world->count.grants == grants);
}

/* The newcomer's claim gets the very version that the holder's had. */
static void a_restored_store_gives_out_a_version_again(void)
{
	struct host *holder = add(SLOTS), *newcomer = add(SLOTS);

	holder->settings.slot.worker = SLOTS;
	newcomer->settings.slot.worker = SLOTS;
	newcomer->settings.window_ms = window_of(holder);
	sim_store_back_up(world);
	boot(holder);
	sim_store_restore(world);
	for (struct host *other = world->hosts; other < holder; other++)
		other->healthy = false;
	boot(newcomer)->healthy = true;
	run(renewal_of(holder));
	expect(world->count.conflicts && holder->fenced && !is_ready(holder));
	expect(strstr(holder->lease.problem, "may have been repeated"));
}

static void the_store_returns(void)
{
	struct host *late = add(SLOTS);
	int64_t down_ms = MINUTE + below(HOUR);

	for (struct host *other = world->hosts; other < late; other++)
		other->healthy = false;
	sim_store_crash(world, down_ms);
	host_boot(late);
	run(down_ms + 5 * SECOND);
	for (struct host *other = world->hosts; other <= late; other++) {
		other->healthy = true;
		expect(is_ready(other));
	}
	run(2 * MINUTE);
}

static struct host *fill_a_pool_of(unsigned int worker_bits, size_t hosts)
{
	struct world *small = world;

	world = world_create(world_random(small), worker_bits, hosts);
	world->print_logs = small->print_logs;
	world->hurried_admin = true;
	world_destroy(small);
	while (world->host_count < hosts)
		add(0)->settings.window_ms = MINUTE;
	return world->hosts;
}

static void boot_all_and_expect_ids_within(int64_t ms)
{
	for (size_t i = 0; i < world->host_count; i++)
		host_boot(&world->hosts[i]);
	run(ms);
	for (size_t i = 0; i < world->host_count; i++)
		expect(is_ready(&world->hosts[i]));
}

static void every_host_of_a_full_pool_crashes(void)
{
	fill_a_pool_of(5, 32);
	world->network_ms = 100;
	boot_all_and_expect_ids_within(10 * SECOND);
	run(below(MINUTE));
	/* Pods have new names, and so cannot each go for the slot that it had. */
	for (size_t i = 0, renamed = below(2); renamed && i < world->host_count; i++)
		world->hosts[i].name[0] = 'p';
	boot_all_and_expect_ids_within(70 * SECOND);
}

static void the_free_slots_are_adjacent(void)
{
	host = fill_a_pool_of(10, 20);
	for (uint32_t worker = 20; worker < world->slot_count; worker++)
		admin_reserve(host, worker);
	boot_all_and_expect_ids_within(2 * SECOND);
	expect(world->count.lists < 3 * world->host_count);
}

static void watch_for(int64_t ms)
{
	for (; ms > 0; ms -= 250) {
		admin_migrate_all(host);
		run(250);
	}
}

static void hosts_migrate_one_at_a_time(void)
{
	uint64_t grants = world->count.grants;

	for (struct host *other = world->hosts; other < world->hosts + world->host_count; other++) {
		watch_for(SECOND + below(10 * SECOND));
		other->configured_store = NEXT;
		host_start(other, false);
	}
	watch_for(5 * SECOND);
	expect(admin_migrate_all(host));
	run(2 * window_of(host));
	expect(world->count.grants == grants && world->count.came_over == world->host_count);
}

/* A host with worker = auto takes a slot that has come, and a fixed one waits for its own. */
static void a_host_migrates_with_nobody_watching(void)
{
	admin_migrate_all(host);
	host->configured_store = NEXT;
	host_start(host, false);
	run(kind == AUTO ? 2 * window_of(host) : window_of(host) / 4);
	watch_for(SECOND);
	run(2 * window_of(host));
	expect(!*host->lease.problem);
}

#define DRILL(name, kinds)         \
	{                          \
#name, name, kinds \
	}
#define ALL    (1 << AUTO | 1 << FIXED | 1 << FILE_STORE)
#define SHARED (1 << AUTO | 1 << FIXED)

static const struct drill {
	const char *name;
	void (*run)(void);
	unsigned int kinds;
} drills[] = {
	DRILL(repair_under_a_running_host, ALL),
	DRILL(repair_after_a_crash_with_a_slow_clock, ALL),
	DRILL(repair_from_a_host_with_a_shorter_window, ALL),
	DRILL(move_to_any_slot, SHARED),
	DRILL(a_fast_clock_that_issued_nothing, ALL),
	DRILL(a_fast_clock_that_issued_ids, ALL),
	DRILL(the_clock_jumps_again_just_before_the_grant_is_shortened, ALL),
	DRILL(a_boot_with_a_clock_behind_its_record, ALL),
	DRILL(a_wrong_delay_is_taken_back, ALL),
	DRILL(a_wrong_floor_of_init_is_taken_back, 1 << FIXED),
	DRILL(a_delay_keeps_a_reservation, ALL),
	DRILL(a_crash_every_day, 1 << AUTO),
	DRILL(a_slot_is_abandoned_in_a_full_pool, 1 << AUTO),
	DRILL(a_fast_clock_takes_no_live_slot, 1 << AUTO),
	DRILL(an_old_snapshot_releases_nothing, SHARED),
	DRILL(ahead_across_windows_steps_and_a_leap_second, ALL),
	DRILL(ahead_across_a_move, ALL),
	DRILL(ahead_across_a_release_or_a_crash, ALL),
	DRILL(ahead_while_the_parameter_changes, ALL),
	DRILL(an_id_that_was_named_outlasts_every_undo, 1 << FIXED),
	DRILL(a_wrong_store_and_back, ALL),
	DRILL(a_restored_store_gives_out_a_version_again, 1 << FIXED),
	DRILL(the_store_returns, SHARED),
	DRILL(every_host_of_a_full_pool_crashes, 1 << AUTO),
	DRILL(the_free_slots_are_adjacent, 1 << AUTO),
	DRILL(hosts_migrate_one_at_a_time, ALL),
	DRILL(a_host_migrates_with_nobody_watching, ALL),
};

static bool practise(const struct drill *drill, unsigned int seed, bool verbose)
{
	bool passed;

	world = world_create(seed, 4, SLOTS + 4);
	world->print_logs = verbose;
	world->hurried_admin = true;
	world->has_file_times = below(2);
	do
		kind = below(3);
	while (!(drill->kinds >> kind & 1));

	/* The slots from SLOTS on are the drill's. */
	for (uint32_t worker = SLOTS; worker < world->slot_count; worker++)
		world->slots[worker].at[HOME].damaged = true;
	run(2 * HOUR);
	for (int i = 0, count = kind == FILE_STORE ? 1 : 1 + below(3); i < count; i++)
		boot(add(i))->healthy = true;
	for (uint32_t worker = SLOTS; worker < world->slot_count; worker++)
		world->slots[worker].at[HOME].damaged = false;
	host = world->hosts;
	run(MINUTE + below(MINUTE));
	drill->run();

	passed = !world->violation[0];
	if (!passed)
		printf("# drills %d %u: %s\n", (int)(drill - drills) + 1, seed, world->violation);
	world_destroy(world);
	return passed;
}

int main(int argc, char **argv)
{
	bool all_passed = true;

	if (argc == 3)
		return !practise(&drills[(atoi(argv[1]) - 1U) % ARRAY_SIZE(drills)], atoi(argv[2]),
				 true);
	printf("TAP version 13\n1..%zu\n", ARRAY_SIZE(drills));
	for (size_t i = 0; i < ARRAY_SIZE(drills); i++) {
		bool passed = true;

		for (unsigned int seed = 0; seed < SEEDS && passed; seed++)
			passed = practise(&drills[i], seed, false);
		printf("%s %zu %s\n", passed ? "ok" : "not ok", i + 1, drills[i].name);
		all_passed &= passed;
	}
	return !all_passed;
}
