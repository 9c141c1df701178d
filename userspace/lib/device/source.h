/* SPDX-License-Identifier: MIT */
#ifndef SNOWFLAKE_SOURCE_H
#define SNOWFLAKE_SOURCE_H

#include <stddef.h>
#include <stdint.h>

/* An open source of ids. Each function returns 0 or a negative errno, in any thread. */
struct source {
	/* Between 1 and @count ids, which is not zero. Signals do not interrupt it. */
	int (*read)(struct source *source, uint64_t *ids, size_t count, size_t *filled);
	/* One of the device's ioctls. @request holds the size of the caller's struct. */
	int (*control)(struct source *source, unsigned int request, void *arg);
	void (*close)(struct source *source);
	/* For poll(). */
	int fd;
	/* Equal for two sources that lead to the same generator. 0 is the module. */
	uint64_t identity;
	/* NULL for the module. */
	struct shm_generator *generator;
};

/* The module. The first control call shows whether @path is the binary device. */
int snowflake_kernel_open(struct source **source, const char *path, unsigned int flags);

#endif /* SNOWFLAKE_SOURCE_H */
