// SPDX-License-Identifier: MIT
/*
 * Checks, in fixed memory, that no id of the runs on standard input repeats.
 *
 * An id without its 12 bits of sequence is a "row": one millisecond of one of
 * four workers. A ring holds a bitmap for each of the newest rows, about a
 * minute's worth. An id whose row has left the ring cannot be checked, and is not
 * counted. On a starved machine one call can take that long, but more than one such
 * id in a hundred fails the test.
 *
 * Five times a second, and at the end, it prints the number of ids, each worker's
 * newest id, each source's number of ids, and how many were too old. A failure is
 * a line that starts with "error", and status 1.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "common/util.h"
#include "soak.h"

#define SEQ_BITS 12
#define WORKERS	 4
#define ROWS	 (WORKERS << 16)

static struct row {
	uint64_t number;
	uint64_t seen[(1 << SEQ_BITS) / 64];
} ring[ROWS];

static uint64_t total, too_old, newest[WORKERS], by_source[SOURCES];

static void fail(uint64_t id, const char *why)
{
	printf("error: id %" PRIu64 " %s, after %" PRIu64 " ids\n", id, why, total);
	fflush(stdout);
	/* Or the readers would die of SIGPIPE, and hide the cause. */
	while (getchar() != EOF)
		;
	exit(EXIT_FAILURE);
}

/* @count ids from @id on, all in one word of a bitmap. */
static void mark(uint64_t id, unsigned int count, unsigned int source)
{
	uint64_t number = id >> SEQ_BITS, bits = UINT64_MAX >> (64 - count) << id % 64;
	struct row *row = &ring[number % ROWS];
	uint64_t *word = &row->seen[id / 64 % ARRAY_SIZE(row->seen)];

	if (row->number > number) {
		too_old += count;
		if (too_old > total / 100)
			fail(id, "is too old to check");
		return;
	}
	if (row->number < number)
		*row = (struct row){ .number = number };
	if (*word & bits)
		fail(id / 64 * 64 + __builtin_ctzll(*word & bits), "was issued twice");
	*word |= bits;
	total += count;
	by_source[source] += count;
	if (id > newest[number % WORKERS])
		newest[number % WORKERS] = id;
}

static void print_progress(void)
{
	printf("%" PRIu64, total);
	for (int i = 0; i < WORKERS; i++)
		printf(" %" PRIu64, newest[i]);
	for (int i = 0; i < SOURCES; i++)
		printf(" %" PRIu64, by_source[i]);
	printf(" %" PRIu64 "\n", too_old);
	fflush(stdout);
}

int main(void)
{
	int64_t due_ms = 0;
	struct run run;

	while (fread(&run, sizeof(run), 1, stdin)) {
		for (uint64_t count; run.count; run.first += count, run.count -= count) {
			count = min64(run.count, 64 - run.first % 64);
			mark(run.first, count, run.source % SOURCES);
		}
		if (monotonic_ms() >= due_ms) {
			print_progress();
			due_ms = monotonic_ms() + 200;
		}
	}
	print_progress();
	return 0;
}
