// SPDX-License-Identifier: GPL-2.0
/* The generator's state: judging it, logging its changes, and showing it. */
#include <linux/printk.h>
#include <linux/string.h>

#include "generator.h"
#include "params.h"
#include "percpu.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

static const struct {
	const char *name;
	int err;
} sf_states[SF_STATES] = {
	[SNOWFLAKE_STATE_READY] = { "ready", 0 },
	[SNOWFLAKE_STATE_CLONED] = { "cloned", -ESTALE },
	[SNOWFLAKE_STATE_UNCONFIGURED] = { "unconfigured", -ENODATA },
	[SNOWFLAKE_STATE_OUT_OF_RANGE] = { "out_of_range", -ERANGE },
	[SNOWFLAKE_STATE_EXPIRED] = { "expired", -EKEYEXPIRED },
	[SNOWFLAKE_STATE_CLOCK_BEHIND] = { "clock_behind", -ETIME },
};

const char *sf_state_name(enum snowflake_state state)
{
	return sf_states[state].name;
}

int sf_state_errno(enum snowflake_state state)
{
	return sf_states[state].err;
}

/*
 * The state follows from the clock, so a change is noticed by whoever looks
 * next. Drop the lock with sf_state_unlock() after this.
 */
enum snowflake_state sf_state_judge(s64 now_ms)
{
	enum snowflake_state state = sf_state_at(now_ms);

	lockdep_assert_held(&sf_gen.lock);
	if (unlikely(state != sf_gen.state)) {
		sf_gen.state = state;
		sf_gen.log_state = true;
		sf_gen.log_now_ms = now_ms;
	}
	return state;
}

void sf_state_unlock_and_log(struct sf_generator *gen) __releases(&gen->lock)
{
	enum snowflake_state state = gen->state;
	int worker = gen->slot ? gen->slot->worker : -1;
	int dc = gen->slot ? gen->slot->dc : -1;
	s64 now_ms = gen->log_now_ms;
	s64 last_ms = gen->last_ms;

	gen->log_state = false;
	trace_snowflake_state(sf_state_name(state), dc, worker, last_ms, now_ms);
	spin_unlock(&gen->lock);

	if (state == SNOWFLAKE_STATE_READY)
		pr_info_ratelimited("state ready: dc=%d worker=%d last_ms=%lld now_ms=%lld\n", dc,
				    worker, last_ms, now_ms);
	else
		pr_warn_ratelimited("state %s: dc=%d worker=%d last_ms=%lld now_ms=%lld\n",
				    sf_state_name(state), dc, worker, last_ms, now_ms);
}

void sf_state_get_info(struct snowflake_info *info)
{
	*info = (struct snowflake_info){
		.features = SNOWFLAKE_FEATURE_REWIND,
		.epoch_ms = sf_layout.epoch_ms,
		.end_ms = sf_layout_end_ms(&sf_layout),
		.max_wait_ms = READ_ONCE(sf_params.max_wait_ms.value),
		.seq_spread = READ_ONCE(sf_params.seq_spread.value),
		.time_bits = sf_layout.time_bits,
		.dc_bits = sf_layout.dc_bits,
		.worker_bits = sf_layout.worker_bits,
		.seq_bits = sf_layout.seq_bits,
	};
	if (IS_ENABLED(CONFIG_VMGENID))
		info->features |= SNOWFLAKE_FEATURE_VMFORK;

	spin_lock(&sf_gen.lock);
	info->now_ms = sf_now_ms();
	info->state = sf_state_judge(info->now_ms);
	info->generation = sf_gen.generation;
	info->last_ms = sf_gen.last_ms;
	info->resume_ms = sf_resume_ms();
	if (sf_gen.granted) {
		info->flags = SNOWFLAKE_INFO_GRANTED;
		info->dc = sf_gen.slot->dc;
		info->worker = sf_gen.slot->worker;
		info->not_before_ms = sf_gen.not_before_ms;
		info->not_after_ms = sf_gen.not_after_ms;
		memcpy(info->token, sf_gen.token, sizeof(info->token));
	}
	sf_state_unlock();
}

void sf_state_get_stats(struct snowflake_stats *stats)
{
	spin_lock(&sf_gen.lock);
	*stats = (struct snowflake_stats){
		.ids_issued = sf_gen.ids_issued,
		.clock_rollbacks = sf_gen.clock_rollbacks,
		.sequence_overflows = sf_gen.sequence_overflows,
		.waits = atomic64_read(&sf_gen.waits),
		.wait_ns = atomic64_read(&sf_gen.wait_ns),
		.refused_cloned = sf_gen.refused[SNOWFLAKE_STATE_CLONED],
		.refused_unconfigured = sf_gen.refused[SNOWFLAKE_STATE_UNCONFIGURED],
		.refused_out_of_range = sf_gen.refused[SNOWFLAKE_STATE_OUT_OF_RANGE],
		.refused_expired = sf_gen.refused[SNOWFLAKE_STATE_EXPIRED],
		.refused_clock_behind = sf_gen.refused[SNOWFLAKE_STATE_CLOCK_BEHIND],
	};
	spin_unlock(&sf_gen.lock);
	stats->ids_issued += sf_percpu_ids_issued();
}
