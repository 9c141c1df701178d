// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "common/find.h"
#include "common/json.h"
#include "common/log.h"
#include "ctl/support/fields.h"
#include "ctl/support/rounding.h"

#define JSON_ROLES (~(1U << SNOWFLAKE_ROLE_UNUSED))
#define TEXT_ROLES (JSON_ROLES & ~(1U << SNOWFLAKE_ROLE_TIME))
#define AGE_SIZE   (SNOWFLAKE_TIME_SIZE + 16)

struct job {
	struct input_format format;
	struct input input;
	struct rounding rounding;
	bool json, in_full, failed;
};

static char *age_text(int64_t unix_ms, char buf[AGE_SIZE])
{
	int64_t age = snowflake_now_ms() - unix_ms;

	snprintf(buf, AGE_SIZE, "%s %s", DURATION_TEXT(imaxabs(age)),
		 age < 0 ? "in the future" : "ago");
	return buf;
}

/* In this and the next, @plausible is NULL unless several layouts are compared. */
static void print_json(const struct snowflake_decoded *id, const bool *plausible)
{
	bool timed = id->unix_ms != SNOWFLAKE_NO_TIME;

	jsonl_open(NULL, '{');
	json_id_and_time(id);
	jsonl_int_if(timed, "age_ms", timed ? snowflake_now_ms() - id->unix_ms : 0);
	jsonl_string("layout", id->layout);
	print_fields(id, JSON_ROLES, true);
	if (plausible)
		jsonl_bool("plausible", *plausible);
	jsonl_close('}');
}

static void print_line(const struct snowflake_decoded *id, const bool *plausible)
{
	char age[AGE_SIZE];

	printf("%s  %s  layout=%s", id->text,
	       id->unix_ms == SNOWFLAKE_NO_TIME ? "-" : TIME_TEXT(id->unix_ms), id->layout);
	print_fields(id, TEXT_ROLES, false);
	printf("  (%s%s)\n",
	       id->unix_ms == SNOWFLAKE_NO_TIME ? "holds no time" : age_text(id->unix_ms, age),
	       plausible && !*plausible ? "; not plausible" : "");
}

