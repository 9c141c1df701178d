/* SPDX-License-Identifier: MIT */
/*
 * Whose a file's generator is: it belongs to one boot and one inode. After a
 * reboot, and in a copy, it counts as not set up.
 *
 * The file's stamp names the boot and the inode's number, and every release
 * checks it. Inode numbers repeat, between file systems and after a removal, so
 * the file's mark adds the file system and the inode's generation. The first
 * release of format 1 writes no mark, and leaves an old one in place when it sets
 * a file up anew. So a mark counts only for the stamp that it was made under.
 */
#ifndef SNOWFLAKE_SHM_OWNER_H
#define SNOWFLAKE_SHM_OWNER_H

#include <sys/stat.h>

#include "format.h"

/* What the words of these names are in a file that is of this boot, and no copy. */
struct shm_owner {
	u64 stamp, mark;
};

/* For the open file @fd, which has @status. Fails if the boot's id cannot be read. */
int snowflake_owner_find(struct shm_owner *owner, int fd, const struct stat *status);

/* Makes @file the owner's. The stamp is stored last. */
void snowflake_owner_sign(const struct shm_owner *owner, struct shm_file *file);

bool snowflake_owner_has_slowly(const struct shm_owner *owner, struct shm_file *file);

/* Whether @file is set up, and by this owner. One that has no mark yet gets it here. */
static inline bool shm_owner_has(const struct shm_owner *owner, struct shm_file *file)
{
	return file->stamp == owner->stamp &&
	       ((file->marked_stamp == owner->stamp && file->mark == owner->mark) ||
		snowflake_owner_has_slowly(owner, file));
}

#endif /* SNOWFLAKE_SHM_OWNER_H */
