// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "common/advice.h"
#include "common/log.h"
#include "common/snapshot.h"
#include "ctl/support/report.h"
#include "ctl/support/twin.h"

struct request {
	const char *dc_text, *worker_text, *not_before, *after_id;
	uint64_t dc, worker, id;
	int64_t not_before_ms;
	bool rewind, force, json;
};

static void parse_request(char **args, struct request *req)
{
	const struct option_spec options[] = {
		{ "--dc", .value = &req->dc_text },
		{ "--worker", .value = &req->worker_text },
		{ "--not-before", .value = &req->not_before },
		{ "--after-id", .value = &req->after_id },
		{ "--rewind", .flag = &req->rewind },
		{ "--force", .flag = &req->force },
		{ "--json", .flag = &req->json },
		{ 0 },
	};
	struct snowflake_cause cause;

	parse_options(args, options, 0);
	if (!req->dc_text && !req->worker_text)
		die_usage("name a slot with --dc and --worker");
	if (req->not_before && req->after_id)
		die_usage("give --not-before or --after-id, not both");
	if (req->dc_text)
		req->dc = option_number("--dc", req->dc_text, 0, UINT64_MAX);
	if (req->worker_text)
		req->worker = option_number("--worker", req->worker_text, 0, UINT64_MAX);
	if (req->not_before && snowflake_parse_time(req->not_before, &req->not_before_ms, &cause))
		die_value("--not-before", req->not_before, cause.text);
	if (req->after_id && snowflake_parse_id(req->after_id, strlen(req->after_id),
						SNOWFLAKE_ENCODING_DEC, &req->id, &cause))
		die_value("--after-id", req->after_id, cause.text);
}

static uint32_t fit(const char *name, const char *text, uint64_t value, unsigned int bits)
{
	uint32_t max = bits < 32 ? (1U << bits) - 1 : UINT32_MAX;

	if (!text && bits)
		die_usage("%s is missing; there is no default slot", name);
	if (text && value > max)
		die_value(name, text,
			  TEXT("out of range for the layout's %u bits; choose 0 to %u", bits, max));
	return (uint32_t)value;
}

static int64_t choose_start(const struct request *req, const struct snowflake_info *info)
{
	int64_t start = req->not_before_ms;
	struct snowflake_layout layout;
	struct snowflake_cause cause;

	if (req->after_id) {
		if (snowflake_layout_from_info(info, &layout))
			die("the module's layout is not understood; upgrade snowflakectl");
		if (snowflake_id_time(&layout, req->id, &start, &cause))
			die_value("--after-id", req->after_id, cause.text);
		start += start < INT64_MAX;
	} else if (!req->not_before) {
		/* A script that sets the same slot again must not undo an earlier --after-id. */
		bool same = info->dc == req->dc && info->worker == req->worker;

		return same && !req->rewind ? info->not_before_ms : 0;
	}
	if (start >= info->end_ms)
		die_value(
			req->after_id ? "--after-id" : "--not-before",
			req->after_id ?: req->not_before,
			TEXT("no id could follow: the time field ends at %s; give an earlier value",
			     TIME_TEXT(info->end_ms)));
	return start;
}

/* After a mere release the store would count the slot as free, and lease it to another host. */
static _Noreturn void refuse_leased(const struct snowflake_info *info,
				    const struct snowflake_set *set)
{
	die("dc %u, worker %u is leased by snowflaked, whose store must know of a manual slot; run 'snowflaked release' and 'snowflaked reserve --dc %u --for manual %u', and only if that succeeds, set the slot with the time that it prints as --not-before; --force skips this, and another host may then lease the same slot",
	    info->dc, info->worker, set->dc, set->worker);
}

static bool rewind_failed(const struct request *req, const struct snowflake_info *info)
{
	return req->rewind && info->state == SNOWFLAKE_STATE_CLOCK_BEHIND &&
	       info->last_ms > info->now_ms + info->max_wait_ms;
}

static struct advice explain_result(const struct request *req, const struct snowflake_info *info)
{
	struct advice advice = explain_state(info);

	if (rewind_failed(req, info))
		return advise(
			TEXT("the rewind did not help: dc %u, worker %u has itself issued ids up to %s",
			     info->dc, info->worker, TIME_TEXT(info->last_ms)),
			"rewind onto another slot, one that no host uses");
	if (info->state == SNOWFLAKE_STATE_CLOCK_BEHIND && !req->not_before && !req->after_id &&
	    info->not_before_ms > info->last_ms)
		return advise(
			advice.problem,
			"wait: the slot kept its earlier start; --not-before replaces a wrong one");
	return advice;
}

static int run(char **args)
{
	struct snowflake_set set = { .not_after_ms = SNOWFLAKE_NO_END };
	struct request req = { 0 };
	struct snowflake_info info;
	struct snowflake *sf;
	struct advice twin;
	int err;

	parse_request(args, &req);
	sf = must_open(SNOWFLAKE_ADMIN);
	info = must_get_info(sf);
	set.generation = info.generation;
	set.flags = req.rewind ? SNOWFLAKE_SET_REWIND : 0;
	set.dc = fit("--dc", req.dc_text, req.dc, info.dc_bits);
	set.worker = fit("--worker", req.worker_text, req.worker, info.worker_bits);
	set.not_before_ms = choose_start(&req, &info);
	if (grant_is_leased(&info) && !req.force)
		refuse_leased(&info, &set);
	if (find_twin(&info, set.dc, set.worker, &twin))
		die("%s; %s", twin.problem, twin.remedy);
	err = snowflake_set_grant(sf, &set, sizeof(set));
	if (err == -ECANCELED)
		die("the grant changed meanwhile, so nothing was set; check the status and try again");
	if (err)
		die("cannot set the grant: %s", snowflake_strerror(err));

	/* A new grant starts in the next millisecond, which is no news. */
	usleep(2000);
	info = must_get_info(sf);
	snowflake_close(sf);
	print_status(&info, explain_result(&req, &info), req.json);
	return rewind_failed(&req, &info) ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command set_command = {
	.name = "set",
	.summary = "give this host a slot",
	.synopsis = "--dc N --worker N [--not-before TIME | --after-id ID]\n"
		    "                        [--rewind] [--force] [--json]",
	.help = "Grants a slot with no end, and shows the status. No other host may use the slot.\n\n"
		"  --dc N, --worker N  the slot; one with no bits in the layout may be left out\n"
		"  --not-before TIME   issue no id before TIME: 2026-03-01T09:30:00Z, 2026-03-01,\n"
		"                      Unix milliseconds, now or now+5m\n"
		"  --after-id ID       issue only ids above ID, the highest of an earlier generator\n"
		"  --rewind            start at the present on another slot, after a fast clock left\n"
		"                      the newest id in the future\n"
		"  --force             replace a grant that snowflaked leased\n",
	.run = run,
};
