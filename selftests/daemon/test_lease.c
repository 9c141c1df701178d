// SPDX-License-Identifier: MIT
/* One scene for each rule of the lease machine, played in the simulation's world. */
#include <kselftest_harness.h>

#undef ARRAY_SIZE
#undef __printf
#include "sim/sim.h"

#define SECOND 1000LL
#define WINDOW (9 * SECOND)
#define RENEW  (3 * SECOND)
#define DAY    (86400 * SECOND)
/* Enough for a few cycles with no sleep between them. */
#define MOMENT 500
#define SLOTS  4

#define EXPECT_READY(host)	  EXPECT_EQ(SNOWFLAKE_STATE_READY, module_read(host))
#define EXPECT_STATE(host, state) EXPECT_EQ(SNOWFLAKE_STATE_##state, module_read(host))
#define EXPECT_SAID(host, text)	  EXPECT_STREQ(text, host_said(host, text) ? text : (host)->log)

static struct world *world;

FIXTURE(lease)
{
	char unused;
};

FIXTURE_SETUP(lease)
{
	world = world_create(1, 2, 8);
	world->keep_logs = true;
}

FIXTURE_TEARDOWN(lease)
{
	EXPECT_STREQ("", world->violation);
	world_destroy(world);
}

static void run(int64_t ms)
{
	world_run(world, ms);
}

static struct host *boot(struct host *host)
{
	host_boot(host);
	run(MOMENT);
	return host;
}

static struct host *add(const char *name, uint32_t worker)
{
	return host_add(world, name, worker, WINDOW);
}

static struct host *add_with_file_store(void)
{
	struct host *host = add("a", 1);

	host->settings.shared_store = false;
	return host;
}

static uint32_t worker_of(const struct host *host)
{
	return host->module.core.worker;
}

static struct record *record_of(uint32_t worker)
{
	return &world->slots[worker].at[HOME].visible.record;
}

static void reserve(uint32_t worker)
{
	record_begin(record_of(worker), &world->header, RECORD_RESERVED, "billing");
	sim_store_put(world, HOME, worker, record_of(worker));
}

static void wake(struct host *host)
{
	host_wake(host);
	run(MOMENT);
}

static void release(struct host *host)
{
	host_start(host, true);
	run(MOMENT);
}

static void step_clock(struct host *host, int64_t skew_ms)
{
	host_set_skew(host, skew_ms);
	run(MOMENT);
}

static bool ready_throughout(struct host *host, int64_t ms)
{
	for (; ms > 0; ms--) {
		run(1);
		if (module_read(host) != SNOWFLAKE_STATE_READY)
			return false;
	}
	return true;
}

static void run_until_action(struct host *host, enum lease_action action)
{
	while (host->action != action || host->performed)
		run(1);
}

TEST_F(lease, a_renewal_is_one_write_and_no_read)
{
	struct host *host = boot(add("a", LEASE_AUTO));
	uint64_t reads = world->count.reads, writes = world->count.writes;

	EXPECT_TRUE(ready_throughout(host, 100 * RENEW));
	EXPECT_EQ(reads, world->count.reads);
	EXPECT_EQ(writes + 100, world->count.writes);
	EXPECT_EQ(101, host->lease.counters.renewals);
	EXPECT_EQ(0, host->lease.counters.failures);
}

TEST_F(lease, a_long_window_is_renewed_every_20_seconds)
{
	struct host *host = boot(host_add(world, "a", 0, 600 * SECOND));

	run(200 * SECOND);
	EXPECT_EQ(11, host->lease.counters.renewals);
}

TEST_F(lease, after_a_crash_nothing_is_issued_before_the_recorded_end)
{
	struct host *host = boot(add_with_file_store());
	int64_t end_ms;

	run(11 * SECOND);
	end_ms = record_of(1)->tenure.end_ms;
	host->skew_ms = -2 * SECOND;
	boot(host);
	run(end_ms - 1 - host_clock_ms(host));
	EXPECT_STATE(host, CLOCK_BEHIND);
	run(1);
	EXPECT_READY(host);
}

TEST_F(lease, a_crash_loop_does_not_push_the_end_away)
{
	struct host *host = add_with_file_store();

	for (int i = 0; i < 100; i++)
		boot(host);
	EXPECT_LE(record_of(1)->tenure.end_ms, world->now_ms + WINDOW);
	EXPECT_EQ(1, record_of(1)->history_len);
}

