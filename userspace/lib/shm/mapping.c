// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cells.h"
#include "core/grant.h"
#include "mapping.h"
#include "text/text.h"

#define BOOT_ID	   "/proc/sys/kernel/random/boot_id"
#define FILE_MODE  0660
#define FILE_SIZE  ((off_t)sizeof(struct shm_file))
#define NOT_SET_UP "snowflaked or 'snowflakectl set' sets it up"
#define START_ANEW "remove it, and restart snowflaked or set the grant again"

/* The first bytes of struct shm_file. */
struct prefix {
	struct shm_header header;
	u64 stamp;
};

static int failed(struct snowflake_cause *cause, const char *doing)
{
	int err = errno;

	return refuse(cause, err, "cannot %s: %s", doing, strerror(err));
}

static int open_file(const char *path, enum shm_role role, struct snowflake_cause *cause)
{
	const int flags = O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | O_NOFOLLOW;
	int fd = open(path, flags);

	if (fd < 0 && errno == ENOENT && role != SHM_READER) {
		fd = open(path, flags | O_CREAT | O_EXCL, 0600);
		if (fd >= 0)
			fchmod(fd, FILE_MODE);
		else if (errno == EEXIST)
			fd = open(path, flags);
		else if (errno == ENOENT)
			return refuse(cause, ENOENT, "its folder does not exist");
		else
			return failed(cause, "create the file");
	}
	if (fd >= 0)
		return fd;
	if (errno == ENOENT)
		return refuse(cause, ENOENT, "the file does not exist; " NOT_SET_UP);
	if (errno == ELOOP)
		return refuse(cause, ELOOP, "it is a symbolic link; name the file itself");
	return failed(cause, "open the file for writing, as every reader must");
}

/* The lock belongs to the open file, as the device's one writer does. */
static int lock_file(int fd, int command, short type)
{
	int err;

	do {
		err = fcntl(fd, command, &(struct flock){ .l_type = type }) ? -errno : 0;
	} while (err == -EINTR);
	return err;
}

/* With the inode in it, a copy of the file is as one from another boot. */
static int make_stamp(u64 *stamp, ino_t inode, struct snowflake_cause *cause)
{
	int fd = open(BOOT_ID, O_RDONLY | O_CLOEXEC);
	unsigned char text[36];
	u64 hash = 0;
	ssize_t got;

	if (fd < 0)
		return failed(cause, "open " BOOT_ID);
	got = read(fd, text, sizeof(text));
	close(fd);
	if (got != sizeof(text))
		return refuse(cause, EIO, "cannot read " BOOT_ID);
	for (size_t i = 0; i < sizeof(text); i++)
		hash = (hash ^ text[i]) * 0x100000001b3;
	*stamp = (hash + inode) << 1 | 1;
	return 0;
}

static int check_header(const struct shm_header *header, size_t size, struct snowflake_cause *cause)
{
	if (memcmp(header->magic, SHM_FORMAT, sf_min(size, strlen(SHM_FORMAT))) != 0)
		return refuse(cause, ENOTTY, "it is not a snowflake generator's file");
	if (size >= sizeof(header->magic) &&
	    memcmp(header->magic, SHM_MAGIC, sizeof(header->magic)) != 0)
		return refuse(cause, EPROTO,
			      "the file has a newer format than this libsnowflake; upgrade it");
	if (size < sizeof(struct prefix))
		return refuse(cause, EUCLEAN, "the file is truncated; " START_ANEW);
	if (sf_layout_fault(&header->layout))
		return refuse(cause, EUCLEAN, "the file is damaged; " START_ANEW);
	return 0;
}

/*
 * Reads and checks the prefix. An empty file gets its prefix here, in one write,
 * so that a kill leaves either no byte or a file that the next admin can finish.
 */
static int read_prefix(int fd, struct prefix *prefix, enum shm_role role,
		       const struct sf_layout *layout, struct snowflake_cause *cause)
{
	ssize_t got = pread(fd, prefix, sizeof(*prefix), 0);

	if (got < 0)
		return failed(cause, "read the file");
	if (got)
		return check_header(&prefix->header, got, cause);
	if (role == SHM_READER)
		return refuse(cause, ENOENT, "the file is empty; " NOT_SET_UP);

	*prefix = (struct prefix){ .header.layout = *layout };
	memcpy(prefix->header.magic, SHM_MAGIC, sizeof(prefix->header.magic));
	if (pwrite(fd, prefix, sizeof(*prefix), 0) != sizeof(*prefix) || fdatasync(fd))
		return failed(cause, "write the file");
	return 0;
}

