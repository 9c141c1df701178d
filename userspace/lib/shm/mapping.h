/* SPDX-License-Identifier: MIT */
/* Opening the shared file: checking it, and setting it up if it is new or of another boot. */
#ifndef SNOWFLAKE_SHM_MAPPING_H
#define SNOWFLAKE_SHM_MAPPING_H

#include "format.h"
#include "libsnowflake.h"

enum shm_role {
	SHM_READER, /* creates nothing */
	SHM_ADMIN, /* the only one of the file; sets it up with no grant */
	SHM_LOCAL, /* sets it up with a grant on the highest slot */
};

struct shm_mapping {
	struct shm_file *file;
	int fd;
	u64 stamp; /* what file->stamp is if the file is of this boot, and no copy */

	_Atomic s64 checked_ms;
	struct shm_mapping *older; /* of a file that was removed; other threads may be in it */
};

/* @layout is for a new file. */
int snowflake_mapping_open(struct shm_mapping **mapping, const char *path, enum shm_role role,
			   const struct sf_layout *layout, struct snowflake_cause *cause);

/* Closes the older ones too. */
void snowflake_mapping_close(struct shm_mapping *mapping);

/*
 * -EIDRM if the file has been removed, and -EUCLEAN if it has been truncated.
 * It looks once in each millisecond. That is enough to keep ids of a removed
 * file apart from those of its successor, which starts in a later millisecond
 * than the one in which it was made.
 */
int snowflake_mapping_check(struct shm_mapping *mapping, s64 now_ms);

/* A generator that has had no grant. */
static inline struct sf_core shm_new_core(const struct sf_layout *layout)
{
	return (struct sf_core){ .layout = *layout, .max_wait_ms = SF_DEFAULT_MAX_WAIT_MS };
}

#endif /* SNOWFLAKE_SHM_MAPPING_H */