TEST_F(lease, a_release_ends_right_after_the_last_id)
{
	struct host *host = boot(add("a", 1));
	int64_t last_ms;

	host_kill(host);
	EXPECT_READY(host);
	last_ms = host->module.core.last_ms;
	step_clock(host, -60 * SECOND);
	release(host);
	EXPECT_EQ(LEASE_DONE, host->action);
	EXPECT_EQ(RECORD_RELEASED, record_of(1)->state);
	EXPECT_EQ(last_ms + 1, record_of(1)->tenure.end_ms);
	EXPECT_READY(boot(add("b", 1)));
}

TEST_F(lease, a_release_with_the_store_down_still_revokes_and_gives_up)
{
	struct host *host = boot(add("a", 1));

	sim_store_crash(world, DAY);
	host_start(host, true);
	run(5 * SECOND);
	EXPECT_EQ(LEASE_FAILED, host->action);
	EXPECT_STATE(host, UNCONFIGURED);
}

TEST_F(lease, a_write_that_reads_back_is_still_written_again)
{
	struct host *host = add("a", 1);

	world->next_write = WRITE_VOLATILE;
	boot(host);
	EXPECT_READY(host);
	EXPECT_EQ(2, world->count.writes);
	EXPECT_EQ(1, host->lease.counters.failures);
}

TEST_F(lease, our_own_late_write_is_no_twin)
{
	struct host *host = boot(add("a", 1));

	for (int i = 0; i < 200; i++) {
		world->next_write = WRITE_LATE;
		ASSERT_TRUE(ready_throughout(host, RENEW));
	}
	EXPECT_GT(world->count.late_writes_landed, 0);
	EXPECT_EQ(0, world->count.twins);
}

TEST_F(lease, a_clone_between_the_write_and_the_grant_gets_nothing_of_it)
{
	struct host *host = add("a", LEASE_AUTO), *clone = add("", 0);

	host_boot(host);
	while (host->action != LEASE_SWAP)
		run(1);
	while (!host->performed && host->action == LEASE_SWAP)
		run(1);
	host_restore(clone, host, true);
	run(MOMENT);
	EXPECT_READY(host);
	EXPECT_READY(clone);
	EXPECT_NE(worker_of(host), worker_of(clone));
}

TEST_F(lease, an_unannounced_twin_is_found_at_the_next_renewal)
{
	struct host *host = boot(add("a", LEASE_AUTO)), *twin = add("", 0);
	uint32_t worker = worker_of(host);

	host_restore(twin, host, false);
	run(RENEW + 2 * MOMENT);
	EXPECT_EQ(1, world->count.twins);
	EXPECT_READY(host);
	EXPECT_READY(twin);
	EXPECT_NE(worker_of(host), worker_of(twin));
	EXPECT_EQ(RECORD_HELD, record_of(worker)->state);
	EXPECT_EQ(0, record_of(worker)->history_len);
}

TEST_F(lease, a_clone_with_a_file_store_waits_for_the_admin)
{
	struct host *host = boot(add_with_file_store());
	uint64_t writes = world->count.writes;

	module_announce_clone(host);
	run(10 * WINDOW);
	release(host);
	host_start(host, false);
	run(10 * WINDOW);
	EXPECT_STATE(host, CLONED);
	EXPECT_SAID(host, "snowflaked confirm-clone");
	EXPECT_EQ(writes, world->count.writes);

	lease_confirm_clone(&host->lease);
	wake(host);
	run(2 * WINDOW);
	EXPECT_READY(host);
}

TEST_F(lease, an_outage_longer_than_the_window_stops_the_holder)
{
	struct host *first = boot(add("a", 1)), *second = add("b", 1);

	sim_store_crash(world, 2 * WINDOW);
	EXPECT_TRUE(ready_throughout(first, WINDOW - MOMENT));
	run(MOMENT);
	EXPECT_STATE(first, EXPIRED);
	EXPECT_GT(first->lease.counters.failures, 0);

	first->paused_until_ms = world->now_ms + 5 * WINDOW;
	boot(second);
	run(8 * WINDOW);
	EXPECT_READY(second);
	EXPECT_STATE(first, EXPIRED);
	EXPECT_SAID(first, "lost the slot to b");
	EXPECT_SAID(first, "held by b, which is renewing it");
	EXPECT_TRUE(first->running);
}

