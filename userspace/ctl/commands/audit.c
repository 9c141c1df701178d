// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "commands.h"
#include "common/json.h"
#include "common/log.h"
#include "ctl/audit/places.h"
#include "ctl/audit/uids.h"
#include "ctl/support/fields.h"
#include "ctl/support/progress.h"
#include "ctl/support/rounding.h"

#define DEFAULT_LIMIT 1000

struct job {
	struct input_format format;
	struct id_file *files;
	struct pass pass;
	struct snowflake_audit *audit;
	struct uids uids;
	int64_t now_ms;
	bool json, cut;
	/* The kind of finding that is being listed, and how many of it came. */
	unsigned int section;
	uint64_t listed;
	/* The first duplicates wait here until their places are known. */
	size_t held;
	bool placed;
	struct duplicate duplicates[MAX_PLACED];
};

static int add_id(struct pass *pass, const struct id_bits *id, UNUSED uint64_t line,
		  struct snowflake_cause *cause)
{
	struct job *job = container_of(pass, struct job, pass);
	int err = id->kind ? uids_add(&job->uids, id) :
			     snowflake_audit_add(job->audit, id->id, cause);

	if (err == -ENOMEM)
		die("out of memory; audit a shorter range of time, or on a larger machine");
	return err;
}

static void print_finding(const struct job *job, const struct id_bits *bits, uint64_t count)
{
	bool slot = job->section == SNOWFLAKE_FINDING_SLOT;
	struct snowflake_decoded id;

	if (decoder_decode(&job->format.decoder, bits, &id, NULL))
		return;
	if (job->json) {
		jsonl_open(NULL, '{');
		if (!slot)
			json_id_and_time(&id);
		print_fields(&id, SLOT_ROLES, true);
		jsonl_uint("count", count);
		jsonl_close('}');
		return;
	}
	if (slot)
		printf("%-10s", "slot");
	else
		printf("%-10s %s  %s ",
		       job->section == SNOWFLAKE_FINDING_FUTURE ? "future" : "duplicate", id.text,
		       id.unix_ms == SNOWFLAKE_NO_TIME ? "-" : TIME_TEXT(id.unix_ms));
	print_fields(&id, SLOT_ROLES, false);
	printf(" count=%" PRIu64 "\n", count);
}

static void print_place(const struct job *job, const struct place *place)
{
	printf("%-11s", "  in");
	for (const char *at = file_name(place->file); *at; at++)
		putchar((unsigned char)*at < ' ' || *at == 0x7f ? '?' : *at);
	printf(", %s %" PRIu64 "\n", job->pass.raw ? "id" : "line", place->line);
}

static void print_held(struct job *job)
{
	if (job->placed)
		return;
	job->placed = true;
	find_places(job->duplicates, job->held, &job->pass, job->files);
	clear_progress();
	for (const struct duplicate *it = job->duplicates; it < job->duplicates + job->held; it++) {
		print_finding(job, &it->id, it->count);
		for (size_t i = 0; i < it->place_count && !job->json; i++)
			print_place(job, &it->places[i]);
		if (!job->pass.rounded)
			job->pass.rounded = warn_of_duplicate(it->id.id, !job->pass.inexact);
	}
}

static void list_finding(void *context, const struct id_bits *id, uint64_t count)
{
	struct job *job = context;

	if (job->section != SNOWFLAKE_FINDING_SLOT && job->listed++ >= job->pass.limit) {
		job->cut = true;
	} else if (job->placed || job->held == MAX_PLACED) {
		print_held(job);
		print_finding(job, id, count);
	} else {
		job->duplicates[job->held++] = (struct duplicate){ .id = *id, .count = count };
	}
}

/* Ends the lists before @section. Every JSON array is there, even if it is empty. */
static void enter_section(struct job *job, unsigned int section)
{
	static const char *const keys[] = { "duplicates", "future", "slots" };

	for (; job->section < section; job->section++) {
		const char *key = keys[job->section];

		clear_progress();
		if (job->section) {
			uids_report(&job->uids, job->section, job->now_ms, list_finding, job);
			print_held(job);
		}
		job->listed = 0;
		if (!job->json)
			continue;
		if (job->section)
			jsonl_close(']');
		else
			jsonl_open(NULL, '{');
		jsonl_open(key, '[');
	}
}

