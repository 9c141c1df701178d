/* SPDX-License-Identifier: MIT */
#ifndef SNOWFLAKE_HANDLE_H
#define SNOWFLAKE_HANDLE_H

#include "libsnowflake.h"
#include "source.h"

/* Only snowflake_set_max_age() changes it, which is what makes a handle thread-safe. */
struct snowflake {
	int (*next)(struct snowflake *sf, uint64_t *id);
	struct source *source;
	uint64_t identity; /* the source's, less that of the first one that was cached */
	uint64_t batch_life_ns; /* how far the coarse clock may move while a batch is served */
	unsigned int flags;
	unsigned int seq_bits;
};

/* On success, the handle owns @source. */
int snowflake_handle_new(struct snowflake **sf, struct source *source, unsigned int flags,
			 unsigned int seq_bits);

#endif /* SNOWFLAKE_HANDLE_H */
