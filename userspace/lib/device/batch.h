/* SPDX-License-Identifier: MIT */
#ifndef SNOWFLAKE_BATCH_H
#define SNOWFLAKE_BATCH_H

#include "handle.h"

/* Call before the others; any number of times. */
void snowflake_batch_init(void);

/* The batch_life_ns with which no id that is served is older than @max_age_ms, or a tick. */
uint64_t snowflake_batch_life_ns(unsigned int max_age_ms);

/* Makes snowflake_next() serve @sf from batches that last for @life_ns. */
void snowflake_batch_set_life(struct snowflake *sf, uint64_t life_ns);

int snowflake_batch_fill_some(struct snowflake *sf, uint64_t *ids, size_t count, size_t *filled);

/* Makes the calling thread's next id come from the source. */
void snowflake_batch_drop(void);

#endif /* SNOWFLAKE_BATCH_H */
