// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "commands.h"
#include "common/json.h"
#include "common/log.h"
#include "ctl/support/fields.h"
#include "ctl/support/listing.h"
#include "ctl/support/progress.h"

#define DEFAULT_LIMIT 1000
#define SLOT_ROLES    (1U << SNOWFLAKE_ROLE_SLOT | 1U << SNOWFLAKE_ROLE_FOLDED)

struct job {
	struct snowflake_layout layout;
	struct snowflake_audit *audit;
	const char *column;
	unsigned int format, encoding;
	bool json, cut;
	uint64_t limit, ids, refused, empty, unread_files;
	/* The kind of finding that is being listed, and how many of it came. */
	unsigned int section;
	uint64_t listed;
};

struct input {
	const struct job *job;
	const char *name;
	int fd;
	uint64_t size, offset;
};

static ssize_t read_input(void *context, void *buf, size_t size)
{
	struct input *input = context;
	ssize_t got;

	if (input->offset < input->size)
		show_progress("reading: %" PRIu64 " ids, %" PRIu64 "%% of this file",
			      input->job->ids, input->offset * 100 / input->size);
	else if (input->offset)
		show_progress("reading: %" PRIu64 " ids", input->job->ids);
	got = read(input->fd, buf, size);
	if (got < 0)
		return -errno;
	input->offset += (uint64_t)got;
	return got;
}

static void refuse_item(struct job *job, const struct input *input,
			const struct snowflake_item *item, const char *cause)
{
	bool raw = job->format == SNOWFLAKE_FORMAT_RAW, show = item->text && !raw;
	bool first = !job->ids && !job->refused && job->format == SNOWFLAKE_FORMAT_LINES;
	struct snowflake_decoded decoded;

	if (job->refused++ >= job->limit) {
		job->cut = true;
		return;
	}
	if (show && !snowflake_decode(item->text, item->length, &job->layout, job->encoding,
				      &decoded, NULL))
		cause = "a ULID or UUID; only 64-bit ids can be audited";
	log_line(LOG_ERR, "%s: %s %" PRIu64 ": %s%s%s%s", input->name, raw ? "id" : "line",
		 item->line, show ? QUOTED(item->text, item->length) : "", show ? ": " : "", cause,
		 first ? " (a table needs --column, and binary ids --encoding raw)" : "");
}

static void add_item(struct job *job, const struct input *input, const struct snowflake_item *item)
{
	struct snowflake_cause cause;
	uint64_t id;
	int err = 0;

	if (job->format == SNOWFLAKE_FORMAT_RAW)
		memcpy(&id, item->text, sizeof(id));
	else
		err = snowflake_parse_id(item->text, item->length, job->encoding, &id, &cause);
	if (!err)
		err = snowflake_audit_add(job->audit, id, &cause);

	if (!err)
		job->ids++;
	else if (err == -ENOMSG)
		job->empty++;
	else if (err == -ENOMEM)
		die("%s; audit a shorter range of time, or on a larger machine", cause.text);
	else
		refuse_item(job, input, item, cause.text);
}

static void read_items(struct job *job, struct input *input)
{
	struct snowflake_reader *reader;
	struct snowflake_cause cause;
	struct snowflake_item item;
	int err = snowflake_reader_open(&reader, job->format, job->column, read_input, input);

	if (err)
		die("%s", strerror(-err));
	while ((err = snowflake_reader_next(reader, &item, &cause)) || item.text) {
		if (!err) {
			add_item(job, input, &item);
		} else if (err == -EBADMSG) {
			refuse_item(job, input, &item, cause.text);
		} else {
			if (err == -EINVAL && job->column)
				log_line(LOG_ERR, "%s: --column %s: %s", input->name,
					 QUOTED(job->column, strlen(job->column)), cause.text);
			else
				log_line(LOG_ERR, "%s: %s", input->name, cause.text);
			job->unread_files++;
		}
	}
	snowflake_reader_close(reader);
}

