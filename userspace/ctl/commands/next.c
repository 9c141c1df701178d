// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "common/advice.h"
#include "common/json.h"
#include "common/log.h"
#include "common/snapshot.h"

#define BATCH 4096

static const struct type {
	const char *name;
	int (*make)(uint8_t *id);
	size_t (*format)(const uint8_t *id, char *text);
} types[] = {
	{ "snowflake", NULL, NULL },
	{ "ulid", snowflake_ulid, snowflake_format_ulid },
	{ "uuid7", snowflake_uuid7, snowflake_format_uuid },
	{ "uuid4", snowflake_uuid4, snowflake_format_uuid },
};

struct style {
	unsigned int encoding;
	bool raw, json;
};

static void print_text(char *text, size_t length, const struct style *style)
{
	if (style->json) {
		jsonl_open(NULL, '{');
		jsonl_string("id", text);
		jsonl_close('}');
	} else {
		text[length] = '\n';
		fwrite_unlocked(text, 1, length + 1, stdout);
	}
}

static _Noreturn void refused(struct snowflake *sf, int err, uint64_t done, uint64_t count)
{
	struct snowflake_info info = must_get_info(sf);
	struct advice advice = explain_state(&info);

	if (!*advice.problem)
		advice = advise(snowflake_strerror(err), "the device is ready now, so try again");
	if (done)
		die("stopped after %" PRIu64 " of %" PRIu64 " ids: %s; %s", done, count,
		    advice.problem, advice.remedy);
	die("%s; %s", advice.problem, advice.remedy);
}

static void print_ids(uint64_t count, const struct style *style)
{
	struct snowflake *sf = must_open(0);
	char text[SNOWFLAKE_TEXT_SIZE];
	uint64_t ids[BATCH];
	size_t got;

	for (uint64_t done = 0; done < count; done += got) {
		int err = snowflake_fill_some(sf, ids, count - done < BATCH ? count - done : BATCH,
					      &got);

		if (err)
			refused(sf, err, done, count);
		if (style->raw)
			fwrite(ids, sizeof(*ids), got, stdout);
		for (size_t i = 0; i < got && !style->raw; i++)
			print_text(text, snowflake_format_id(ids[i], style->encoding, text), style);
		flush_output();
	}
	snowflake_close(sf);
}

static void print_uids(uint64_t count, const struct type *type, const struct style *style)
{
	char text[SNOWFLAKE_TEXT_SIZE];
	uint8_t id[SNOWFLAKE_UID_SIZE];

	while (count-- && !ferror_unlocked(stdout)) {
		int err = type->make(id);

		if (err)
			die("cannot make a %s: %s", type->name, strerror(-err));
		if (style->raw)
			fwrite_unlocked(id, sizeof(id), 1, stdout);
		else
			print_text(text, type->format(id, text), style);
	}
}

static const struct type *type_option(const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (!text || !strcasecmp(text, types[i].name))
			return &types[i];
	die_value("--type", text, "unknown type; choose snowflake, ulid, uuid7 or uuid4");
}

static int run(char **args)
{
	const char *count_text = NULL, *encoding = NULL, *type_text = NULL;
	struct style style = { 0 };
	const struct option_spec options[] = {
		{ "-n", .value = &count_text },	      { "--count", .value = &count_text },
		{ "--encoding", .value = &encoding }, { "--type", .value = &type_text },
		{ "--json", .flag = &style.json },    { 0 },
	};
	const struct type *type;
	uint64_t count;

	parse_options(args, options, 0);
	count = count_text ? option_number("-n", count_text, 0, UINT64_MAX) : 1;
	type = type_option(type_text);
	style.raw = encoding && !strcasecmp(encoding, "raw");
	if (!style.raw)
		style.encoding = encoding_option(encoding);
	if (encoding && !style.raw && type->make)
		die_usage("a %s has a text form of its own, and no other encoding but raw",
			  type->name);
	if (style.raw && style.json)
		die_usage("JSON cannot hold raw ids");
	if (style.raw && isatty(STDOUT_FILENO))
		die_usage("raw ids are binary, so send them to a file or a pipe");

	if (type->make)
		print_uids(count, type, &style);
	else
		print_ids(count, &style);
	return EXIT_SUCCESS;
}

const struct command next_command = {
	.name = "next",
	.summary = "print new ids",
	.synopsis = "[-n N] [--encoding E] [--type T] [--json]",
	.help = "Prints new ids, one a line.\n\n"
		"  -n, --count N  how many; the default is 1\n"
		"  --encoding E   dec (the default), hex, base32, base36, base58, zbase32, or raw:\n"
		"                 8 bytes an id in host byte order, 16 for a ULID or UUID\n"
		"  --type T       snowflake (the default), or with no device ulid, uuid7 or uuid4\n",
	.run = run,
};