static void report(void *context, unsigned int finding, uint64_t id, uint64_t count)
{
	struct job *job = context;

	if (finding == SNOWFLAKE_FINDING_PROGRESS) {
		show_progress("sorting: %" PRIu64 "%% of %" PRIu64 " ids",
			      count * 100 / job->pass.ids, job->pass.ids);
	} else if (finding <= SNOWFLAKE_FINDING_SLOT) {
		enter_section(job, finding);
		list_finding(job, &(struct id_bits){ .id = id }, count);
	}
}

/* Lists the findings. The times of @totals are SNOWFLAKE_NO_TIME if no id has one. */
static void examine(struct job *job, struct snowflake_audit_totals *totals)
{
	struct snowflake_audit_totals ids;

	uids_total(&job->uids, job->now_ms, totals);
	snowflake_audit_run(job->audit, job->now_ms, report, job, &ids);
	enter_section(job, SNOWFLAKE_FINDING_SLOT);
	if (!ids.ids)
		return;
	totals->ids += ids.ids;
	totals->distinct += ids.distinct;
	totals->duplicated += ids.duplicated;
	totals->future += ids.future;
	if (totals->first_ms == SNOWFLAKE_NO_TIME || ids.first_ms < totals->first_ms)
		totals->first_ms = ids.first_ms;
	totals->last_ms = max64(totals->last_ms, ids.last_ms);
}

static void print_json_places(const struct job *job)
{
	struct snowflake_decoded id;

	jsonl_open("places", '[');
	for (const struct duplicate *it = job->duplicates; it < job->duplicates + job->held; it++) {
		decoder_decode(&job->format.decoder, &it->id, &id, NULL);
		for (size_t i = 0; i < it->place_count; i++) {
			jsonl_open(NULL, '{');
			jsonl_string("id", id.text);
			jsonl_string("file", it->places[i].file->path);
			jsonl_uint("line", it->places[i].line);
			jsonl_close('}');
		}
	}
	jsonl_close(']');
}

static const char *layout_name(const struct decoder *decoder)
{
	if (decoder->kind)
		return decoder->kind == SNOWFLAKE_KIND_ULID ? "ulid" : "uuid";
	return decoder->layout.name;
}

static void print_json_totals(const struct job *job, const struct snowflake_audit_totals *totals)
{
	jsonl_close(']');
	if (job->held)
		print_json_places(job);
	jsonl_string("layout", layout_name(&job->format.decoder));
	jsonl_uint("ids", totals->ids);
	jsonl_uint("distinct_ids", totals->distinct);
	jsonl_uint("duplicated_ids", totals->duplicated);
	jsonl_uint("future_ids", totals->future);
	jsonl_uint("refused", job->pass.refused);
	jsonl_uint("empty_cells", job->pass.empty);
	jsonl_uint("unread_files", job->pass.unread_files);
	jsonl_int_if(totals->last_ms != SNOWFLAKE_NO_TIME, "first_ms", totals->first_ms);
	jsonl_int_if(totals->last_ms != SNOWFLAKE_NO_TIME, "last_ms", totals->last_ms);
	jsonl_bool("truncated", job->cut);
	jsonl_close('}');
}

static void print_totals(const struct job *job, const struct snowflake_audit_totals *totals)
{
	const struct decoder *decoder = &job->format.decoder;
	const struct pass *pass = &job->pass;
	bool only_uids = totals->ids && totals->ids == job->uids.count;

	if (totals->ids && (!only_uids || totals->duplicated || totals->future))
		putchar('\n');
	if (!only_uids)
		print_row("layout", "%s%s", layout_name(decoder), layout_origin(decoder));
	print_row("ids", "%" PRIu64 " (%" PRIu64 " distinct)", totals->ids, totals->distinct);
	if (totals->last_ms != SNOWFLAKE_NO_TIME)
		print_row("made", "%s to %s", TIME_TEXT(totals->first_ms),
			  TIME_TEXT(totals->last_ms));
	print_row("duplicated", "%" PRIu64, totals->duplicated);
	print_row("future", "%" PRIu64 "%s", totals->future,
		  totals->future > totals->distinct / 2 ? " (is the layout right?)" : "");
	if (pass->empty)
		print_row("empty", "%" PRIu64 " of the cells", pass->empty);
	if (pass->refused)
		print_row("refused", "%" PRIu64 ", so the audit is incomplete", pass->refused);
	if (pass->unread_files)
		print_row("unread", "%" PRIu64 " of the files, so the audit is incomplete",
			  pass->unread_files);
	if (job->cut)
		print_row("listed",
			  "the first %" PRIu64 " of each kind; --limit all lists the rest",
			  pass->limit);
}

