// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <unistd.h>

#include "owner.h"

static u64 hash(const unsigned char *bytes, size_t size)
{
	u64 value = 0;

	for (size_t i = 0; i < size; i++)
		value = (value ^ bytes[i]) * 0x100000001b3;
	return value;
}

/*
 * A file handle differs between two files that had one inode number in turn.
 * This is 0 where the file system or a sandbox gives none.
 */
static u32 generation_of(int fd)
{
	union {
		struct file_handle handle;
		char room[sizeof(struct file_handle) + MAX_HANDLE_SZ];
	} name = { .handle.handle_bytes = MAX_HANDLE_SZ };
	u64 value;
	int mount;

	if (name_to_handle_at(fd, "", &name.handle, &mount, AT_EMPTY_PATH))
		return 0;
	value = hash(name.handle.f_handle, name.handle.handle_bytes);
	return (u32)(value ^ value >> 32) ?: 1;
}

int snowflake_owner_find(struct shm_owner *owner, int fd, const struct stat *status)
{
	int boot = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
	unsigned char text[36];
	ssize_t got;

	if (boot < 0)
		return -errno;
	got = read(boot, text, sizeof(text));
	close(boot);
	if (got != sizeof(text))
		return -EIO;
	owner->stamp = (hash(text, sizeof(text)) + status->st_ino) << 1 | 1;
	/* The kernel's device numbers have 32 bits. */
	owner->mark = (u64)status->st_dev << 32 | generation_of(fd);
	return 0;
}

static void mark(const struct shm_owner *owner, struct shm_file *file)
{
	file->mark = owner->mark;
	file->marked_stamp = owner->stamp;
}

void snowflake_owner_sign(const struct shm_owner *owner, struct shm_file *file)
{
	mark(owner, file);
	file->stamp = owner->stamp;
}

bool snowflake_owner_has_slowly(const struct shm_owner *owner, struct shm_file *file)
{
	u64 found;

	if (file->marked_stamp != owner->stamp)
		mark(owner, file);
	found = file->mark;
	/* Generations are compared only if both are known. */
	if (!(u32)found || !(u32)owner->mark)
		return found >> 32 == owner->mark >> 32;
	return found == owner->mark;
}
