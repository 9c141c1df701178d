// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "common/json.h"
#include "common/log.h"
#include "ctl/support/fields.h"
#include "ctl/support/listing.h"

#define JSON_ROLES (~(1U << SNOWFLAKE_ROLE_UNUSED))
#define TEXT_ROLES (JSON_ROLES & ~(1U << SNOWFLAKE_ROLE_TIME))
#define AGE_SIZE   (SNOWFLAKE_TIME_SIZE + 16)

struct job {
	struct snowflake_layout layout;
	const char *layout_origin;
	unsigned int kind, encoding;
	bool json, in_full, failed;
};

static char *age_text(int64_t unix_ms, char buf[AGE_SIZE])
{
	int64_t age = snowflake_now_ms() - unix_ms;

	snprintf(buf, AGE_SIZE, "%s %s", DURATION_TEXT(imaxabs(age)),
		 age < 0 ? "in the future" : "ago");
	return buf;
}

static void print_json(const struct snowflake_decoded *id)
{
	jsonl_open(NULL, '{');
	json_id_and_time(id);
	if (id->unix_ms == SNOWFLAKE_NO_TIME)
		jsonl_null("age_ms");
	else
		jsonl_int("age_ms", snowflake_now_ms() - id->unix_ms);
	jsonl_string("layout", id->layout);
	print_fields(id, JSON_ROLES, true);
	jsonl_close('}');
}

static void print_line(const struct snowflake_decoded *id)
{
	char age[AGE_SIZE];

	if (id->unix_ms == SNOWFLAKE_NO_TIME)
		printf("%s  -  layout=%s", id->text, id->layout);
	else
		printf("%s  %s  layout=%s", id->text, TIME_TEXT(id->unix_ms), id->layout);
	print_fields(id, TEXT_ROLES, false);
	printf("  (%s)\n",
	       id->unix_ms == SNOWFLAKE_NO_TIME ? "holds no time" : age_text(id->unix_ms, age));
}

static void print_in_full(const struct snowflake_decoded *id, const struct job *job)
{
	char age[AGE_SIZE];

	print_row("id", "%s", id->text);
	print_row("layout", "%s%s", id->layout,
		  id->kind == SNOWFLAKE_KIND_SNOWFLAKE ? job->layout_origin : "");
	if (id->unix_ms == SNOWFLAKE_NO_TIME) {
		print_row("time", "none in this kind of UUID");
	} else {
		print_row("time", "%s (%" PRId64 ")", TIME_TEXT(id->unix_ms), id->unix_ms);
		print_row("age", "%s", age_text(id->unix_ms, age));
	}
	for (unsigned int i = 0; i < id->part_count; i++)
		if (TEXT_ROLES & 1U << id->parts[i].field.role)
			print_row(id->parts[i].field.name, "%s", id->parts[i].text);
	putchar('\n');
	print_diagram(id);
}

static int decode(const struct job *job, const char *text, size_t length,
		  struct snowflake_cause *cause)
{
	struct snowflake_decoded id;
	uint8_t bytes[SNOWFLAKE_UID_SIZE];
	int err;

	if (job->kind == SNOWFLAKE_KIND_ULID) {
		err = snowflake_parse_ulid(text, length, bytes, cause);
		if (!err)
			snowflake_decode_ulid(bytes, &id);
	} else if (job->kind == SNOWFLAKE_KIND_UUID) {
		err = snowflake_parse_uuid(text, length, bytes, cause);
		if (!err)
			snowflake_decode_uuid(bytes, &id);
	} else {
		err = snowflake_decode(text, length, &job->layout, job->encoding, &id, cause);
	}
	if (err)
		return err;
	if (job->json)
		print_json(&id);
	else if (job->in_full)
		print_in_full(&id, job);
	else
		print_line(&id);
	return 0;
}

/* Output is flushed before each wait, so that "tail -f | snowflakectl decode -" keeps up. */
static ssize_t read_stdin(void *context, void *buf, size_t size)
{
	ssize_t got;

	(void)context;
	flush_output();
	got = read(STDIN_FILENO, buf, size);
	return got < 0 ? -errno : got;
}

static void decode_stdin(struct job *job)
{
	struct snowflake_reader *reader;
	struct snowflake_cause cause;
	struct snowflake_item item;
	int err = snowflake_reader_open(&reader, SNOWFLAKE_FORMAT_LINES, NULL, read_stdin, NULL);

	if (err)
		die("%s", strerror(-err));
	while ((err = snowflake_reader_next(reader, &item, &cause)) || item.text) {
		if (err == -EBADMSG)
			log_line(LOG_ERR, "line %" PRIu64 ": %s", item.line, cause.text);
		else if (err)
			log_line(LOG_ERR, "cannot read the standard input: %s", cause.text);
		else if (decode(job, item.text, item.length, &cause))
			log_line(LOG_ERR, "line %" PRIu64 ": %s: %s", item.line,
				 QUOTED(item.text, item.length), cause.text);
		else
			continue;
		job->failed = true;
	}
	snowflake_reader_close(reader);
}

static void decode_argument(struct job *job, const char *text)
{
	struct snowflake_cause cause;

	if (!decode(job, text, strlen(text), &cause))
		return;
	job->failed = true;
	log_line(LOG_ERR, "%s: %s", QUOTED(text, strlen(text)),
		 access(text, F_OK) ? cause.text : "this is a file; run 'decode - <FILE'");
}

static int run(char **args)
{
	const char *layout = NULL, *encoding = NULL;
	struct job job = { 0 };
	const struct option_spec options[] = {
		{ "--layout", .value = &layout },
		{ "--encoding", .value = &encoding },
		{ "--json", .flag = &job.json },
		{ 0 },
	};
	size_t count = parse_options(args, options, SIZE_MAX);

	if (!count)
		die_usage("give ids, or - to read them from the standard input");
	job.encoding = encoding_option(encoding);
	if (layout && !strcasecmp(layout, "ulid"))
		job.kind = SNOWFLAKE_KIND_ULID;
	else if (layout && !strcasecmp(layout, "uuid"))
		job.kind = SNOWFLAKE_KIND_UUID;
	else
		job.layout_origin = layout_option(layout, &job.layout);
	job.in_full = count == 1 && strcmp(*args, "-") != 0 && isatty(STDOUT_FILENO);

	for (; *args; args++) {
		if (!strcmp(*args, "-"))
			decode_stdin(&job);
		else
			decode_argument(&job, *args);
	}
	return job.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command decode_command = {
	.name = "decode",
	.summary = "say when and where ids, ULIDs and UUIDs were made",
	.synopsis = "[--layout L] [--encoding E] [--json] ID... | -",
	.help = "Prints the UTC time, fields and age of each ID, or with - of each line of the\n"
		"standard input. ULIDs and UUIDs are known by their shape. It needs no device.\n\n" LAYOUT_HELP
		"                 (ulid or uuid: take every ID as one)\n"
		"  --encoding E   dec (the default), hex, base32, base36, base58 or zbase32\n",
	.run = run,
};
