// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <unistd.h>

#include "commands.h"
#include "common/json.h"
#include "common/log.h"

static int run(char **args)
{
	const char *layout_text = NULL, *encoding_text = NULL, *origin;
	bool json = false;
	const struct option_spec options[] = {
		{ "--layout", .value = &layout_text },
		{ "--encoding", .value = &encoding_text },
		{ "--json", .flag = &json },
		{ 0 },
	};
	char low_text[SNOWFLAKE_TEXT_SIZE], high_text[SNOWFLAKE_TEXT_SIZE];
	struct snowflake_layout layout;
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
	origin = layout_option(layout_text, &layout);
	if (snowflake_bounds(&layout, from, to, &low, &high, &cause))
		die("%s", cause.text);
	snowflake_format_id(low, encoding, low_text);
	snowflake_format_id(high, encoding, high_text);

	if (json) {
		jsonl_open(NULL, '{');
		jsonl_string("low", low_text);
		jsonl_string("high", high_text);
		jsonl_string("layout", layout.name);
		jsonl_int("from_ms", from);
		jsonl_string("from", TIME_TEXT(from));
		jsonl_int("to_ms", to);
		jsonl_string("to", TIME_TEXT(to));
		jsonl_close('}');
		return EXIT_SUCCESS;
	}
	if (isatty(STDOUT_FILENO))
		printf("-- %s to %s, layout %s%s\n", TIME_TEXT(from), TIME_TEXT(to), layout.name,
		       origin);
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
