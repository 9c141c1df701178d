/* SPDX-License-Identifier: MIT */
#ifndef SNOWFLAKE_BATCH_H
#define SNOWFLAKE_BATCH_H

#include "handle.h"

/* Call before the others; any number of times. */
void snowflake_batch_init(void);

int snowflake_batch_next(struct snowflake *sf, uint64_t *id);
int snowflake_batch_fill_some(struct snowflake *sf, uint64_t *ids, size_t count, size_t *filled);

/* Makes the calling thread's next id come from the device. */
void snowflake_batch_drop(void);

#endif /* SNOWFLAKE_BATCH_H */
