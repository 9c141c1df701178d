// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <time.h>

#include "base/clock.h"
#include "commands.h"
#include "common/advice.h"
#include "common/json.h"
#include "common/log.h"
#include "common/snapshot.h"

#define COUNTER(name)                                         \
	{                                                     \
#name, offsetof(struct snowflake_stats, name) \
	}
#define ROWS_PER_HEADING 20

static const struct counter {
	const char *name;
	size_t offset;
} counters[] = {
	COUNTER(ids_issued),
	COUNTER(clock_rollbacks),
	COUNTER(sequence_overflows),
	COUNTER(waits),
	COUNTER(wait_ns),
	COUNTER(refused_cloned),
	COUNTER(refused_unconfigured),
	COUNTER(refused_out_of_range),
	COUNTER(refused_expired),
	COUNTER(refused_clock_behind),
	COUNTER(ids_ahead),
};

struct sample {
	struct snapshot now;
	int64_t uptime_ms;
};

static void take_sample(struct snowflake *sf, struct sample *sample)
{
	int err = snapshot_read(sf, &sample->now);

	if (err)
		die("cannot read the counters: %s", snowflake_strerror(err));
	sample->uptime_ms = boottime_ms();
}

static void print_totals(const struct sample *sample, bool json)
{
	if (json) {
		jsonl_open(NULL, '{');
		jsonl_int("now_ms", sample->now.info.now_ms);
		jsonl_string("state", snowflake_state_name(sample->now.info.state));
	}
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++) {
		uint64_t value =
			*(const __u64 *)((const char *)&sample->now.stats + counters[i].offset);

		if (json)
			jsonl_uint(counters[i].name, value);
		else
			printf("%-21s %" PRIu64 "\n", counters[i].name, value);
	}
	if (json)
		jsonl_close('}');
}

static __u64 refused(const struct snowflake_stats *stats)
{
	return stats->refused_cloned + stats->refused_unconfigured + stats->refused_out_of_range +
	       stats->refused_expired + stats->refused_clock_behind;
}

static void print_change(const struct sample *from, const struct sample *to)
{
	const struct snowflake_stats *a = &from->now.stats, *b = &to->now.stats;

	printf("%.8s  %-12s %10.0f %9llu %7llu %9.1f %9llu %8llu %9llu\n",
	       TIME_TEXT(to->now.info.now_ms) + sizeof("2026-03-01"),
	       snowflake_state_name(to->now.info.state),
	       (double)(b->ids_issued - a->ids_issued) * 1000 /
		       (double)(to->uptime_ms - from->uptime_ms),
	       b->sequence_overflows - a->sequence_overflows, b->waits - a->waits,
	       (double)(b->wait_ns - a->wait_ns) / 1e6, b->clock_rollbacks - a->clock_rollbacks,
	       refused(b) - refused(a), b->ids_ahead - a->ids_ahead);
}

static _Noreturn void watch(struct snowflake *sf, struct sample *sample, bool json)
{
	for (unsigned int row = 0;; row++) {
		struct sample before = *sample;

		if (json)
			print_totals(sample, true);
		else if (row % ROWS_PER_HEADING == 0)
			printf("%-8s  %-12s %10s %9s %7s %9s %9s %8s %9s\n", "UTC", "state",
			       "ids/s", "overflows", "waits", "wait_ms", "rollbacks", "refused",
			       "ahead");
		flush_output();
		nanosleep(&(struct timespec){ .tv_sec = 1 }, NULL);
		take_sample(sf, sample);
		if (!json)
			print_change(&before, sample);
	}
}

static int run(char **args)
{
	bool json = false, repeat = false;
	const struct option_spec options[] = {
		{ "--watch", .flag = &repeat },
		{ "--json", .flag = &json },
		{ 0 },
	};
	struct sample sample;
	struct snowflake *sf;

	parse_options(args, options, 0);
	sf = must_open(0);
	take_sample(sf, &sample);
	if (repeat)
		watch(sf, &sample, json);
	snowflake_close(sf);
	print_totals(&sample, json);
	return EXIT_SUCCESS;
}

const struct command stats_command = {
	.name = "stats",
	.summary = "show the counters",
	.synopsis = "[--watch] [--json]",
	.help = "Shows the counters since the generator started.\n\n"
		"  --watch  print a line a second with what changed, until interrupted;\n"
		"           with --json, each line holds the totals\n",
	.run = run,
};
