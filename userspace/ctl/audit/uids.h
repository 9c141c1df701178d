/* SPDX-License-Identifier: MIT */
/* The audit of ULIDs and UUIDs. The library's takes the 64-bit ids. */
#ifndef CTL_AUDIT_UIDS_H
#define CTL_AUDIT_UIDS_H

#include "common/decoder.h"

/* Start with zeroes. */
struct uids {
	struct uid *list;
	size_t count, capacity;
};

/* -ENOMEM. */
int uids_add(struct uids *uids, const struct id_bits *id);

/* Sorts them, and counts them in @totals. Its times are SNOWFLAKE_NO_TIME if no id has one. */
void uids_total(struct uids *uids, int64_t now_ms, struct snowflake_audit_totals *totals);

/* After that, reports each finding of one kind: duplicates, or ids from the future. */
void uids_report(const struct uids *uids, unsigned int finding, int64_t now_ms,
		 void (*report)(void *context, const struct id_bits *id, uint64_t count),
		 void *context);

#endif /* CTL_AUDIT_UIDS_H */
