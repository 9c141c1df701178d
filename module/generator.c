// SPDX-License-Identifier: GPL-2.0
/* Runs the core under its lock, and logs each change of its state. */
#include <linux/printk.h>

#include "core/state.h"
#include "generator.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

#define SF_LOG_FIELDS ": dc=%d worker=%d last_ms=%lld now_ms=%lld\n"

struct sf_generator sf_gen = {
	.lock = __SPIN_LOCK_UNLOCKED(sf_gen.lock),
	.logged_state = SNOWFLAKE_STATE_UNCONFIGURED,
	.core.layout = {
		.epoch_ms = 1288834974657,
		.time_bits = 41,
		.dc_bits = 5,
		.worker_bits = 5,
		.seq_bits = 12,
	},
	.core.max_wait_ms = SF_DEFAULT_MAX_WAIT_MS,
	.grant_changed = __WAIT_QUEUE_HEAD_INITIALIZER(sf_gen.grant_changed),
};

/* Prints after it has dropped the lock, so that a slow console holds up one reader, not all. */
static noinline void sf_unlock_and_log(enum snowflake_state state, bool ahead, s64 now_ms)
	__releases(&sf_gen.lock)
{
	int worker = sf_gen.had_grant ? sf_gen.core.worker : -1;
	int dc = sf_gen.had_grant ? sf_gen.core.dc : -1;
	s64 last_ms = sf_gen.core.last_ms;

	if (state != sf_gen.logged_state)
		trace_snowflake_state(sf_state_name(state), dc, worker, last_ms, now_ms);
	sf_gen.logged_state = state;
	sf_gen.logged_ahead = ahead;
	sf_gen.logged_on_time = state == SNOWFLAKE_STATE_READY && !ahead;
	spin_unlock(&sf_gen.lock);

	if (ahead)
		pr_warn_ratelimited("ids are ahead of the clock" SF_LOG_FIELDS, dc, worker, last_ms,
				    now_ms);
	else if (state == SNOWFLAKE_STATE_READY)
		pr_info_ratelimited("state ready" SF_LOG_FIELDS, dc, worker, last_ms, now_ms);
	else
		pr_warn_ratelimited("state %s" SF_LOG_FIELDS, sf_state_name(state), dc, worker,
				    last_ms, now_ms);
}

/*
 * Drops the lock, and logs the state at @now_ms if it is new. The state follows
 * from the clock, so a change is noticed by whoever looks next.
 */
void sf_generator_unlock(s64 now_ms) __releases(&sf_gen.lock)
{
	enum snowflake_state state = sf_core_state(&sf_gen.core, now_ms);
	bool ahead = sf_core_is_ahead(&sf_gen.core, now_ms);

	if (unlikely(state != sf_gen.logged_state || ahead != sf_gen.logged_ahead))
		sf_unlock_and_log(state, ahead, now_ms);
	else
		spin_unlock(&sf_gen.lock);
}

void sf_consumer_init(struct sf_consumer *consumer)
{
	atomic64_set(&consumer->last_id, -1);
	consumer->share = (struct sf_share){ .key = (uintptr_t)consumer };
}

void sf_consumer_destroy(struct sf_consumer *consumer)
{
	spin_lock(&sf_gen.lock);
	sf_share_close(&sf_gen.sharing, &consumer->share);
	spin_unlock(&sf_gen.lock);
}

/* The coarse clock is up to a tick old, and the fast one can run backwards. */
static void sf_read_clocks(struct sf_ask *ask)
{
	lockdep_assert_held(&sf_gen.lock);
	ask->now_ns = ktime_get_real_ns();
	if (sf_gen.core.max_ahead_ms)
		ask->mono_ns = ktime_get_ns();
}

/* Fills in @ask's clocks. @serial, unless NULL, gets the serial under which the run was cut. */
int sf_generator_cut(struct sf_consumer *consumer, struct sf_ask *ask, struct sf_run *run,
		     unsigned long *serial)
{
	s64 old_ms;
	int err;

	spin_lock(&sf_gen.lock);
	sf_read_clocks(ask);
	old_ms = sf_gen.core.last_ms;
	err = sf_core_cut(&sf_gen.core, &sf_gen.sharing, &consumer->share, ask, run);
	sf_note_cut(consumer, err ? -1 : run->first + (run->count - 1), old_ms);
	if (serial)
		*serial = sf_gen.serial;
	sf_generator_unlock(sf_ns_to_ms(ask->now_ns));
	return err;
}

int sf_generator_peek(struct sf_consumer *consumer, struct sf_run *run)
{
	struct sf_ask ask = { .nonblock = true };
	int err;

	spin_lock(&sf_gen.lock);
	sf_read_clocks(&ask);
	err = sf_core_peek(&sf_gen.core, &sf_gen.sharing, &consumer->share, &ask, run);
	sf_generator_unlock(sf_ns_to_ms(ask.now_ns));
	return err;
}