static int reset(struct shm_mapping *mapping, enum shm_role role, struct snowflake_cause *cause)
{
	struct shm_file *file = mapping->file;
	struct sf_core core = shm_new_core(&file->header.layout);
	int64_t start_ms = snowflake_now_ms();

	if (getrandom(&core.generation, sizeof(core.generation), 0) < 0)
		return failed(cause, "get random bytes");
	if (role == SHM_LOCAL) {
		struct snowflake_set set = {
			.generation = core.generation,
			.not_after_ms = SNOWFLAKE_NO_END,
			.dc = sf_field_max(core.layout.dc_bits),
			.worker = sf_field_max(core.layout.worker_bits),
		};

		sf_core_set(&core, &set, 0);
	}
	file->stamp = 0;
	snowflake_cells_reset(file, &core);

	/* A file that was removed just now may have issued ids in this millisecond. */
	while (snowflake_now_ms() == start_ms)
		nanosleep(&(struct timespec){ .tv_nsec = SF_NS_PER_MS / 4 }, NULL);
	file->stamp = mapping->stamp;
	return 0;
}

static int map_file(struct shm_mapping *mapping, enum shm_role role, const struct sf_layout *layout,
		    struct snowflake_cause *cause)
{
	struct prefix prefix;
	struct stat status;
	bool needs_reset;
	void *memory;
	int err = read_prefix(mapping->fd, &prefix, role, layout, cause);

	if (err)
		return err;
	needs_reset = role != SHM_READER && prefix.stamp != mapping->stamp;
	/* On a full file system, a store to a page that was not allocated would kill us. */
	errno = needs_reset ? posix_fallocate(mapping->fd, 0, FILE_SIZE) : 0;
	if (errno || fstat(mapping->fd, &status))
		return failed(cause, "make room for the file");
	if (status.st_size < FILE_SIZE && !prefix.stamp)
		return refuse(cause, ENOENT, "the file is not complete; " NOT_SET_UP);
	if (status.st_size < FILE_SIZE)
		return refuse(cause, EUCLEAN, "the file is truncated; " START_ANEW);

	memory = mmap(NULL, FILE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, mapping->fd, 0);
	if (memory == MAP_FAILED)
		return failed(cause, "map the file");
	mapping->file = memory;
	return needs_reset ? reset(mapping, role, cause) : 0;
}

static bool is_set_up(const struct shm_mapping *mapping)
{
	struct prefix prefix;

	return pread(mapping->fd, &prefix, sizeof(prefix), 0) == sizeof(prefix) &&
	       prefix.stamp == mapping->stamp;
}

static int set_up(struct shm_mapping *mapping, enum shm_role role, const struct sf_layout *layout,
		  struct snowflake_cause *cause)
{
	struct stat status;
	int err;

	if (fstat(mapping->fd, &status))
		return failed(cause, "examine the file");
	if (!S_ISREG(status.st_mode))
		return refuse(cause, ENOTTY, "it is not a regular file");
	err = make_stamp(&mapping->stamp, status.st_ino, cause);
	if (err)
		return err;
	if (role == SHM_READER || (role == SHM_LOCAL && is_set_up(mapping)))
		return map_file(mapping, SHM_READER, layout, cause);

	/* An admin keeps the lock. The users of local take it in turn, until one has set it up. */
	err = lock_file(mapping->fd, role == SHM_ADMIN ? F_OFD_SETLK : F_OFD_SETLKW, F_WRLCK);
	if (err == -EAGAIN)
		return refuse(cause, EBUSY, "another process, such as snowflaked, is its admin");
	if (err)
		return failed(cause, "lock the file");
	err = map_file(mapping, role, layout, cause);
	if (role == SHM_LOCAL)
		lock_file(mapping->fd, F_OFD_SETLK, F_UNLCK);
	return err;
}

int snowflake_mapping_open(struct shm_mapping **mapping, const char *path, enum shm_role role,
			   const struct sf_layout *layout, struct snowflake_cause *cause)
{
	struct shm_mapping *made = calloc(1, sizeof(*made));
	int err;

	if (!made)
		return refuse(cause, ENOMEM, "out of memory");
	made->fd = open_file(path, role, cause);
	err = made->fd < 0 ? made->fd : set_up(made, role, layout, cause);
	if (err)
		snowflake_mapping_close(made);
	else
		*mapping = made;
	return err;
}

void snowflake_mapping_close(struct shm_mapping *mapping)
{
	while (mapping) {
		struct shm_mapping *older = mapping->older;

		if (mapping->file)
			munmap(mapping->file, FILE_SIZE);
		if (mapping->fd >= 0)
			close(mapping->fd);
		free(mapping);
		mapping = older;
	}
}

int snowflake_mapping_check(struct shm_mapping *mapping, s64 now_ms)
{
	struct stat status;

	if (mapping->checked_ms == now_ms)
		return 0;
	if (fstat(mapping->fd, &status))
		return -errno;
	if (!status.st_nlink)
		return -EIDRM;
	if (status.st_size < FILE_SIZE)
		return -EUCLEAN;
	mapping->checked_ms = now_ms;
	return 0;
}
