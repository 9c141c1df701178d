/* SPDX-License-Identifier: MIT */
/* Whether an open file is still the one at its path. */
#ifndef SNOWFLAKE_SHM_PLACE_H
#define SNOWFLAKE_SHM_PLACE_H

#include <sys/stat.h>

struct shm_inode {
	dev_t dev;
	ino_t ino;
};

struct shm_place {
	/* Absolute, since the program may change its directory. Links in it are not resolved. */
	char *path, *folder;
	struct shm_inode file_inode, folder_inode;
};

/* For the file that was just opened at @path, and has @status. Free it after an error too. */
int snowflake_place_init(struct shm_place *place, const char *path, const struct stat *status);
void snowflake_place_free(struct shm_place *place);

/*
 * Gives the @status of the file, which is open as @fd. -EIDRM if it has been
 * removed, or if its path leads elsewhere since a move or a mount.
 */
int snowflake_place_check(const struct shm_place *place, int fd, struct stat *status);

#endif /* SNOWFLAKE_SHM_PLACE_H */
