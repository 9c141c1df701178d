/* SPDX-License-Identifier: MIT */
#ifndef SNOWFLAKE_HANDLE_H
#define SNOWFLAKE_HANDLE_H

#include "libsnowflake.h"
#include "source.h"

/* Constant from open to close, which is what makes a handle thread-safe. */
struct snowflake {
	int (*next)(struct snowflake *sf, uint64_t *id);
	struct source *source;
	unsigned int flags;
	unsigned int seq_bits;
};

#endif /* SNOWFLAKE_HANDLE_H */
