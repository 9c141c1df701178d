// SPDX-License-Identifier: GPL-2.0
/*
 * Random reads, grants, settings and clock steps. Each answer of the core is
 * checked against the documented promises, from a record that the test keeps.
 */
#include <kselftest_harness.h>

#include "core/grant.h"
#include "core/read.h"
#include "random.h"

#define HOSTS	 400
#define STEPS	 4000
#define SLOTS	 4
#define READERS	 5
#define EPOCH_MS 1700000000000LL
#define MS	 ((s64)SF_NS_PER_MS)

static struct host {
	struct sf_core core;
	struct sf_sharing sharing;
	struct sf_share shares[READERS];
	s64 saved_ms[SLOTS]; /* the table that the core's caller keeps */
	unsigned int table_calls;

	s64 mono_ns;
	s64 offset_ns; /* of the wall clock */
	s64 highest_offset_ns;

	/* The test's own record. */
	bool granted, cloned;
	struct snowflake_set grant;
	s64 newest_ms, newest_id;
	s64 slot_ms[SLOTS], slot_id[SLOTS];
	s64 grant_floor_ms; /* the newest millisecond when the grant was set */
	s64 advanced_ns; /* when ids that were ahead last moved to a new millisecond */
	u64 issued, ahead, refused;
} host;

static unsigned int seen_errno[256], seen_advances, seen_window_ends;

/* The harness's macros look for this name. In a TEST(), an argument hides it. */
#pragma GCC diagnostic ignored "-Wshadow"
static struct __test_metadata *_metadata;

static s64 now_ms(void)
{
	return (host.mono_ns + host.offset_ns) / MS;
}

static s64 field_end_ms(void)
{
	return EPOCH_MS + (1LL << host.core.layout.time_bits);
}

/* The refusal that docs/device.md promises, -EAGAIN for a wait for the clock, or 0. */
static int promised_refusal(void)
{
	s64 now = now_ms(), behind = sf_max(host.newest_ms, host.grant.not_before_ms) - now;

	if (!host.granted)
		return host.cloned ? -ESTALE : -ENODATA;
	if (now < EPOCH_MS || now >= field_end_ms())
		return -ERANGE;
	if (now >= host.grant.not_after_ms)
		return -EKEYEXPIRED;
	if (behind <= 0)
		return 0;
	if (behind <= host.core.max_ahead_ms && host.newest_ms >= host.grant.not_before_ms) {
		if (host.newest_ms < sf_min(host.grant.not_after_ms, field_end_ms()) - 1)
			return 0;
		seen_window_ends++;
	}
	return behind <= host.core.max_wait_ms ? -EAGAIN : -ETIME;
}

static void check_timestamp(s64 ms)
{
	ASSERT_GE(ms, host.grant.not_before_ms);
	ASSERT_LT(ms, host.grant.not_after_ms);
	ASSERT_LT(ms, field_end_ms());
	ASSERT_GT(ms, host.grant_floor_ms);
	ASSERT_GE(ms, now_ms());
	ASSERT_LE(ms, now_ms() + host.core.max_ahead_ms);
	ASSERT_LE(ms, (host.mono_ns + host.highest_offset_ns) / MS);
	if (ms == now_ms() || ms == host.newest_ms)
		return;
	ASSERT_EQ(host.newest_ms + 1, ms);
	ASSERT_GE(host.mono_ns - host.advanced_ns, 2 * MS);
	host.advanced_ns = host.mono_ns;
	seen_advances++;
}

static u32 slot_of(const struct snowflake_set *grant)
{
	return grant->dc * 2 + grant->worker;
}

static void record_timestamp(s64 ms)
{
	check_timestamp(ms);
	host.newest_ms = ms;
	host.slot_ms[slot_of(&host.grant)] = ms;
}

static void check_run(const struct sf_run *run)
{
	u32 seq_bits = host.core.layout.seq_bits, slot = slot_of(&host.grant);
	s64 last = run->first + (run->count + run->spare - 1);
	s64 ms = (run->first >> (seq_bits + 2)) + EPOCH_MS;

	ASSERT_EQ(ms, run->ms);
	ASSERT_EQ(slot, run->first >> seq_bits & 3);
	ASSERT_EQ(run->first >> seq_bits, last >> seq_bits);
	ASSERT_LT(last & sf_field_max(seq_bits), (1LL << seq_bits) - host.core.seq_lent);
	ASSERT_GT(run->first, host.slot_id[slot]); /* unique */
	ASSERT_GT(run->first, host.newest_id); /* ordered */
	record_timestamp(ms);

	host.newest_id = last;
	host.slot_id[slot] = last;
	host.issued += run->count;
	host.ahead += ms > now_ms() ? run->count : 0;
}

