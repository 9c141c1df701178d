// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "state.h"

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

void sf_core_info(const struct sf_core *core, s64 now_ms, struct snowflake_info *info)
{
	*info = (struct snowflake_info){
		.features = SNOWFLAKE_FEATURE_REWIND | SNOWFLAKE_FEATURE_AHEAD,
		.generation = core->generation,
		.epoch_ms = core->layout.epoch_ms,
		.end_ms = sf_layout_end_ms(&core->layout),
		.now_ms = now_ms,
		.last_ms = core->last_ms,
		.resume_ms = sf_core_resume_ms(core),
		.state = sf_core_state(core, now_ms),
		.max_wait_ms = core->max_wait_ms,
		.max_ahead_ms = core->max_ahead_ms,
		.seq_spread = core->seq_spread,
		.time_bits = core->layout.time_bits,
		.dc_bits = core->layout.dc_bits,
		.worker_bits = core->layout.worker_bits,
		.seq_bits = core->layout.seq_bits,
	};
	if (!core->granted)
		return;
	info->flags = SNOWFLAKE_INFO_GRANTED;
	if (sf_core_is_ahead(core, now_ms))
		info->flags |= SNOWFLAKE_INFO_AHEAD;
	info->dc = core->dc;
	info->worker = core->worker;
	info->not_before_ms = core->not_before_ms;
	info->not_after_ms = core->not_after_ms;
	memcpy(info->token, core->token, sizeof(info->token));
}

void sf_core_stats(const struct sf_core *core, struct snowflake_stats *stats)
{
	*stats = (struct snowflake_stats){
		.ids_issued = core->ids_issued,
		.ids_ahead = core->ids_ahead,
		.clock_rollbacks = core->clock_rollbacks,
		.sequence_overflows = core->sequence_overflows,
		.waits = core->waits,
		.wait_ns = core->wait_ns,
		.refused_cloned = core->refused[SNOWFLAKE_STATE_CLONED],
		.refused_unconfigured = core->refused[SNOWFLAKE_STATE_UNCONFIGURED],
		.refused_out_of_range = core->refused[SNOWFLAKE_STATE_OUT_OF_RANGE],
		.refused_expired = core->refused[SNOWFLAKE_STATE_EXPIRED],
		.refused_clock_behind = core->refused[SNOWFLAKE_STATE_CLOCK_BEHIND],
	};
}
