// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdbool.h>
#include <time.h>

#include <libsnowflake.h>

#include "exposition.h"

struct snapshot {
	struct snowflake_info info;
	struct snowflake_stats stats;
	/* The dc and worker labels. Empty without a grant, because 0/0 is some host's slot. */
	char slot[48];
};

void exposition_family(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP snowflake_%s %s\n# TYPE snowflake_%s %s\n", name, help, name, type);
}

/* Prints a sample up to its value. @key may be NULL. */
static void series(FILE *out, const char *name, const char *slot, const char *key, const char *text)
{
	fprintf(out, "snowflake_%s", name);
	if (key)
		fprintf(out, "{%s%s%s=\"%s\"}", slot, *slot ? "," : "", key, text);
	else if (*slot)
		fprintf(out, "{%s}", slot);
	fputc(' ', out);
}

static void counter(FILE *out, const char *name, const char *slot, uint64_t value, const char *help)
{
	exposition_family(out, name, "counter", help);
	series(out, name, slot, NULL, NULL);
	fprintf(out, "%" PRIu64 "\n", value);
}

static void seconds_left(FILE *out, const struct snapshot *now, const char *name, int64_t end_ms,
			 const char *help)
{
	int64_t left = end_ms > now->info.now_ms ? end_ms - now->info.now_ms : 0;

	exposition_family(out, name, "gauge", help);
	series(out, name, now->slot, NULL, NULL);
	if (end_ms == SNOWFLAKE_NO_END)
		fputs("+Inf\n", out);
	else
		fprintf(out, "%" PRId64 ".%03" PRId64 "\n", left / 1000, left % 1000);
}

static void print_counters(FILE *out, const struct snapshot *now)
{
	const struct snowflake_stats *stats = &now->stats;
	const uint64_t refused[] = {
		[SNOWFLAKE_STATE_CLONED] = stats->refused_cloned,
		[SNOWFLAKE_STATE_UNCONFIGURED] = stats->refused_unconfigured,
		[SNOWFLAKE_STATE_OUT_OF_RANGE] = stats->refused_out_of_range,
		[SNOWFLAKE_STATE_EXPIRED] = stats->refused_expired,
		[SNOWFLAKE_STATE_CLOCK_BEHIND] = stats->refused_clock_behind,
	};

	counter(out, "ids_issued_total", now->slot, stats->ids_issued, "Ids taken by reads.");
	counter(out, "clock_rollback_total", now->slot, stats->clock_rollbacks,
		"Episodes in which a read saw the clock behind the newest id.");
	counter(out, "sequence_overflow_total", now->slot, stats->sequence_overflows,
		"Milliseconds in which a read found the sequence used up.");
	counter(out, "mint_waits_total", now->slot, stats->waits, "Times that a read slept.");

	exposition_family(out, "mint_wait_seconds_total", "counter",
			  "Time that reads slept, summed over all readers.");
	series(out, "mint_wait_seconds_total", now->slot, NULL, NULL);
	fprintf(out, "%llu.%09llu\n", stats->wait_ns / 1000000000, stats->wait_ns % 1000000000);

	exposition_family(out, "refusals_total", "counter", "Reads that the device refused.");
	for (unsigned int i = SNOWFLAKE_STATE_CLONED; i <= SNOWFLAKE_STATE_CLOCK_BEHIND; i++) {
		series(out, "refusals_total", now->slot, "cause", snowflake_state_name(i));
		fprintf(out, "%" PRIu64 "\n", refused[i]);
	}
}

static void print_gauges(FILE *out, const struct snapshot *now)
{
	char generation[17];

	exposition_family(out, "state", "gauge", "1 for the generator's state, 0 for the others.");
	for (unsigned int i = SNOWFLAKE_STATE_READY; i <= SNOWFLAKE_STATE_CLOCK_BEHIND; i++) {
		series(out, "state", now->slot, "state", snowflake_state_name(i));
		fprintf(out, "%d\n", now->info.state == i);
	}
	seconds_left(out, now, "time_field_remaining_seconds", now->info.end_ms,
		     "Time until the time field of the id is used up.");

	if (!(now->info.flags & SNOWFLAKE_INFO_GRANTED))
		return;
	seconds_left(out, now, "grant_remaining_seconds", now->info.not_after_ms,
		     "Time until the grant ends; +Inf if it has no end.");
	exposition_family(out, "grant_info", "gauge",
			  "The grant in force; its generation differs from host to host.");
	snprintf(generation, sizeof(generation), "%016llx", now->info.generation);
	series(out, "grant_info", now->slot, "generation", generation);
	fputs("1\n", out);
}

static int take_snapshot(struct snapshot *now)
{
	struct snowflake *sf;
	int err = snowflake_open(&sf, 0);

	if (err)
		return err;
	err = snowflake_get_info(sf, &now->info, sizeof(now->info));
	if (!err)
		err = snowflake_get_stats(sf, &now->stats, sizeof(now->stats));
	snowflake_close(sf);

	now->slot[0] = '\0';
	if (!err && (now->info.flags & SNOWFLAKE_INFO_GRANTED))
		snprintf(now->slot, sizeof(now->slot), "dc=\"%u\",worker=\"%u\"", now->info.dc,
			 now->info.worker);
	return err;
}

int exposition_device(FILE *out)
{
	struct snapshot now;
	int err = take_snapshot(&now);

	if (err)
		fprintf(out, "# The device cannot be read: %s.\n", snowflake_strerror(err));
	exposition_family(out, "device_up", "gauge",
			  "1 if the device could be read, 0 if not, as without the module.");
	fprintf(out, "snowflake_device_up %d\n", !err);
	exposition_family(out, "metrics_timestamp_seconds", "gauge",
			  "When these metrics were taken, by the host's clock.");
	fprintf(out, "snowflake_metrics_timestamp_seconds %lld\n", (long long)time(NULL));

	if (!err) {
		print_counters(out, &now);
		print_gauges(out, &now);
	}
	return err;
}