static struct sf_ask ask_now(size_t want)
{
	return (struct sf_ask){ host.mono_ns + host.offset_ns, host.mono_ns, .want = want };
}

static s64 longest_wait_ns(const struct sf_share *share)
{
	if (share->place > SF_TURNS)
		return (SF_QUEUE_MS + 1) * MS;
	return host.newest_ms > now_ms() ? 2 * MS : MS + MS / 2;
}

static void cut(struct sf_share *share)
{
	struct sf_ask ask = ask_now(one_in(50) ? SIZE_MAX : 1 + up_to(40));
	int promised = promised_refusal(), err;
	struct sf_run run;

	ask.spare = up_to(8);
	ask.nonblock = one_in(2);
	err = sf_core_cut(&host.core, &host.sharing, share, &ask, &run);
	seen_errno[-err]++;
	if (err == -EAGAIN && !run.behind) {
		ASSERT_EQ(0, promised);
		ASSERT_GT(run.wait_ns, 0);
		ASSERT_LE(run.wait_ns, longest_wait_ns(share));

		/* It may have begun a millisecond whose ids are all kept for other readers. */
		if (host.core.last_ms != host.newest_ms)
			record_timestamp(host.core.last_ms);
		return;
	}
	ASSERT_EQ(promised, err);
	host.refused += err && err != -EAGAIN;
	if (err)
		return;
	ASSERT_TRUE(run.count >= 1 && run.count <= ask.want && run.count <= SF_RUN_MAX);
	ASSERT_LE(run.spare, run.ms == now_ms() ? ask.spare : 0);
	check_run(&run);
}

/* A peek must agree with the cut that follows it, which is made on a copy. */
static void peek(struct sf_share *share)
{
	struct sf_ask ask = ask_now(1);
	struct sf_run run, peeked;
	int seen = sf_core_peek(&host.core, &host.sharing, share, &ask, &peeked);
	struct sf_sharing sharing = host.sharing;
	struct sf_share share_copy = *share;
	struct sf_core core = host.core;
	int err = sf_core_cut(&core, &sharing, &share_copy, &ask, &run);

	/* Only a cut begins a millisecond. */
	if (seen || core.last_ms == host.core.last_ms)
		ASSERT_EQ(err, seen);
	if (seen == -EAGAIN)
		ASSERT_GT(peeked.wait_ns, 0);
}

static void cut_one_or_peek(struct sf_share *share)
{
	s64 id;

	if (one_in(2)) {
		peek(share);
		return;
	}
	id = sf_core_cut_easy(&host.core, &host.sharing, share, now_ms(), 1, 0);
	if (id < 0)
		return;
	ASSERT_EQ(0, promised_refusal());
	check_run(&(struct sf_run){ .ms = now_ms(), .first = id, .count = 1 });
}

static s64 near_present(void)
{
	return (one_in(2) ? now_ms() : sf_max(now_ms(), host.newest_ms)) - 10 + up_to(12);
}

static s64 remember(void *table, u32 dc, u32 worker, s64 ms)
{
	s64 *saved_ms = (s64 *)table + dc * 2 + worker;

	host.table_calls++;
	*saved_ms = sf_max(*saved_ms, ms);
	return one_in(20) ? -ENOMEM : *saved_ms;
}

static int set(u64 generation)
{
	struct snowflake_set grant = { generation, near_present(), .dc = up_to(1),
				       .worker = up_to(1), .flags = one_in(4) };
	u32 slot = slot_of(&grant);
	int err;

	grant.not_after_ms = one_in(3) ? SNOWFLAKE_NO_END : grant.not_before_ms + up_to(60);
	err = sf_core_set(&host.core, &grant, remember, host.saved_ms);
	if (err)
		return err;
	if (grant.flags & SNOWFLAKE_SET_REWIND) {
		host.newest_ms = 0;
		host.newest_id = -1;
	}
	host.newest_ms = sf_max(host.newest_ms, host.slot_ms[slot]);
	host.grant_floor_ms = host.newest_ms;
	host.grant = grant;
	host.granted = true;
	host.cloned = false;
	return 0;
}

static int extend(u64 generation)
{
	struct snowflake_extend request = { generation, near_present() + up_to(40), 0, 0 };
	int err = sf_core_extend(&host.core, &request);

	if (!err) {
		ASSERT_GE(request.not_after_ms, host.grant.not_after_ms);
		host.grant.not_after_ms = request.not_after_ms;
	}
	return err;
}

static int revoke_grant(u64 generation)
{
	struct snowflake_revoke request = { .generation = generation };
	s64 slot_ms = host.slot_ms[slot_of(&host.grant)];
	int err = sf_core_revoke(&host.core, &request);

	if (!err) {
		ASSERT_EQ(sf_max(host.grant.not_before_ms, slot_ms + 1), request.end_ms);
		host.granted = false;
	}
	return err;
}

