// SPDX-License-Identifier: MIT
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "place.h"

static struct shm_inode inode_of(const struct stat *status)
{
	return (struct shm_inode){ status->st_dev, status->st_ino };
}

static bool is_inode(struct shm_inode inode, const struct stat *status)
{
	return inode.dev == status->st_dev && inode.ino == status->st_ino;
}

int snowflake_place_init(struct shm_place *place, const char *path, const struct stat *status)
{
	char here[PATH_MAX] = "", *whole;
	struct stat folder;

	if (*path != '/' && !getcwd(here, sizeof(here)))
		return -errno;
	if (asprintf(&whole, "%s%s%s", here, *here ? "/" : "", path) < 0)
		return -ENOMEM;
	place->path = whole;
	place->folder = strndup(whole, strrchr(whole, '/') + 1 - whole);
	if (!place->folder)
		return -ENOMEM;
	place->file_inode = inode_of(status);
	if (!stat(place->folder, &folder))
		place->folder_inode = inode_of(&folder);
	return 0;
}

void snowflake_place_free(struct shm_place *place)
{
	free(place->path);
	free(place->folder);
}

/* A process that has dropped its privileges may be unable to look into the folder. */
static int check_from_outside(const struct shm_place *place, int fd, struct stat *status)
{
	if (!stat(place->folder, status) && !is_inode(place->folder_inode, status))
		return -EIDRM;
	return fstat(fd, status) ? -errno : 0;
}

int snowflake_place_check(const struct shm_place *place, int fd, struct stat *status)
{
	int err = stat(place->path, status) ? -errno : 0;

	if (err == -EACCES)
		err = check_from_outside(place, fd, status);
	if (err)
		return err == -ENOENT || err == -ENOTDIR ? -EIDRM : err;
	/* A file that is itself mounted stays at its path when it is removed. */
	return status->st_nlink && is_inode(place->file_inode, status) ? 0 : -EIDRM;
}
