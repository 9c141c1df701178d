/* SPDX-License-Identifier: MIT */
#ifndef SNOWFLAKE_HANDLE_H
#define SNOWFLAKE_HANDLE_H

#include "libsnowflake.h"

/* Constant from open to close, which is what makes a handle thread-safe. */
struct snowflake {
	int (*next)(struct snowflake *sf, uint64_t *id);
	int fd;
	unsigned int flags;
	unsigned int seq_bits;
};

/* snowflake_fill_some() straight from the device, whatever the handle's flags. */
int snowflake_read(struct snowflake *sf, uint64_t *ids, size_t count, size_t *filled);

#endif /* SNOWFLAKE_HANDLE_H */