TEST_F(lease, retries_back_off)
{
	struct host *host = boot(add("a", 1));

	sim_store_crash(world, DAY);
	run(100 * RENEW);
	EXPECT_GT(host->lease.counters.failures, 100);
	EXPECT_LT(host->lease.counters.failures, 200);
}

TEST_F(lease, no_store_at_boot_means_no_ids)
{
	struct host *host = boot(add("a", LEASE_AUTO));

	sim_store_crash(world, DAY);
	host->skew_ms = -60 * SECOND;
	boot(host);
	run(100 * WINDOW);
	EXPECT_STATE(host, UNCONFIGURED);
	EXPECT_TRUE(host->running);
}

TEST_F(lease, damage_is_fatal_at_the_start_and_retried_later)
{
	struct host *old = boot(add("a", 0)), *missing = add("b", 1), *corrupt = add("c", 2);

	world->damage = STORE_MISSING;
	EXPECT_EQ(1, boot(missing)->failed_exits);
	EXPECT_SAID(missing, "snowflaked init");
	world->damage = STORE_CORRUPT;
	EXPECT_EQ(1, boot(corrupt)->failed_exits);
	run(2 * WINDOW);
	EXPECT_STATE(old, EXPIRED);
	world->damage = STORE_OK;
	run(WINDOW);
	EXPECT_READY(old);
}

TEST_F(lease, a_store_that_went_back_stops_ids_across_restarts)
{
	struct host *host = boot(add("a", 1));
	struct sim_key *slot = &world->slots[1].at[HOME];
	struct stored backup = slot->visible;

	run(WINDOW);
	slot->visible = backup;
	slot->durable = backup;
	world->supervised = true;
	run(RENEW + MOMENT);
	EXPECT_SAID(host, "the store went back");
	for (int i = 0; i < 100; i++) {
		run(SECOND);
		ASSERT_NE(SNOWFLAKE_STATE_READY, module_read(host));
	}
	EXPECT_GT(host->failed_exits, 10);
	EXPECT_EQ(backup.version, slot->visible.version);

	world->promise_void = true;
	host_start(host, true);
	run(3 * WINDOW);
	EXPECT_READY(host);
}

TEST_F(lease, a_claim_inside_our_window_shows_that_the_store_went_back)
{
	struct host *host = boot(add("a", 1));

	world->promise_void = true;
	host->paused_until_ms = world->now_ms + 4 * SECOND;
	sim_store_put(world, HOME, 1, &(struct record){ 0 });
	boot(add("b", 1));
	run(4 * SECOND);
	EXPECT_SAID(host, "the store went back");
	EXPECT_NE(SNOWFLAKE_STATE_READY, module_read(host));
}

TEST_F(lease, a_release_that_finds_its_time_taken_says_so)
{
	struct host *host = boot(add("a", 1));

	world->promise_void = true;
	host_kill(host);
	sim_store_put(world, HOME, 1, &(struct record){ 0 });
	boot(add("b", 1));
	release(host);
	EXPECT_SAID(host, "ids may have been repeated");
	EXPECT_EQ(RECORD_HELD, record_of(1)->state);
}

TEST_F(lease, another_epoch_is_refused_with_both)
{
	struct host *host = add("a", 1);

	host_boot(host);
	host->module.core.layout.epoch_ms = 1420070400000;
	run(MOMENT);
	EXPECT_EQ(1, host->failed_exits);
	EXPECT_SAID(host, "@1420070400000");
	EXPECT_SAID(host, "@1288834974657");
	EXPECT_EQ(0, world->count.writes);
}

TEST_F(lease, hosts_of_one_name_get_different_slots_until_the_pool_is_full)
{
	struct host *last;

	reserve(2);
	for (int i = 0; i < SLOTS - 1; i++)
		host_boot(add("a", LEASE_AUTO));
	run(2 * SECOND);
	last = boot(add("a", LEASE_AUTO));
	run(WINDOW);
	for (int i = 0; i < SLOTS - 1; i++)
		EXPECT_READY(&world->hosts[i]);
	EXPECT_EQ(1, last->failed_exits);
	EXPECT_SAID(last, "the pool is full: of 4 slots, 3 are held, 1 reserved");
	EXPECT_EQ(RECORD_RESERVED, record_of(2)->state);
}

