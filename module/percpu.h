/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SNOWFLAKE_PERCPU_H
#define _SNOWFLAKE_PERCPU_H

#include "generator.h"

/* The largest read, in ids, that a CPU's range serves. */
#define SF_SMALL_READ 8

int sf_percpu_take(struct sf_consumer *consumer, struct sf_ask *ask, struct sf_run *run);
s64 sf_percpu_take_one(struct sf_consumer *consumer);
u64 sf_percpu_ids_issued(void);

#endif /* _SNOWFLAKE_PERCPU_H */