static void read_file(struct job *job, const char *path)
{
	bool is_stdin = !strcmp(path, "-");
	int fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct input input = { .job = job, .name = is_stdin ? "standard input" : path, .fd = fd };
	struct stat file;

	if (fd < 0 || fstat(fd, &file)) {
		log_line(LOG_ERR, "%s: %s", input.name, strerror(errno));
		job->unread_files++;
	} else {
		input.size = S_ISREG(file.st_mode) ? (uint64_t)file.st_size : 0;
		read_items(job, &input);
	}
	if (fd >= 0 && !is_stdin)
		close(fd);
}

/* Every array is there, even if it is empty. */
static void enter_section(struct job *job, unsigned int section)
{
	static const char *const keys[] = { "duplicates", "future", "slots" };

	clear_progress();
	for (; job->section < section; job->section++) {
		job->listed = 0;
		if (!job->json)
			continue;
		if (job->section)
			jsonl_close(']');
		else
			jsonl_open(NULL, '{');
		jsonl_open(keys[job->section], '[');
	}
}

static void print_finding(const struct job *job, const struct snowflake_decoded *id, uint64_t count)
{
	bool slot = job->section == SNOWFLAKE_FINDING_SLOT;

	if (job->json) {
		jsonl_open(NULL, '{');
		if (!slot)
			json_id_and_time(id);
		print_fields(id, SLOT_ROLES, true);
		jsonl_uint("count", count);
		jsonl_close('}');
		return;
	}
	if (slot)
		printf("%-10s", "slot");
	else
		printf("%-10s %s  %s ",
		       job->section == SNOWFLAKE_FINDING_FUTURE ? "future" : "duplicate", id->text,
		       TIME_TEXT(id->unix_ms));
	print_fields(id, SLOT_ROLES, false);
	printf(" count=%" PRIu64 "\n", count);
}

static void report(void *context, unsigned int finding, uint64_t id, uint64_t count)
{
	struct snowflake_decoded decoded;
	struct job *job = context;

	if (finding == SNOWFLAKE_FINDING_PROGRESS) {
		show_progress("sorting: %" PRIu64 "%% of %" PRIu64 " ids", count * 100 / job->ids,
			      job->ids);
		return;
	}
	if (finding > SNOWFLAKE_FINDING_SLOT)
		return;
	enter_section(job, finding);
	if (finding != SNOWFLAKE_FINDING_SLOT && job->listed++ >= job->limit)
		job->cut = true;
	else if (!snowflake_decode_id(id, &job->layout, &decoded, NULL))
		print_finding(job, &decoded, count);
}

static void print_json_totals(const struct job *job, const struct snowflake_audit_totals *totals)
{
	jsonl_close(']');
	jsonl_string("layout", job->layout.name);
	jsonl_uint("ids", totals->ids);
	jsonl_uint("distinct_ids", totals->distinct);
	jsonl_uint("duplicated_ids", totals->duplicated);
	jsonl_uint("future_ids", totals->future);
	jsonl_uint("refused", job->refused);
	jsonl_uint("empty_cells", job->empty);
	jsonl_uint("unread_files", job->unread_files);
	if (totals->ids) {
		jsonl_int("first_ms", totals->first_ms);
		jsonl_int("last_ms", totals->last_ms);
	} else {
		jsonl_null("first_ms");
		jsonl_null("last_ms");
	}
	jsonl_bool("truncated", job->cut);
	jsonl_close('}');
}