TEST_F(lease, a_fixed_slot_that_is_taken_names_who_has_it)
{
	struct host *holder = boot(add("a", 1));
	struct host *other = boot(add("b", 1)), *namesake = boot(add("a", 1));

	EXPECT_TRUE(ready_throughout(holder, 2 * WINDOW));
	EXPECT_SAID(other, "held by a,");
	EXPECT_SAID(namesake, "held by another host named a,");
	EXPECT_EQ(2, other->failed_exits + namesake->failed_exits);

	reserve(2);
	EXPECT_SAID(boot(add("c", 2)), "reserved for billing");
	EXPECT_EQ(1, world->count.grants);
}

TEST_F(lease, auto_returns_to_its_last_slot)
{
	struct host *host = add("a", (pool_hash("a") + 2) % SLOTS);
	uint32_t worker = worker_of(boot(host));

	release(host);
	host->settings.slot.worker = LEASE_AUTO;
	EXPECT_EQ(worker, worker_of(boot(host)));
	EXPECT_READY(host);
}

TEST_F(lease, a_fast_clock_does_not_make_a_live_slot_look_lapsed)
{
	struct host *slow = boot(host_add(world, "a", 1, 60 * SECOND)), *fast = add("b", 1);

	fast->skew_ms = DAY;
	boot(fast);
	EXPECT_TRUE(ready_throughout(slow, 100 * SECOND));
	EXPECT_STREQ("a", record_of(1)->tenure.host);
}

TEST_F(lease, a_lapsed_slot_is_taken_after_three_renewals_of_a_working_store)
{
	struct host *host = add("b", LEASE_AUTO);

	host_power_off(boot(add("a", 0)));
	for (uint32_t worker = 1; worker < SLOTS; worker++)
		reserve(worker);
	run(DAY);
	boot(host);
	sim_store_crash(world, 5 * WINDOW);
	run(5 * WINDOW + 3 * RENEW - 1);
	EXPECT_STATE(host, UNCONFIGURED);
	run(3 * RENEW);
	EXPECT_READY(host);
}

TEST_F(lease, a_restart_adopts_the_grant_without_a_gap)
{
	struct host *host = boot(add("a", LEASE_AUTO));

	for (int i = 0; i < 50; i++) {
		run_until_action(host, LEASE_SWAP);
		host_start(host, false);
		ASSERT_TRUE(ready_throughout(host, RENEW));
	}
	EXPECT_EQ(1, world->count.grants);
	EXPECT_EQ(0, world->count.twins);
}

TEST_F(lease, a_restart_with_another_worker_releases_the_old_one)
{
	struct host *host = boot(add("a", 1));

	host->settings.slot.worker = 2;
	host_start(host, false);
	run(MOMENT);
	EXPECT_READY(host);
	EXPECT_EQ(2, worker_of(host));
	EXPECT_EQ(RECORD_RELEASED, record_of(1)->state);
}

TEST_F(lease, a_manual_grant_is_left_alone)
{
	struct host *host = add("a", 1);

	host_boot(host);
	world->promise_void = true;
	host->module.core.granted = true;
	host->module.core.not_after_ms = SNOWFLAKE_NO_END;
	run(MOMENT);
	EXPECT_EQ(1, host->failed_exits);
	EXPECT_SAID(host, "manual grant");
	release(host);
	EXPECT_READY(host);
	EXPECT_EQ(0, world->count.writes);
}

TEST_F(lease, a_forward_jump_waits_for_the_admin_even_across_a_restart)
{
	struct host *host = boot(add("a", 1));
	int64_t end_ms = record_of(1)->tenure.end_ms;

	step_clock(host, DAY + SECOND);
	host_start(host, false);
	run(10 * WINDOW);
	EXPECT_STATE(host, EXPIRED);
	EXPECT_SAID(host, "snowflaked confirm-clock");
	EXPECT_EQ(end_ms, record_of(1)->tenure.end_ms);

	lease_confirm_clock(&host->lease);
	wake(host);
	EXPECT_TRUE(ready_throughout(host, 2 * WINDOW));
	step_clock(host, 3 * DAY);
	EXPECT_STATE(host, EXPIRED);
}

