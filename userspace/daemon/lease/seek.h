/* SPDX-License-Identifier: MIT */
/* Finding a slot to claim. */
#ifndef SNOWFLAKED_SEEK_H
#define SNOWFLAKED_SEEK_H

#include "cycle.h"

enum lease_action seek_header(struct lease *lease);

/* Gets the record of @worker, or lists all for LEASE_AUTO. */
enum lease_action seek_read(struct lease *lease, uint32_t worker, lease_handler *next);

/* These take what that read into the pool. */
void seek_judge_list(struct lease *lease);
const struct pool_entry *seek_judge_record(struct lease *lease);

/* Whether a held slot must be watched for renewals before it is taken. */
bool seek_must_watch(const struct lease *lease, const struct pool_entry *entry);

#endif /* SNOWFLAKED_SEEK_H */
