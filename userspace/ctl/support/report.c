// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>

#include "common/json.h"
#include "common/snapshot.h"
#include "fields.h"
#include "report.h"

static uint64_t node(const struct snowflake_info *info)
{
	return (uint64_t)info->dc << info->worker_bits | info->worker;
}

static void print_json(const struct snowflake_info *info, const char *layout,
		       const struct advice *advice, const struct advice *warnings, size_t count)
{
	int64_t left = grant_has_end(info) ? info->not_after_ms - info->now_ms : 0;

	jsonl_open(NULL, '{');
	jsonl_string("state", snowflake_state_name(info->state));
	jsonl_string("source", snowflake_device_path());
	jsonl_int_if(has_grant(info), "dc", info->dc);
	jsonl_int_if(has_grant(info), "worker", info->worker);
	jsonl_int_if(has_grant(info), "node", (int64_t)node(info));
	jsonl_string("layout", layout);
	jsonl_int("time_bits", info->time_bits);
	jsonl_int("dc_bits", info->dc_bits);
	jsonl_int("worker_bits", info->worker_bits);
	jsonl_int("seq_bits", info->seq_bits);
	jsonl_int("epoch_ms", info->epoch_ms);
	jsonl_string("epoch", TIME_TEXT(info->epoch_ms));
	jsonl_int("end_ms", info->end_ms);
	jsonl_string("end", TIME_TEXT(info->end_ms));
	jsonl_string("grant", !has_grant(info)	    ? NULL :
			      grant_is_leased(info) ? "leased" :
						      "manual");
	jsonl_int_if(has_grant(info), "not_before_ms", info->not_before_ms);
	jsonl_int_if(grant_has_end(info), "not_after_ms", info->not_after_ms);
	jsonl_int_if(grant_has_end(info), "grant_left_ms", left > 0 ? left : 0);
	jsonl_int("now_ms", info->now_ms);
	jsonl_int_if(info->last_ms, "last_ms", info->last_ms);
	jsonl_int_if(info->state == SNOWFLAKE_STATE_CLOCK_BEHIND, "resume_ms", info->resume_ms);
	jsonl_int("max_wait_ms", info->max_wait_ms);
	jsonl_int("max_ahead_ms", info->max_ahead_ms);
	jsonl_int("ahead_ms", ahead_ms(info));
	jsonl_string("problem", *advice->problem ? advice->problem : NULL);
	jsonl_string("remedy", *advice->remedy ? advice->remedy : NULL);
	jsonl_open("warnings", '[');
	for (size_t i = 0; i < count; i++) {
		jsonl_open(NULL, '{');
		jsonl_string("problem", warnings[i].problem);
		jsonl_string("remedy", warnings[i].remedy);
		jsonl_close('}');
	}
	jsonl_close(']');
	jsonl_close('}');
}

static void print_moment(const char *name, int64_t ms, int64_t now_ms)
{
	if (ms > now_ms)
		print_row(name, "%s (in %s)", TIME_TEXT(ms), DURATION_TEXT(ms - now_ms));
	else
		print_row(name, "%s (%s ago)", TIME_TEXT(ms), DURATION_TEXT(now_ms - ms));
}

static void print_grant(const struct snowflake_info *info)
{
	const char *kind = grant_is_leased(info) ? "leased" : "manual";

	if (!has_grant(info))
		print_row("grant", "none");
	else if (!grant_has_end(info))
		print_row("grant", "%s, no end", kind);
	else if (info->not_after_ms > info->now_ms)
		print_row("grant", "%s, %s left, until %s", kind,
			  DURATION_TEXT(info->not_after_ms - info->now_ms),
			  TIME_TEXT(info->not_after_ms));
	else
		print_row("grant", "%s, ended %s", kind, TIME_TEXT(info->not_after_ms));
	if (info->not_before_ms)
		print_moment("not before", info->not_before_ms, info->now_ms);
}

static void print_advice(const char *name, const struct advice *advice)
{
	putchar('\n');
	print_row(name, "%s", advice->problem);
	print_row("remedy", "%s", advice->remedy);
}

void print_status(const struct snowflake_info *info, struct advice advice, bool json)
{
	struct snowflake_layout layout = { .name = "unknown" };
	struct advice warnings[MAX_WARNINGS];
	size_t count = explain_warnings(info, warnings);

	snowflake_layout_from_info(info, &layout);
	if (json) {
		print_json(info, layout.name, &advice, warnings, count);
		return;
	}
	print_row("state", "%s", snowflake_state_name(info->state));
	if (snowflake_source_kind(NULL) != SNOWFLAKE_SOURCE_DEVICE)
		print_row("source", "%s", snowflake_device_path());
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
	print_row("epoch", "%s (%lld)", TIME_TEXT(info->epoch_ms), (long long)info->epoch_ms);
	print_moment("time ends", info->end_ms, info->now_ms);
	if (*advice.problem)
		print_advice("problem", &advice);
	for (size_t i = 0; i < count; i++)
		print_advice("warning", &warnings[i]);
}