static void change_grant(void)
{
	struct sf_core before = host.core;
	unsigned int table_calls = host.table_calls;
	bool stale = one_in(10);
	int err = (one_in(2) ? set : one_in(4) ? revoke_grant : extend)(before.generation - stale);

	ASSERT_EQ(stale, err == -ECANCELED);
	if (err)
		ASSERT_EQ(0, memcmp(&before, &host.core, sizeof(before)));
	if (err && err != -ENOMEM)
		ASSERT_EQ(table_calls, host.table_calls);
}

static void step_clock(void)
{
	s64 step_ns = one_in(20) ? 1000 * MS : up_to(MS << up_to(6));

	/* Far from the newest id, the host would spend the test refusing. */
	if (host.newest_ms - now_ms() > 100 && one_in(2))
		host.offset_ns = host.newest_ms * MS - host.mono_ns;
	else
		host.offset_ns += one_in(3) ? step_ns / 20 : -step_ns;
	host.highest_offset_ns = sf_max(host.highest_offset_ns, host.offset_ns);
}

static void check_reports(void)
{
	struct snowflake_stats stats;
	struct snowflake_info info;
	bool ready = !promised_refusal();

	sf_core_info(&host.core, now_ms(), &info);
	sf_core_stats(&host.core, &stats);
	ASSERT_EQ(ready, info.state == SNOWFLAKE_STATE_READY);
	ASSERT_EQ(ready && host.newest_ms > now_ms(), !!(info.flags & SNOWFLAKE_INFO_AHEAD));
	ASSERT_EQ(host.newest_ms, info.last_ms);
	ASSERT_EQ(host.issued, stats.ids_issued);
	ASSERT_EQ(host.ahead, stats.ids_ahead);
	ASSERT_EQ(host.refused, stats.refused_cloned + stats.refused_unconfigured +
					stats.refused_out_of_range + stats.refused_expired +
					stats.refused_clock_behind);
}

static void step(bool rides)
{
	struct sf_share *share = &host.shares[up_to(READERS - 1)];

	host.mono_ns += random_bits() % (one_in(4) ? MS : MS / 20);
	if (one_in(40))
		change_grant();
	if (one_in(100))
		step_clock();
	if (one_in(200)) {
		host.core.max_wait_ms = up_to(20);
		host.core.max_ahead_ms = rides ? up_to(one_in(2) ? 8 : 2000) : 0;
		host.core.seq_spread = up_to(1U << host.core.layout.seq_bits);
		sf_share_close(&host.sharing, share);
	}
	/* A shm: file keeps the round where nothing checks it. */
	if (one_in(300))
		for (size_t i = 0; i < sizeof(host.sharing.round); i++)
			if (one_in(4))
				((u8 *)&host.sharing.round)[i] = random_bits();
	if (one_in(2000)) {
		sf_core_clone(&host.core);
		host.granted = false;
		host.cloned = true;
	}
	(one_in(3) ? cut_one_or_peek : cut)(share);
	check_reports();
}

static void run_hosts(struct __test_metadata *metadata, bool rides)
{
	static const int wanted[] = { 0, EAGAIN, ESTALE, ENODATA, ERANGE, EKEYEXPIRED, ETIME };

	_metadata = metadata;
	for (int i = 0; i < HOSTS; i++) {
		host = (struct host){
			/* A time field of 9 bits ends during the test. */
			.core.layout = { EPOCH_MS, one_in(4) ? 9 : 41, 1, 1,
					 up_to(one_in(4) ? 20 : 7) },
			.core.generation = random_bits(),
			.mono_ns = 2 * MS,
			.offset_ns = (EPOCH_MS + up_to(300) - 5) * MS,
			.newest_id = -1,
			.slot_id = { -1, -1, -1, -1 },
		};
		host.highest_offset_ns = host.offset_ns;
		if (one_in(4))
			host.core.seq_lent = up_to(sf_field_max(host.core.layout.seq_bits));
		for (int j = 0; j < READERS; j++)
			host.shares[j].key = j + 1;
		for (int j = 0; j < STEPS; j++)
			step(rides);
	}
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++)
		EXPECT_GT(seen_errno[wanted[i]], 1000);
}

TEST(with_true_timestamps)
{
	run_hosts(_metadata, false);
	EXPECT_EQ(0, seen_advances);
}

TEST(with_max_ahead_ms)
{
	run_hosts(_metadata, true);
	EXPECT_GT(seen_advances, 1000);
	EXPECT_GT(seen_window_ends, 1000);
}

TEST_HARNESS_MAIN
