/* SPDX-License-Identifier: MIT */
/*
 * Rule 12: a record in place of a lost one. Nobody knows where the lost one ended,
 * so the new one starts a window after the latest time of which there is evidence.
 */
#ifndef SNOWFLAKED_REPAIR_H
#define SNOWFLAKED_REPAIR_H

#include "change.h"
#include "daemon/store/store.h"

#define REPAIR_HOST	"snowflaked repair"
#define REPAIR_NAMED_ID "--after-id" RECORD_ISSUED

/* Starts as zeros, but for @window_ms. */
struct evidence {
	int64_t window_ms; /* the longest in use */
	int64_t latest_ms; /* no clock is known to have been later */
	int64_t passed_ms; /* some clock has certainly been this late, */
	char witness[64]; /* and this shows it */
	int64_t end_ms; /* the slot's own windows went at least this far */
	struct record remains;
	bool held_here;
};

/* Any sound record of the store. */
void evidence_add_record(struct evidence *evidence, struct slot slot, const struct record *record);

/* These two are about the lost record of @slot, so use a copy of @evidence for each slot. */
void evidence_add_module(struct evidence *evidence, struct slot slot,
			 const struct snowflake_info *info);
void evidence_add_remains(struct evidence *evidence, const struct store_remains *remains);

/* The earliest floor that the evidence shows to be safe. */
int64_t repair_floor(const struct change *change, const struct evidence *evidence);

/* The floor that --after-id gave to the repair, or 0. */
int64_t repair_named_ms(const struct record *repaired);

enum change_result repair_record(struct change *change, const struct evidence *evidence,
				 struct record *record);

#endif /* SNOWFLAKED_REPAIR_H */
