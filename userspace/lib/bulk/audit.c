// SPDX-License-Identifier: MIT
/* Duplicates, ids from the future and counts by slot, from one array that is sorted in place. */
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/fields.h"
#include "base/text.h"
#include "libsnowflake/audit.h"

#define DIGIT_BITS	  8
#define BUCKETS		  (1U << DIGIT_BITS)
#define SMALL		  48
#define MAX_COUNTED_SLOTS 65536
#define PROGRESS_STEP	  (1U << 20)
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

/* The end of the run of equal values that starts at @start. */
static size_t run_end(const struct snowflake_audit *audit, size_t start)
{
	size_t end = start + 1;

	while (end < audit->count && audit->ids[end] == audit->ids[start])
		end++;
	return end;
}

static int64_t time_of(const struct snowflake_audit *audit, uint64_t id)
{
	int64_t unix_ms = 0;

	snowflake_id_time(&audit->layout, id, &unix_ms, NULL);
	return unix_ms;
}

static void report_duplicates(const struct snowflake_audit *audit, struct run *run,
			      struct snowflake_audit_totals *totals)
{
	const struct snowflake_field *time = time_field(&audit->layout);
	uint64_t mask = low_bits(time->bits) << time->shift, oldest = mask, newest = 0;

	for (size_t start = 0, end; start < audit->count; start = end) {
		uint64_t ticks = audit->ids[start] & mask;

		oldest = ticks < oldest ? ticks : oldest;
		newest = ticks > newest ? ticks : newest;
		end = run_end(audit, start);
		totals->distinct++;
		if (end - start > 1) {
			emit(run, SNOWFLAKE_FINDING_DUPLICATE, audit->ids[start], end - start);
			totals->duplicated++;
		}
	}
	totals->first_ms = time_of(audit, oldest);
	totals->last_ms = time_of(audit, newest);
}

static uint64_t report_future(const struct snowflake_audit *audit, int64_t now_ms, struct run *run)
{
	uint64_t found = 0;

	for (size_t start = 0, end; start < audit->count; start = end) {
		end = run_end(audit, start);
		if (time_of(audit, audit->ids[start]) > now_ms) {
			emit(run, SNOWFLAKE_FINDING_FUTURE, audit->ids[start], end - start);
			found++;
		}
	}
	return found;
}

/* This may overwrite the ids. */
static uint64_t report_slots(struct snowflake_audit *audit, struct run *run)
{
	uint64_t mask = 0, found = 0, *counts = NULL;
	struct run quiet = { 0 };
	unsigned int shift;

	for (unsigned int i = 0; i < audit->layout.field_count; i++) {
		const struct snowflake_field *field = &audit->layout.fields[i];

		if (field->role == SNOWFLAKE_ROLE_SLOT && field->bits)
			mask |= low_bits(field->bits) << field->shift;
	}
	shift = mask ? (unsigned int)__builtin_ctzll(mask) : 0;
	if (mask >> shift < MAX_COUNTED_SLOTS)
		counts = calloc((mask >> shift) + 1, sizeof(*counts));
	if (counts) {
		for (size_t i = 0; i < audit->count; i++)
			counts[(audit->ids[i] & mask) >> shift]++;
		for (uint64_t slot = 0; slot <= mask >> shift; slot++) {
			if (counts[slot])
				emit(run, SNOWFLAKE_FINDING_SLOT, slot << shift, counts[slot]);
			found += counts[slot] > 0;
		}
		free(counts);
		return found;
	}

	/* A slot may have 60 bits, and then a table of counts would outgrow the ids. */
	for (size_t i = 0; i < audit->count; i++)
		audit->ids[i] &= mask;
	sort(audit->ids, audit->count, &quiet);
	for (size_t start = 0, end; start < audit->count; start = end, found++) {
		end = run_end(audit, start);
		emit(run, SNOWFLAKE_FINDING_SLOT, audit->ids[start], end - start);
	}
	return found;
}

void snowflake_audit_run(struct snowflake_audit *audit, int64_t now_ms,
			 void (*report)(void *context, unsigned int finding, uint64_t id,
					uint64_t count),
			 void *context, struct snowflake_audit_totals *totals)
{
	struct run run = { report, context, 0, PROGRESS_STEP };

	*totals = (struct snowflake_audit_totals){ .ids = audit->count };
	if (!audit->count)
		return;
	sort(audit->ids, audit->count, &run);
	report_duplicates(audit, &run, totals);
	if (totals->last_ms > now_ms)
		totals->future = report_future(audit, now_ms, &run);
	totals->slots = report_slots(audit, &run);
	audit->count = 0;
}