TEST_F(lease, a_jump_that_is_corrected_or_small_needs_nobody)
{
	struct host *host = boot(add("a", 1));

	lease_confirm_clock(&host->lease);
	EXPECT_STRNE("", host->lease.refusal);
	step_clock(host, 50 * DAY);
	EXPECT_STATE(host, EXPIRED);
	step_clock(host, -50 * DAY);
	run(WINDOW);
	step_clock(host, 0);
	EXPECT_READY(host);
	step_clock(host, DAY - SECOND);
	EXPECT_READY(host);
}

TEST_F(lease, a_host_with_no_battery_recovers_when_its_clock_is_set)
{
	struct host *in_1970 = add("a", 1), *years_ago = add("b", 2);

	in_1970->skew_ms = -SIM_START_MS;
	years_ago->skew_ms = -1000 * DAY;
	boot(in_1970);
	boot(years_ago);
	step_clock(in_1970, 0);
	step_clock(years_ago, 0);
	EXPECT_READY(in_1970);
	EXPECT_READY(years_ago);
}

static struct host *spoil(struct host *host)
{
	host->skew_ms = 50 * DAY;
	module_read(boot(host));
	step_clock(host, 0);
	return host;
}

TEST_F(lease, move_leaves_a_spoiled_slot_to_stay_spoiled)
{
	struct host *host = spoil(add("a", 1));

	EXPECT_STATE(host, CLOCK_BEHIND);
	reserve(3);
	lease_move(&host->lease, (struct slot){ SIM_DC, 3 });
	wake(host);
	EXPECT_STREQ("worker 3 is reserved for billing", host->lease.refusal);
	EXPECT_EQ(RECORD_HELD, record_of(1)->state);

	lease_move(&host->lease, (struct slot){ SIM_DC, 2 });
	wake(host);
	EXPECT_READY(host);
	EXPECT_EQ(2, worker_of(host));
	EXPECT_GT(record_of(1)->tenure.end_ms, SIM_START_MS + 50 * DAY);
	/* The wrong clock is forgotten, so it is caught the next time. */
	step_clock(host, 50 * DAY);
	EXPECT_STATE(host, EXPIRED);
}

TEST_F(lease, move_leaves_a_healthy_host_alone)
{
	struct host *host = boot(add("a", LEASE_AUTO));

	lease_move(&host->lease, host->settings.slot);
	host_wake(host);
	EXPECT_TRUE(ready_throughout(host, MOMENT));
	EXPECT_STREQ("this host has ids, so there is no need to move", host->lease.refusal);
}

TEST_F(lease, auto_does_not_take_a_spoiled_slot)
{
	struct host *host = add("b", LEASE_AUTO);

	release(spoil(add("a", 0)));
	for (uint32_t worker = 1; worker < SLOTS; worker++)
		reserve(worker);
	EXPECT_SAID(boot(host), "starts in the future");
	EXPECT_STATE(host, UNCONFIGURED);
}

TEST_F(lease, switch_moves_at_most_once_a_minute)
{
	struct host *host = add("a", LEASE_AUTO);

	host->settings.switch_when_behind = true;
	boot(host);
	run(DAY);
	step_clock(host, -SECOND);
	EXPECT_EQ(1, world->count.grants);
	step_clock(host, -3600 * SECOND);
	EXPECT_READY(host);
	step_clock(host, -7200 * SECOND);
	run(58 * SECOND);
	EXPECT_STATE(host, CLOCK_BEHIND);
	run(2 * RENEW);
	EXPECT_READY(host);
	EXPECT_EQ(3, world->count.grants);
}

TEST_F(lease, the_history_keeps_the_latest_hosts)
{
	struct host *host = add("", 1);
	int64_t times[RECORD_HISTORY + 2];

	for (int i = 0; i < RECORD_HISTORY + 2; i++) {
		snprintf(host->name, sizeof(host->name), "%d", i);
		boot(host);
		times[i] = world->now_ms;
		release(host);
	}
	EXPECT_EQ(NULL, record_tenure_at(record_of(1), times[0]));
	for (int i = 1; i < RECORD_HISTORY + 2; i++)
		EXPECT_EQ(i, atoi(record_tenure_at(record_of(1), times[i])->host));
}

TEST_HARNESS_MAIN