static void print_in_full(const struct snowflake_decoded *id, const char *origin)
{
	char age[AGE_SIZE];

	print_row("id", "%s", id->text);
	print_row("layout", "%s%s", id->layout, id->kind == SNOWFLAKE_KIND_SNOWFLAKE ? origin : "");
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

static int decode(struct job *job, const char *text, size_t length, struct snowflake_cause *cause)
{
	const struct decoder *decoder = &job->format.decoder;
	struct reading readings[MAX_READINGS];
	struct snowflake_decoded id;
	struct id_bits bits;
	int err = find_one(decoder, text, length, &bits, cause);

	if (!err && decoder->all) {
		for (size_t i = 0, count = decoder_readings(&bits, readings); i < count; i++)
			(job->json ? print_json : print_line)(&readings[i].decoded,
							      &readings[i].plausible);
		return 0;
	}
	err = err ?: decoder_decode(decoder, &bits, &id, cause);
	if (err)
		return err;
	rounding_add(&job->rounding, &decoder->layout, bits.id);
	if (job->in_full && !job->json)
		print_in_full(&id, site_decides(decoder, &bits) ? " (the site's)" :
								  layout_origin(decoder));
	else
		(job->json ? print_json : print_line)(&id, NULL);
	return 0;
}

/* Output is flushed before each wait, so that "tail -f | snowflakectl decode -" keeps up. */
static ssize_t read_flushed(void *fd, void *buf, size_t size)
{
	ssize_t got;

	flush_output();
	got = read(*(int *)fd, buf, size);
	return got < 0 ? -errno : got;
}

static void take_line(struct input *input, struct span text, uint64_t line)
{
	struct job *job = container_of(input, struct job, input);
	struct snowflake_cause cause;

	if (!decode(job, text.at, span_length(text), &cause))
		return;
	log_line(LOG_ERR, "line %" PRIu64 ": %s: %s", line, QUOTED(text.at, span_length(text)),
		 cause.text);
	job->failed = true;
}

static void reject_line(struct input *input, const char *cause, uint64_t line)
{
	log_line(LOG_ERR, "line %" PRIu64 ": %s", line, cause);
	container_of(input, struct job, input)->failed = true;
}

static void decode_stdin(struct job *job)
{
	static int fd = STDIN_FILENO;
	struct snowflake_cause cause;

	job->input = (struct input){
		.format = &job->format,
		.take = take_line,
		.reject = reject_line,
		.stream = { .source = read_flushed, .context = &fd },
	};
	if (!input_read(&job->input, &cause))
		return;
	log_line(LOG_ERR, "cannot read the standard input: %s", cause.text);
	job->failed = true;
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

static void annotate_piece(const struct job *job, const char *text, size_t length,
			   const char **site)
{
	const struct decoder *decoder = &job->format.decoder;
	struct snowflake_decoded id;
	struct found found = { .site_layout = *site };
	size_t copied = 0;

	while (find_next(decoder, text, length, &found)) {
		if (decoder_decode(decoder, &found.bits, &id, NULL) ||
		    id.unix_ms == SNOWFLAKE_NO_TIME)
			continue;
		if (job->json) {
			print_json(&id, NULL);
			continue;
		}
		fwrite(text + copied, 1, found.end - copied, stdout);
		copied = found.end;
		printf(" [%s", TIME_TEXT(id.unix_ms));
		print_fields(&id, 1U << SNOWFLAKE_ROLE_SLOT, false);
		putchar(']');
	}
	*site = found.site_layout;
	if (!job->json)
		fwrite(text + copied, 1, length - copied, stdout);
}

/* Copies @stream with the time and slot after each id. Closes it, and returns its error. */
static int annotate(const struct job *job, struct stream *stream)
{
	static char text[STREAM_CHUNK + sizeof(stream->converted)];
	const char *site = NULL;
	size_t held = 0;

	/* Not by lines, which may have any length, and whose ends must come through as they are. */
	while (snowflake_stream_fill(stream)) {
		size_t length = held + span_length(stream->ready), cut = length;

		memcpy(text + held, stream->ready.at, span_length(stream->ready));
		while (cut && !find_may_cut_after(text[cut - 1]))
			cut--;
		if (length - cut > STREAM_CHUNK)
			cut = length;
		annotate_piece(job, text, cut, &site);
		held = length - cut;
		memmove(text, text + cut, held);
	}
	annotate_piece(job, text, held, &site);
	snowflake_stream_close(stream);
	return stream->err;
}

static void find_in_file(struct job *job, const char *path)
{
	bool is_stdin = !strcmp(path, "-");
	int fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct stream stream = { .source = read_flushed, .context = &fd };
	int err = fd < 0 ? -errno : annotate(job, &stream);

	if (err)
		log_line(LOG_ERR, "%s: %s", is_stdin ? "standard input" : path, strerror(-err));
	job->failed |= err;
	if (fd >= 0 && !is_stdin)
		close(fd);
}

static int run(char **args)
{
	const char *layout = NULL, *encoding = NULL, *column = NULL, *quoting = NULL;
	static struct job job;
	bool find = false;
	const struct option_spec options[] = {
		{ "--layout", .value = &layout },
		{ "--encoding", .value = &encoding },
		{ "--column", .value = &column },
		{ "--quoting", .value = &quoting },
		{ "--find", .flag = &find },
		{ "--json", .flag = &job.json },
		{ 0 },
	};
	size_t count = parse_options(args, options, SIZE_MAX);

	if (!count)
		die_usage("give %s, or - to read the standard input", find ? "files" : "ids");
	job.format.decoder.encoding = encoding_option(encoding);
	layout_option(layout, &job.format.decoder);
	column_options(column, quoting, &job.format);
	if (find && (column || job.format.decoder.all))
		die_usage("--find needs one layout, and takes no --column");
	job.in_full = count == 1 && strcmp(*args, "-") != 0 && isatty(STDOUT_FILENO);

	for (; *args; args++) {
		if (find)
			find_in_file(&job, *args);
		else if (!strcmp(*args, "-"))
			decode_stdin(&job);
		else
			decode_argument(&job, *args);
	}
	warn_if_rounded(&job.rounding, "the input");
	return job.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command decode_command = {
	.name = "decode",
	.summary = "say when and where ids, ULIDs and UUIDs were made",
	.synopsis = "[OPTION]... ID... | -\n"
		    "       snowflakectl decode --find [OPTION]... FILE... | -",
	.help = "Prints the UTC time, fields and age of each ID, or with - of each id in the list,\n"
		"table or JSON on the standard input. An id may stand in a sentence or a URL,\n"
		"whose site then names the layout. ULIDs and UUIDs are known by their shape.\n"
		"It needs no device.\n\n" LAYOUT_HELP
		"                 (ulid or uuid: take every ID as one; all: try each named layout)\n"
		"  --encoding E   dec (the default), hex, base32, base36, base58 or zbase32\n" COLUMN_HELP
		"  --find         copy a log through, with the time and slot beside each id\n"
		"  --json         print one object an id\n",
	.run = run,
};
