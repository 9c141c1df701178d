// SPDX-License-Identifier: MIT
/* Duplicates, ids from the future and counts by slot, from one array that is sorted in place. */
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "libsnowflake/audit.h"
#include "text/text.h"

#define DIGIT_BITS    8
#define BUCKETS	      (1U << DIGIT_BITS)
#define SMALL	      48
#define PROGRESS_STEP (1U << 20)
/* In ids; a whole number of pages on every architecture. */
#define GROWTH_UNIT ((size_t)1 << 15)

struct snowflake_audit {
	struct snowflake_layout layout;
	uint64_t *ids;
	size_t count, capacity;
};

struct run {
	void (*report)(void *context, unsigned int finding, uint64_t id, uint64_t count);
	void *context;
	size_t sorted, next_progress;
};

int snowflake_audit_open(struct snowflake_audit **audit, const struct snowflake_layout *layout)
{
	*audit = calloc(1, sizeof(**audit));
	if (!*audit)
		return -ENOMEM;
	(*audit)->layout = *layout;
	return 0;
}

void snowflake_audit_close(struct snowflake_audit *audit)
{
	if (audit && audit->ids)
		munmap(audit->ids, audit->capacity * sizeof(*audit->ids));
	free(audit);
}

/* By an eighth, and with mremap(), because realloc() may hold two copies at once. */
static bool grow(struct snowflake_audit *audit)
{
	size_t capacity = audit->capacity + (audit->capacity / 8 / GROWTH_UNIT ?: 1) * GROWTH_UNIT;
	size_t size;
	void *ids;

	if (__builtin_mul_overflow(capacity, sizeof(*audit->ids), &size))
		return false;
	if (audit->ids)
		ids = mremap(audit->ids, audit->capacity * sizeof(*audit->ids), size,
			     MREMAP_MAYMOVE);
	else
		ids = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (ids == MAP_FAILED)
		return false;
	audit->ids = ids;
	audit->capacity = capacity;
	return true;
}

int snowflake_audit_add(struct snowflake_audit *audit, uint64_t id, struct snowflake_cause *cause)
{
	int64_t unix_ms;
	int err = snowflake_id_time(&audit->layout, id, &unix_ms, cause);

	if (err)
		return err;
	if (audit->count == audit->capacity && !grow(audit))
		return refuse(cause, ENOMEM, "out of memory after %zu ids", audit->count);
	audit->ids[audit->count++] = id;
	return 0;
}

static void emit(struct run *run, unsigned int finding, uint64_t id, uint64_t count)
{
	if (run->report)
		run->report(run->context, finding, id, count);
}

static void note_sorted(struct run *run, size_t count)
{
	run->sorted += count;
	if (run->sorted >= run->next_progress) {
		run->next_progress = run->sorted + PROGRESS_STEP;
		emit(run, SNOWFLAKE_FINDING_PROGRESS, 0, run->sorted);
	}
}

static void insertion_sort(uint64_t *ids, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		uint64_t id = ids[i];
		size_t j = i;

		for (; j && ids[j - 1] > id; j--)
			ids[j] = ids[j - 1];
		ids[j] = id;
	}
}

/* The bits in which the ids differ, or 0 if they are in order already. */
static uint64_t unsorted_bits(const uint64_t *ids, size_t count)
{
	uint64_t differ = 0;
	bool descends = false;

	for (size_t i = 1; i < count; i++) {
		differ |= ids[i] ^ ids[0];
		descends |= ids[i] < ids[i - 1];
	}
	return descends ? differ : 0;
}

/*
 * Groups the ids by the digit at @shift, and leaves each group's end in @end.
 * Every swap puts one id in its place. What it brings back waits for the next
 * sweep: following it at once would make each cache miss wait for the last.
 */
