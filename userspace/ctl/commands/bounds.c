// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <unistd.h>

#include "commands.h"
#include "common/json.h"
#include "common/log.h"

static int run(char **args)
{
	const char *layout_text = NULL, *encoding_text = NULL;
	bool json = false;
	const struct option_spec options[] = {
		{ "--layout", .value = &layout_text },
		{ "--encoding", .value = &encoding_text },
		{ "--json", .flag = &json },
		{ 0 },
	};
	char low_text[SNOWFLAKE_TEXT_SIZE], high_text[SNOWFLAKE_TEXT_SIZE];
	struct decoder decoder = { 0 };
	struct snowflake_cause cause;
	unsigned int encoding;
	uint64_t low, high;
	int64_t from, to;

	if (parse_options(args, options, 2) != 2)
		die_usage("give two times, FROM and TO");
	if (snowflake_parse_time(args[0], &from, &cause))
		die_value("FROM", args[0], cause.text);
	if (snowflake_parse_end_time(args[1], &to, &cause))
		die_value("TO", args[1], cause.text);
	encoding = encoding_option(encoding_text);
	layout_option(layout_text, &decoder);
	if (decoder.kind || decoder.all)
		die_usage("bounds needs one layout of 64-bit ids");
	if (snowflake_bounds(&decoder.layout, from, to, &low, &high, &cause))
		die("%s", cause.text);
	if (decoder.origin == LAYOUT_ASSUMED)
		log_line(
			LOG_NOTICE,
			"assuming the layout %s; for ids with another epoch, give --layout or set SNOWFLAKE_LAYOUT",
			decoder.layout.name);
	snowflake_format_id(low, encoding, low_text);
	snowflake_format_id(high, encoding, high_text);

	if (json) {
		jsonl_open(NULL, '{');
		jsonl_string("low", low_text);
		jsonl_string("high", high_text);
		jsonl_string("layout", decoder.layout.name);
		jsonl_int("from_ms", from);
		jsonl_string("from", TIME_TEXT(from));
		jsonl_int("to_ms", to);
		jsonl_string("to", TIME_TEXT(to));
		jsonl_close('}');
		return EXIT_SUCCESS;
	}
	if (isatty(STDOUT_FILENO))
		printf("-- %s to %s, layout %s%s\n", TIME_TEXT(from), TIME_TEXT(to),
		       decoder.layout.name, layout_origin(&decoder));
	printf("%s\n%s\n", low_text, high_text);
	return EXIT_SUCCESS;
}

const struct command bounds_command = {
	.name = "bounds",
	.summary = "print the lowest and highest id of a time range",
	.synopsis = "[--layout L] [--encoding E] [--json] FROM TO",
	.help = "Prints the lowest id of FROM and the highest of TO, one a line, for SQL's BETWEEN.\n"
		"A time is 2026-03-01T09:30:00Z, Unix milliseconds, now or now-1h; or a UTC date,\n"
		"2026-03-01, which is included whole.\n\n" LAYOUT_HELP
		"  --encoding E   dec (the default), hex, base32, base36, base58 or zbase32\n",
	.run = run,
};
