// SPDX-License-Identifier: MIT
/*
 * An application of the soak test: reads ids for ever, and reports each one to
 * soak_ledger through standard output.
 *
 * usage: soak_reader IDS_A_READ PAUSE_US [cached]
 */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <libsnowflake.h>

#include "soak.h"

#define MAX_READ 65536
/* A pipe takes a write of this size whole, even from a process that is being killed. */
#define MAX_RUNS (PIPE_BUF / sizeof(struct run))

static struct run runs[MAX_RUNS];
static size_t run_count;

static void report(void)
{
	if (run_count && write(STDOUT_FILENO, runs, run_count * sizeof(*runs)) < 0)
		exit(EXIT_FAILURE);
	run_count = 0;
}

static void add(const uint64_t *ids, size_t count)
{
	for (size_t start = 0, end; start < count; start = end) {
		for (end = start + 1; end < count && ids[end] == ids[end - 1] + 1;)
			end++;
		runs[run_count++] = (struct run){ .first = ids[start], .count = end - start };
		if (run_count == MAX_RUNS)
			report();
	}
}

static int is_refusal(int err)
{
	return err == -ENOENT || err == -EIDRM || err == -ENODATA || err == -EKEYEXPIRED ||
	       err == -ETIME;
}

int main(int argc, char **argv)
{
	static uint64_t ids[MAX_READ];
	size_t count = argc > 2 ? strtoul(argv[1], NULL, 10) : 0, filled;
	struct snowflake *sf = NULL;

	if (!count || count > MAX_READ)
		return 2;
	for (;;) {
		int err = sf ? 0 : snowflake_open(&sf, argc > 3 ? SNOWFLAKE_CACHED : 0);

		err = err ?: snowflake_fill_some(sf, ids, count, &filled);
		if (err && !is_refusal(err)) {
			fprintf(stderr, "soak_reader: %s\n", snowflake_strerror(err));
			return EXIT_FAILURE;
		}
		if (!err)
			add(ids, filled);
		report();
		usleep(err ? 20000 : strtoul(argv[2], NULL, 10));
	}
}
