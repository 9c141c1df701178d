// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <time.h>

#include "exposition.h"
#include "snapshot.h"
#include "version.h"

void exposition_family(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP snowflake_%s %s\n# TYPE snowflake_%s %s\n", name, help, name, type);
}

void exposition_sample(FILE *out, const char *name, const char *labels, const char *format, ...)
{
	va_list args;

	fprintf(out, "snowflake_%s%s%s%s ", name, *labels ? "{" : "", labels, *labels ? "}" : "");
	va_start(args, format);
	vfprintf(out, format, args);
	va_end(args);
	fputc('\n', out);
}

/* A sample with the labels of @slot and one more. */
static void labelled(FILE *out, const char *name, const char *slot, const char *key,
		     const char *text, uint64_t value)
{
	exposition_sample(out, name, TEXT("%s%s%s=\"%s\"", slot, *slot ? "," : "", key, text),
			  "%" PRIu64, value);
}

static void counter(FILE *out, const char *name, const char *slot, uint64_t value, const char *help)
{
	exposition_metric(out, name, "counter", help, slot, "%" PRIu64, value);
}

static void seconds_until(FILE *out, const char *name, const char *slot, int64_t end_ms,
			  int64_t now_ms, const char *help)
{
	int64_t left = end_ms > now_ms ? end_ms - now_ms : 0;

	exposition_family(out, name, "gauge", help);
	if (end_ms == SNOWFLAKE_NO_END)
		exposition_sample(out, name, slot, "+Inf");
	else
		exposition_sample(out, name, slot, "%" PRId64 ".%03" PRId64, left / 1000,
				  left % 1000);
}

static void print_counters(FILE *out, const struct snowflake_stats *stats, const char *slot)
{
	const uint64_t refused[] = {
		[SNOWFLAKE_STATE_CLONED] = stats->refused_cloned,
		[SNOWFLAKE_STATE_UNCONFIGURED] = stats->refused_unconfigured,
		[SNOWFLAKE_STATE_OUT_OF_RANGE] = stats->refused_out_of_range,
		[SNOWFLAKE_STATE_EXPIRED] = stats->refused_expired,
		[SNOWFLAKE_STATE_CLOCK_BEHIND] = stats->refused_clock_behind,
	};

	counter(out, "ids_issued_total", slot, stats->ids_issued, "Ids taken by reads.");
	counter(out, "ids_ahead_total", slot, stats->ids_ahead,
		"Ids whose timestamp was ahead of the clock, under max_ahead_ms.");
	counter(out, "clock_rollback_total", slot, stats->clock_rollbacks,
		"Episodes in which a read saw the clock behind the newest id.");
	counter(out, "sequence_overflow_total", slot, stats->sequence_overflows,
		"Milliseconds in which a read found the sequence used up.");
	counter(out, "mint_waits_total", slot, stats->waits, "Times that a read slept.");
	exposition_metric(out, "mint_wait_seconds_total", "counter",
			  "Time that reads slept, summed over all readers.", slot, "%llu.%09llu",
			  stats->wait_ns / 1000000000, stats->wait_ns % 1000000000);

	exposition_family(out, "refusals_total", "counter", "Reads that the device refused.");
	for (unsigned int i = SNOWFLAKE_STATE_CLONED; i <= SNOWFLAKE_STATE_CLOCK_BEHIND; i++)
		labelled(out, "refusals_total", slot, "cause", snowflake_state_name(i), refused[i]);
}

static void print_gauges(FILE *out, const struct snapshot *now, const char *slot)
{
	const struct snowflake_info *info = &now->info;

	exposition_family(out, "state", "gauge", "1 for the generator's state, 0 for the others.");
	for (unsigned int i = SNOWFLAKE_STATE_READY; i <= SNOWFLAKE_STATE_CLOCK_BEHIND; i++)
		labelled(out, "state", slot, "state", snowflake_state_name(i), info->state == i);
	seconds_until(out, "time_field_remaining_seconds", slot, info->end_ms, info->now_ms,
		      "Time until the time field of the id is used up.");
	exposition_metric(out, "ceiling_ids_per_second", "gauge",
			  "The most ids that the sequence field allows in a second.", slot, "%llu",
			  1000 * ((1ULL << info->seq_bits) - now->lendable));
	seconds_until(out, "ahead_seconds", slot, ahead_ms(info), 0,
		      "How far ids are ahead of the clock, under max_ahead_ms.");

	if (!has_grant(info))
		return;
	seconds_until(out, "grant_remaining_seconds", slot, info->not_after_ms, info->now_ms,
		      "Time until the grant ends; +Inf if it has no end.");
	exposition_family(out, "grant_info", "gauge",
			  "The grant in force; its generation differs from host to host.");
	labelled(out, "grant_info", slot, "generation", TEXT("%016llx", info->generation), 1);
}

int exposition_device(FILE *out)
{
	struct snapshot now;
	int err = snapshot_take(&now);
	char slot[48] = "";

	if (err)
		fprintf(out, "# The device cannot be read: %s.\n", snowflake_strerror(err));
	exposition_metric(out, "build_info", "gauge", "1, with this program's version.",
			  TEXT("version=\"%s\"", build_version), "%d", 1);
	exposition_metric(out, "device_up", "gauge",
			  "1 if the device could be read, 0 if not, as without the module.", "",
			  "%d", !err);
	exposition_metric(out, "metrics_timestamp_seconds", "gauge",
			  "When these metrics were taken, by the host's clock.", "", "%lld",
			  (long long)time(NULL));
	if (err)
		return err;

	/* No labels without a grant, because 0/0 is some host's slot. */
	if (has_grant(&now.info))
		snprintf(slot, sizeof(slot), "dc=\"%u\",worker=\"%u\"", now.info.dc,
			 now.info.worker);
	print_counters(out, &now.stats, slot);
	print_gauges(out, &now, slot);
	return 0;
}
