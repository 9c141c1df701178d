// SPDX-License-Identifier: MIT
#include <string.h>

#include "commands.h"
#include "common/advice.h"
#include "common/exposition.h"
#include "common/file.h"
#include "common/log.h"

/* A device that cannot be read is no failure: reporting it is this command's job. */
static void print_metrics(FILE *out)
{
	int err = exposition_device(out);

	if (err) {
		struct advice advice = explain_open(err, 0);

		log_line(LOG_ERR, "%s; %s", advice.problem, advice.remedy);
	}
}

static void write_metrics(const char *path)
{
	char *text = NULL;
	size_t length;
	FILE *out = must(open_memstream(&text, &length));
	int err;

	print_metrics(out);
	if (fclose(out))
		die("out of memory");
	err = file_replace(path, text, length);
	free(text);
	if (err)
		die("cannot write %s: %s", QUOTED(path, strlen(path)), file_strerror(err));
}

static int run(char **args)
{
	const char *output = NULL;
	const struct option_spec options[] = {
		{ "--output", .value = &output },
		{ 0 },
	};

	parse_options(args, options, 0);
	if (output && !*output)
		die_usage("--output needs the name of a file");
	if (output && strcmp(output, "-") != 0)
		write_metrics(output);
	else
		print_metrics(stdout);
	return EXIT_SUCCESS;
}

const struct command metrics_command = {
	.name = "metrics",
	.summary = "print metrics for Prometheus",
	.synopsis = "[--output FILE]",
	.help = "Prints the state and the counters as Prometheus text. If the device cannot be\n"
		"read, the text says so with snowflake_device_up 0, and the command succeeds.\n\n"
		"  --output FILE  replace FILE atomically, for node_exporter's textfile collector\n",
	.run = run,
};
