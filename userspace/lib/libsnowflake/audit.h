/* SPDX-License-Identifier: MIT */
/* Checking many ids at once, in at most 9 bytes of memory each. An audit is for one thread. */
#ifndef LIBSNOWFLAKE_AUDIT_H
#define LIBSNOWFLAKE_AUDIT_H

#include <libsnowflake/layout.h>

LIBSNOWFLAKE_BEGIN

/* Duplicates come first, then ids from the future, then slots; each kind in increasing order. */
enum snowflake_finding {
	/* @count of the ids are sorted so far. These come before the rest. */
	SNOWFLAKE_FINDING_PROGRESS = 0,
	/* @id occurs @count times. */
	SNOWFLAKE_FINDING_DUPLICATE = 1,
	/* @id, which occurs @count times, was made after @now_ms. */
	SNOWFLAKE_FINDING_FUTURE = 2,
	/* @count ids have the slot of @id, whose other fields are zero. */
	SNOWFLAKE_FINDING_SLOT = 3,
};

struct snowflake_audit_totals {
	uint64_t ids;
	uint64_t distinct;
	/* The numbers of findings. */
	uint64_t duplicated;
	uint64_t future;
	uint64_t slots;
	/* The times of the oldest and the newest id; 0 if there is none. */
	int64_t first_ms;
	int64_t last_ms;
	uint64_t reserved[5];
};

struct snowflake_audit;

/* -ENOMEM. */
int snowflake_audit_open(struct snowflake_audit **audit, const struct snowflake_layout *layout);

/* -EOVERFLOW if @id has bits that the layout lacks, or -ENOMEM; it is then left out. */
int snowflake_audit_add(struct snowflake_audit *audit, uint64_t id, struct snowflake_cause *cause);

/*
 * Calls @report, unless it is NULL, with each finding, and empties the audit.
 * @report should ignore a kind of finding that it does not know.
 */
void snowflake_audit_run(struct snowflake_audit *audit, int64_t now_ms,
			 void (*report)(void *context, unsigned int finding, uint64_t id,
					uint64_t count),
			 void *context, struct snowflake_audit_totals *totals);

/* Accepts NULL. */
void snowflake_audit_close(struct snowflake_audit *audit);

LIBSNOWFLAKE_END

#endif /* LIBSNOWFLAKE_AUDIT_H */