/* Leaves @now_ms as SNOWFLAKE_NO_TIME without --now. */
static void parse_job(char **args, struct job *job)
{
	const char *layout = NULL, *encoding = NULL, *limit = NULL, *now = NULL;
	const char *column = NULL, *quoting = NULL;
	const struct option_spec options[] = {
		{ "--layout", .value = &layout }, { "--encoding", .value = &encoding },
		{ "--column", .value = &column }, { "--quoting", .value = &quoting },
		{ "--now", .value = &now },	  { "--limit", .value = &limit },
		{ "--json", .flag = &job->json }, { 0 },
	};
	size_t count = parse_options(args, options, SIZE_MAX);
	struct snowflake_cause cause;

	if (!count)
		die_usage("give files, or - for the standard input");
	job->pass = (struct pass){ &job->format, .take = add_id, .limit = DEFAULT_LIMIT };
	job->pass.raw = encoding && !strcasecmp(encoding, "raw");
	if (job->pass.raw && column)
		die_usage("raw ids have no columns");
	job->format.decoder.encoding = encoding_option(job->pass.raw ? NULL : encoding);
	column_options(column, quoting, &job->format);
	if (limit)
		job->pass.limit = strcmp(limit, "all") != 0 ?
					  option_number("--limit", limit, 0, UINT64_MAX) :
					  UINT64_MAX;
	job->now_ms = SNOWFLAKE_NO_TIME;
	if (now && snowflake_parse_end_time(now, &job->now_ms, &cause))
		die_value("--now", now, cause.text);
	layout_option(layout, &job->format.decoder);
	if (job->format.decoder.all)
		die_usage("audit needs one layout; 'decode --layout all ID' helps to choose it");
	if (job->format.decoder.kind && job->pass.raw)
		die_usage("raw ids have 64 bits; give ULIDs and UUIDs as text");

	job->files = must(calloc(count + 1, sizeof(*job->files)));
	if (snowflake_audit_open(&job->audit, &job->format.decoder.layout))
		die("out of memory");
	for (size_t i = 0; i < count; i++)
		job->files[i].path = args[i];
}

static int run(char **args)
{
	struct snowflake_audit_totals totals;
	static struct job job;

	parse_job(args, &job);
	for (struct id_file *file = job.files; file->path; file++)
		read_file(&job.pass, file);
	if (!job.pass.ids && (job.pass.unread_files || job.pass.refused))
		die("no id could be read, so nothing was audited");
	/* The clock is read last, because a pipe may have brought fresh ids. */
	if (job.now_ms == SNOWFLAKE_NO_TIME)
		job.now_ms = snowflake_now_ms();
	job.cut = job.pass.refused > job.pass.limit;

	examine(&job, &totals);
	(job.json ? print_json_totals : print_totals)(&job, &totals);
	return totals.duplicated || totals.future || job.pass.refused || job.pass.unread_files;
}

const struct command audit_command = {
	.name = "audit",
	.summary = "find duplicates and ids from the future, and count ids by slot",
	.synopsis = "[OPTION]... FILE...",
	.help = "Checks the ids, ULIDs and UUIDs of all the files together; - is the standard input.\n"
		"A file is a list, CSV, the output of psql, mysql or sqlite3, or JSON. The exit status\n"
		"is 0 only if everything was read, and no id is duplicated or from the future.\n\n" LAYOUT_HELP
		"  --encoding E   dec (the default), hex, base32, base36, base58, zbase32, or raw:\n"
		"                 8 bytes an id in host byte order\n" COLUMN_HELP
		"  --now TIME     ids after TIME are from the future; the default is the clock\n"
		"  --limit N|all  list at most N findings of each kind; the default is 1000\n"
		"  --json         print one object\n",
	.run = run,
};
