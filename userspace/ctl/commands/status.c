// SPDX-License-Identifier: MIT
#include "ctl/ctl.h"

static bool has_grant(const struct snowflake_info *info)
{
	return info->flags & SNOWFLAKE_INFO_GRANTED;
}

static bool has_end(const struct snowflake_info *info)
{
	return has_grant(info) && info->not_after_ms != SNOWFLAKE_NO_END;
}

static uint64_t node(const struct snowflake_info *info)
{
	return (uint64_t)info->dc << info->worker_bits | info->worker;
}

static void json_int_if(bool known, const char *key, int64_t value)
{
	if (known)
		json_int(key, value);
	else
		json_null(key);
}

static void json_string_if(bool known, const char *key, const char *text)
{
	if (known)
		json_string(key, text);
	else
		json_null(key);
}

static void print_json(const struct snowflake_info *info, const char *layout,
		       const struct advice *advice)
{
	int64_t left = has_end(info) ? info->not_after_ms - info->now_ms : 0;

	json_open(NULL, '{');
	json_string("state", snowflake_state_name(info->state));
	json_int_if(has_grant(info), "dc", info->dc);
	json_int_if(has_grant(info), "worker", info->worker);
	json_int_if(has_grant(info), "node", (int64_t)node(info));
	json_string("layout", layout);
	json_int("time_bits", info->time_bits);
	json_int("dc_bits", info->dc_bits);
	json_int("worker_bits", info->worker_bits);
	json_int("seq_bits", info->seq_bits);
	json_int("epoch_ms", info->epoch_ms);
	json_string("epoch", time_text(info->epoch_ms));
	json_int("end_ms", info->end_ms);
	json_string("end", time_text(info->end_ms));
	json_string_if(has_grant(info), "grant", is_leased(info) ? "leased" : "manual");
	json_int_if(has_grant(info), "not_before_ms", info->not_before_ms);
	json_int_if(has_end(info), "not_after_ms", info->not_after_ms);
	json_int_if(has_end(info), "grant_left_ms", left > 0 ? left : 0);
	json_int("now_ms", info->now_ms);
	json_int_if(info->last_ms, "last_ms", info->last_ms);
	json_int_if(info->state == SNOWFLAKE_STATE_CLOCK_BEHIND, "resume_ms", info->resume_ms);
	json_int("max_wait_ms", info->max_wait_ms);
	json_string_if(*advice->problem, "problem", advice->problem);
	json_string_if(*advice->remedy, "remedy", advice->remedy);
	json_close('}');
}

static void print_moment(const char *name, int64_t ms, int64_t now_ms)
{
	if (ms > now_ms)
		print_row(name, "%s (in %s)", time_text(ms), duration_text(ms - now_ms));
	else
		print_row(name, "%s (%s ago)", time_text(ms), duration_text(now_ms - ms));
}

static void print_grant(const struct snowflake_info *info)
{
	const char *kind = is_leased(info) ? "leased" : "manual";

	if (!has_grant(info))
		print_row("grant", "none");
	else if (!has_end(info))
		print_row("grant", "%s, no end", kind);
	else if (info->not_after_ms > info->now_ms)
		print_row("grant", "%s, %s left, until %s", kind,
			  duration_text(info->not_after_ms - info->now_ms),
			  time_text(info->not_after_ms));
	else
		print_row("grant", "%s, ended %s", kind, time_text(info->not_after_ms));
	if (info->not_before_ms)
		print_moment("not before", info->not_before_ms, info->now_ms);
}

void print_status(const struct snowflake_info *info, const struct advice *advice, bool json)
{
	struct snowflake_layout layout = { .name = "unknown" };

	snowflake_layout_from_info(info, &layout);
	if (json) {
		print_json(info, layout.name, advice);
		return;
	}
	print_row("state", "%s", snowflake_state_name(info->state));
	if (has_grant(info))
		print_row("slot", "dc %u, worker %u (node %" PRIu64 ")", info->dc, info->worker,
			  node(info));
	else
		print_row("slot", "none");
	print_grant(info);
	if (info->last_ms)
		print_moment("newest id", info->last_ms, info->now_ms);
	print_row("layout", "%s (bits: %u time, %u dc, %u worker, %u sequence)", layout.name,
		  info->time_bits, info->dc_bits, info->worker_bits, info->seq_bits);
	print_row("epoch", "%s (%lld)", time_text(info->epoch_ms), (long long)info->epoch_ms);
	print_moment("time ends", info->end_ms, info->now_ms);
	if (*advice->problem) {
		putchar('\n');
		print_row("problem", "%s", advice->problem);
		print_row("remedy", "%s", advice->remedy);
	}
}

static int run(char **args)
{
	bool json = false;
	const struct ctl_option options[] = { { "--json", .flag = &json }, { 0 } };
	struct snowflake_info info;
	struct advice advice;
	struct snowflake *sf;

	parse_options(args, options, 0);
	sf = open_device(0);
	read_info(sf, &info);
	snowflake_close(sf);
	explain_state(&info, &advice);
	print_status(&info, &advice, json);
	return info.state == SNOWFLAKE_STATE_READY ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command status_command = {
	.name = "status",
	.summary = "show the state, slot, grant and layout (the default)",
	.synopsis = "[--json]",
	.help = "Shows whether the device issues ids, and if not, why and what to do.\n"
		"The exit status is 0 only if the state is ready.\n",
	.run = run,
};