static void print_totals(const struct job *job, const struct snowflake_audit_totals *totals,
			 const char *layout_origin)
{
	if (totals->ids)
		putchar('\n');
	print_row("layout", "%s%s", job->layout.name, layout_origin);
	print_row("ids", "%" PRIu64 " (%" PRIu64 " distinct)", totals->ids, totals->distinct);
	if (totals->ids)
		print_row("made", "%s to %s", TIME_TEXT(totals->first_ms),
			  TIME_TEXT(totals->last_ms));
	print_row("duplicated", "%" PRIu64, totals->duplicated);
	print_row("future", "%" PRIu64 "%s", totals->future,
		  totals->future > totals->distinct / 2 ? " (is the layout right?)" : "");
	if (job->empty)
		print_row("empty", "%" PRIu64 " of the cells", job->empty);
	if (job->refused)
		print_row("refused", "%" PRIu64 ", so the audit is incomplete", job->refused);
	if (job->unread_files)
		print_row("unread", "%" PRIu64 " of the files, so the audit is incomplete",
			  job->unread_files);
	if (job->cut)
		print_row("listed",
			  "the first %" PRIu64 " of each kind; --limit all lists the rest",
			  job->limit);
}

static void choose_format(struct job *job, const char *encoding)
{
	if (encoding && !strcasecmp(encoding, "raw")) {
		if (job->column)
			die_usage("raw ids have no columns");
		job->format = SNOWFLAKE_FORMAT_RAW;
		return;
	}
	if (job->column && !*job->column)
		die_usage("--column needs a name");
	job->format = job->column ? SNOWFLAKE_FORMAT_CSV : SNOWFLAKE_FORMAT_LINES;
	job->encoding = encoding_option(encoding);
}

static int run(char **args)
{
	const char *layout = NULL, *encoding = NULL, *limit = NULL, *now = NULL, *origin;
	struct job job = { .limit = DEFAULT_LIMIT };
	const struct option_spec options[] = {
		{ "--layout", .value = &layout },
		{ "--encoding", .value = &encoding },
		{ "--column", .value = &job.column },
		{ "--now", .value = &now },
		{ "--limit", .value = &limit },
		{ "--json", .flag = &job.json },
		{ 0 },
	};
	struct snowflake_audit_totals totals;
	struct snowflake_cause cause;
	int64_t now_ms = 0;

	if (!parse_options(args, options, SIZE_MAX))
		die_usage("give files, or - for the standard input");
	choose_format(&job, encoding);
	if (limit)
		job.limit = strcmp(limit, "all") != 0 ?
				    option_number("--limit", limit, 0, UINT64_MAX) :
				    UINT64_MAX;
	if (now && snowflake_parse_end_time(now, &now_ms, &cause))
		die_value("--now", now, cause.text);
	origin = layout_option(layout, &job.layout);
	if (snowflake_audit_open(&job.audit, &job.layout))
		die("out of memory");

	for (; *args; args++)
		read_file(&job, *args);
	/* The clock is read last, because a pipe may have brought fresh ids. */
	snowflake_audit_run(job.audit, now ? now_ms : snowflake_now_ms(), report, &job, &totals);
	snowflake_audit_close(job.audit);
	if (!totals.ids && (job.unread_files || job.refused))
		die("no id could be read, so nothing was audited");

	enter_section(&job, SNOWFLAKE_FINDING_SLOT);
	if (job.json)
		print_json_totals(&job, &totals);
	else
		print_totals(&job, &totals, origin);
	return totals.duplicated || totals.future || job.refused || job.unread_files;
}

const struct command audit_command = {
	.name = "audit",
	.summary = "find duplicates and ids from the future, and count ids by slot",
	.synopsis = "[OPTION]... FILE...",
	.help = "Checks the ids of all the files together; - is the standard input. The exit status\n"
		"is 0 only if everything was read, and no id is duplicated or from the future.\n\n" LAYOUT_HELP
		"  --encoding E   dec (the default), hex, base32, base36, base58, zbase32, or raw:\n"
		"                 8 bytes an id in host byte order\n"
		"  --column NAME  read this column of a CSV file, not one id a line\n"
		"  --now TIME     ids after TIME are from the future; the default is the clock\n"
		"  --limit N|all  list at most N findings of each kind; the default is 1000\n"
		"  --json         print one object\n",
	.run = run,
};