static void distribute(uint64_t *ids, size_t count, unsigned int shift, size_t end[BUCKETS])
{
	size_t next[BUCKETS], start = 0;

	for (size_t i = 0; i < count; i++)
		end[ids[i] >> shift & (BUCKETS - 1)]++;
	for (unsigned int bucket = 0; bucket < BUCKETS; bucket++) {
		next[bucket] = start;
		start += end[bucket];
		end[bucket] = start;
	}
	for (size_t left = count; left;) {
		for (unsigned int bucket = 0; bucket < BUCKETS; bucket++) {
			left -= end[bucket] - next[bucket];
			for (size_t i = next[bucket]; i < end[bucket]; i++) {
				uint64_t id = ids[i];
				size_t place = next[id >> shift & (BUCKETS - 1)]++;

				ids[i] = ids[place];
				ids[place] = id;
			}
		}
	}
}

/* A radix sort from the top: qsort() would allocate a second copy. It nests 8 deep at most. */
static void sort(uint64_t *ids, size_t count, struct run *run) /* NOLINT(misc-no-recursion) */
{
	uint64_t differ = count > SMALL ? unsorted_bits(ids, count) : 0;

	if (differ) {
		unsigned int width = 64 - (unsigned int)__builtin_clzll(differ);
		size_t end[BUCKETS] = { 0 }, start = 0;

		distribute(ids, count, width > DIGIT_BITS ? width - DIGIT_BITS : 0, end);
		for (unsigned int bucket = 0; bucket < BUCKETS; start = end[bucket++])
			if (end[bucket] > start)
				sort(ids + start, end[bucket] - start, run);
		return;
	}
	if (count <= SMALL)
		insertion_sort(ids, count);
	note_sorted(run, count);
}

/* Reports each value that occurs at least @least times, and returns their number. */
static uint64_t report_runs(const uint64_t *ids, size_t count, size_t least, unsigned int finding,
			    struct run *run)
{
	uint64_t found = 0;

	for (size_t start = 0, i = 1; i <= count; i++) {
		if (i < count && ids[i] == ids[start])
			continue;
		if (i - start >= least) {
			emit(run, finding, ids[start], i - start);
			found++;
		}
		start = i;
	}
	return found;
}

static int64_t time_of(const struct snowflake_audit *audit, size_t index)
{
	int64_t unix_ms = 0;

	snowflake_id_time(&audit->layout, audit->ids[index], &unix_ms, NULL);
	return unix_ms;
}

static void keep_only_slots(struct snowflake_audit *audit)
{
	uint64_t mask = 0;

	for (unsigned int i = 0; i < audit->layout.field_count; i++) {
		const struct snowflake_field *field = &audit->layout.fields[i];

		if (field->role == SNOWFLAKE_ROLE_SLOT)
			mask |= low_bits(field->bits) << field->shift;
	}
	for (size_t i = 0; i < audit->count; i++)
		audit->ids[i] &= mask;
}

void snowflake_audit_run(struct snowflake_audit *audit, int64_t now_ms,
			 void (*report)(void *context, unsigned int finding, uint64_t id,
					uint64_t count),
			 void *context, struct snowflake_audit_totals *totals)
{
	struct run run = { report, context, 0, PROGRESS_STEP }, quiet = { 0 };
	size_t count = audit->count, past = count;
	uint64_t *ids = audit->ids;

	*totals = (struct snowflake_audit_totals){ .ids = count };
	if (!count)
		return;
	sort(ids, count, &run);
	totals->first_ms = time_of(audit, 0);
	totals->last_ms = time_of(audit, count - 1);
	totals->distinct = report_runs(ids, count, 1, 0, &quiet);
	totals->duplicated = report_runs(ids, count, 2, SNOWFLAKE_FINDING_DUPLICATE, &run);

	while (past && time_of(audit, past - 1) > now_ms)
		past--;
	totals->future = report_runs(ids + past, count - past, 1, SNOWFLAKE_FINDING_FUTURE, &run);

	/* A slot may have 60 bits, so a table of counts could outgrow the ids. */
	keep_only_slots(audit);
	sort(ids, count, &quiet);
	totals->slots = report_runs(ids, count, 1, SNOWFLAKE_FINDING_SLOT, &run);
	audit->count = 0;
}
