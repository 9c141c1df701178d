// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ctl/ctl.h"
#include "common/exposition.h"

/* A device that cannot be read is no failure: reporting it is this command's job. */
static void print_metrics(FILE *out)
{
	struct advice advice;
	int err = exposition_device(out);

	if (err) {
		explain_open(err, 0, &advice);
		complain("%s; %s", advice.problem, advice.remedy);
	}
}

/* Returns an errno, and closes @fd either way. */
static int write_metrics(int fd, mode_t mode)
{
	FILE *out = fchmod(fd, mode) ? NULL : fdopen(fd, "w");
	int err = 0;

	if (!out) {
		err = errno;
		close(fd);
		return err;
	}
	print_metrics(out);
	if (fflush(out) || ferror(out))
		err = errno;
	if (fclose(out) && !err)
		err = errno;
	return err;
}

static void replace_file(const char *name)
{
	/* node_exporter runs as another user. */
	struct stat old = { .st_mode = 0644 };
	char *target, *draft;
	int fd, err;

	if (!stat(name, &old) && !S_ISREG(old.st_mode))
		die("cannot replace %s: it is not a regular file", quoted(name, strlen(name)));

	/* A symbolic link stays one. The draft does not end in .prom, so no collector reads it. */
	target = realpath(name, NULL) ?: strdup(name);
	if (!target || asprintf(&draft, "%s.XXXXXX", target) < 0)
		die("out of memory");
	fd = mkstemp(draft);
	err = fd < 0 ? errno : write_metrics(fd, old.st_mode & 0777);
	if (!err && rename(draft, target))
		err = errno;
	if (err && fd >= 0)
		unlink(draft);
	free(draft);
	free(target);
	if (err)
		die("cannot write %s: %s", quoted(name, strlen(name)), strerror(err));
}

static int run(char **args)
{
	const char *output = NULL;
	const struct ctl_option options[] = {
		{ "--output", .value = &output },
		{ 0 },
	};

	parse_options(args, options, 0);
	if (output && !*output)
		usage_error("--output needs the name of a file");
	if (output && strcmp(output, "-") != 0)
		replace_file(output);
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
