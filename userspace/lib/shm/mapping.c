// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "core/grant.h"
#include "heir.h"
#include "mapping.h"
#include "parameters.h"

#define LOCK_TRIES 1000
#define FILE_MODE  0660
#define NOT_SET_UP "snowflaked or 'snowflakectl set' sets it up"
#define START_ANEW "remove it, and restart snowflaked or set the grant again"

/* The first bytes of struct shm_file. */
struct prefix {
	struct shm_header header;
	u64 stamp;
};

static int failed(struct open_fault *fault, const char *doing)
{
	int err = errno;

	return refuse_open(fault, err, "cannot %s: %s", doing, strerror(err));
}

static int open_file(const char *path, enum shm_role role, struct open_fault *fault)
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
			return refuse_open(fault, ENOENT, "its folder does not exist");
		else
			return failed(fault, "create the file");
	}
	if (fd >= 0)
		return fd;
	if (errno == ENOENT)
		return refuse_with(fault, ENOENT, NOT_SET_UP, "the file does not exist");
	if (errno == ELOOP)
		return refuse_with(fault, ELOOP, "name the file itself", "it is a symbolic link");
	return failed(fault, "open the file for writing, as every reader must");
}

/* The lock belongs to the open file, as the device's one writer does. */
static int lock_file(int fd, short type)
{
	return fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = type }) ? -errno : 0;
}

/* Waits here read no clock, which a test tool may have frozen. */
static void sleep_ns(long ns)
{
	struct timespec left = { .tv_nsec = ns };

	while (nanosleep(&left, &left) && errno == EINTR)
		;
}

static int check_header(const struct shm_header *header, size_t size, struct open_fault *fault)
{
	if (memcmp(header->magic, SHM_FORMAT, sf_min(size, strlen(SHM_FORMAT))) != 0)
		return refuse_open(fault, ENOTTY, "it is not a snowflake generator's file");
	if (size >= sizeof(header->magic) && !shm_header_lends(header) &&
	    memcmp(header->magic, SHM_MAGIC, sizeof(header->magic)) != 0)
		return refuse_with(fault, EPROTO, "upgrade it",
				   "the file has a newer format than this libsnowflake");
	if (size < sizeof(struct prefix))
		return refuse_with(fault, EUCLEAN, START_ANEW, "the file is truncated");
	if (sf_layout_fault(&header->layout) ||
	    (shm_header_lends(header) && !header->layout.seq_bits))
		return refuse_with(fault, EUCLEAN, START_ANEW, "the file is damaged");
	return 0;
}

/*
 * Reads and checks the prefix. An empty file gets its prefix here, in one write,
 * so that a kill leaves either no byte or a file that the next admin can finish.
 */
static int read_prefix(int fd, struct prefix *prefix, enum shm_role role,
		       const struct sf_layout *layout, struct open_fault *fault)
{
	ssize_t got = pread(fd, prefix, sizeof(*prefix), 0);
	int lend = 0;

	if (got < 0)
		return failed(fault, "read the file");
	if (got)
		return check_header(&prefix->header, got, fault);
	if (role == SHM_READER)
		return refuse_with(fault, ENOENT, NOT_SET_UP, "the file is empty");

	if (role == SHM_ADMIN)
		lend = snowflake_parameters_lend(layout, secure_getenv("SNOWFLAKE_PARAMETERS"),
						 fault);
	if (lend < 0)
		return lend;
	*prefix = (struct prefix){ .header.layout = *layout };
	memcpy(prefix->header.magic, lend ? SHM_LENDING_MAGIC : SHM_MAGIC,
	       sizeof(prefix->header.magic));
	if (pwrite(fd, prefix, sizeof(*prefix), 0) != sizeof(*prefix) || fdatasync(fd))
		return failed(fault, "write the file");
	return 0;
}

static int reset(struct shm_mapping *mapping, enum shm_role role, struct open_fault *fault)
{
	struct shm_file *file = mapping->file;
	struct sf_core core = shm_new_core(&file->header.layout);

	if (getrandom(&core.generation, sizeof(core.generation), 0) < 0)
		return failed(fault, "get random bytes");
	if (role == SHM_LOCAL) {
		struct snowflake_set set = {
			.generation = core.generation,
			.not_after_ms = SNOWFLAKE_NO_END,
			.dc = sf_field_max(core.layout.dc_bits),
			.worker = sf_field_max(core.layout.worker_bits),
		};

		sf_core_set(&core, &set, NULL, NULL);
	}
	file->stamp = 0;
	/* A file that was removed just now may have issued ids, or lent, in this millisecond. */
	sleep_ns(SF_NS_PER_MS);
	if (snowflake_heir_reset(mapping, &core))
		return refuse_open(fault, ENOMEM, "out of memory");
	snowflake_owner_sign(&mapping->owner, file);
	return 0;
}

static int map_file(struct shm_mapping *mapping, enum shm_role role, const struct sf_layout *layout,
		    struct open_fault *fault)
{
	struct prefix prefix;
	struct stat status;
	bool is_foreign;
	void *memory;
	int err = read_prefix(mapping->fd, &prefix, role, layout, fault);

	if (err)
		return err;
	mapping->size = sizeof(struct shm_file);
	if (shm_header_lends(&prefix.header))
		mapping->size += sizeof(struct shm_ledger);
	is_foreign = role != SHM_READER && prefix.stamp != mapping->owner.stamp;
	/* On a full file system, a store to a page that was not allocated would kill us. */
	errno = is_foreign ? posix_fallocate(mapping->fd, 0, mapping->size) : 0;
	if (errno || fstat(mapping->fd, &status))
		return failed(fault, "make room for the file");
	if (status.st_size < mapping->size && !prefix.stamp)
		return refuse_with(fault, ENOENT, NOT_SET_UP, "the file is not complete");
	if (status.st_size < mapping->size)
		return refuse_with(fault, EUCLEAN, START_ANEW, "the file is truncated");

	memory = mmap(NULL, mapping->size, PROT_READ | PROT_WRITE, MAP_SHARED, mapping->fd, 0);
	if (memory == MAP_FAILED)
		return failed(fault, "map the file");
	mapping->file = memory;
	mapping->ledger = shm_header_lends(&prefix.header) ? (void *)(mapping->file + 1) : NULL;
	if (shm_owner_has(&mapping->owner, memory) || role == SHM_READER)
		return 0;
	/* A copy may have holes. */
	errno = posix_fallocate(mapping->fd, 0, mapping->size);
	return errno ? failed(fault, "make room for the file") : reset(mapping, role, fault);
}

static bool map_if_set_up(struct shm_mapping *mapping)
{
	if (map_file(mapping, SHM_READER, NULL, NULL) || !mapping->file)
		return false;
	if (shm_owner_has(&mapping->owner, mapping->file))
		return true;
	munmap(mapping->file, mapping->size);
	mapping->file = NULL;
	return false;
}

static int set_up(struct shm_mapping *mapping, enum shm_role role, const struct sf_layout *layout,
		  struct open_fault *fault)
{
	int err, tries = role == SHM_LOCAL ? LOCK_TRIES : 1;

	if (role == SHM_READER)
		return map_file(mapping, role, layout, fault);

	/* An admin keeps the lock. The users of local take it in turn, until one has set it up. */
	for (;;) {
		if (role == SHM_LOCAL && map_if_set_up(mapping))
			return 0;
		err = lock_file(mapping->fd, F_WRLCK);
		if (err != -EAGAIN)
			break;
		if (!--tries)
			return refuse_open(fault, EBUSY,
					   "another process, such as snowflaked, is its admin");
		sleep_ns(SF_NS_PER_MS);
	}
	if (err)
		return failed(fault, "lock the file");
	err = map_file(mapping, role, layout, fault);
	if (role == SHM_LOCAL)
		lock_file(mapping->fd, F_UNLCK);
	return err;
}

static int identify(struct shm_mapping *mapping, const char *path, struct open_fault *fault)
{
	struct stat status;

	if (fstat(mapping->fd, &status))
		return failed(fault, "examine the file");
	if (!S_ISREG(status.st_mode))
		return refuse_open(fault, ENOTTY, "it is not a regular file");
	if (!status.st_nlink)
		return refuse_with(fault, EIDRM, "if it is mounted here, mount its folder",
				   "the file has been removed");
	errno = -snowflake_owner_find(&mapping->owner, mapping->fd, &status);
	if (errno)
		return failed(fault, "read /proc/sys/kernel/random/boot_id");
	errno = -snowflake_place_init(&mapping->place, path, &status);
	return errno ? failed(fault, "find the file's folder") : 0;
}

int snowflake_mapping_open(struct shm_mapping **mapping, const char *path, enum shm_role role,
			   const struct sf_layout *layout, struct open_fault *fault)
{
	struct shm_mapping *made = calloc(1, sizeof(*made));
	int err;

	if (!made)
		return refuse_open(fault, ENOMEM, "out of memory");
	/* All of local's users must see one clock, also those that a test tool deceives. */
	made->read_clock = role == SHM_LOCAL ? snowflake_find_clock() : clock_gettime;
	made->fd = open_file(path, role, fault);
	err = made->fd < 0 ? made->fd : identify(made, path, fault);
	if (!err)
		err = set_up(made, role, layout, fault);
	if (err) {
		snowflake_mapping_close(made);
		return err;
	}
	/* Another file with the same slot may have been at this path until just now. */
	sleep_ns(SF_NS_PER_MS - shm_mapping_now_ns(made) % SF_NS_PER_MS);
	*mapping = made;
	return 0;
}

void snowflake_mapping_close(struct shm_mapping *mapping)
{
	while (mapping) {
		struct shm_mapping *older = mapping->older;

		if (mapping->file)
			munmap(mapping->file, mapping->size);
		if (mapping->fd >= 0 && !mapping->left)
			close(mapping->fd);
		snowflake_place_free(&mapping->place);
		free(mapping);
		mapping = older;
	}
}

void snowflake_mapping_leave(struct shm_mapping *mapping)
{
	mapping->left = true;
	close(mapping->fd);
}

int snowflake_mapping_check(struct shm_mapping *mapping, s64 now_ms)
{
	struct stat status;
	int err;

	if (mapping->checked_ms == now_ms)
		return 0;
	err = snowflake_place_check(&mapping->place, mapping->fd, &status);
	if (err == -EIDRM)
		mapping->gone = true;
	/* Afterwards, because the descriptor may then have been another file's. */
	if (mapping->gone)
		return -EIDRM;
	if (err)
		return err;
	if (status.st_size < mapping->size)
		return -EUCLEAN;
	mapping->checked_ms = now_ms;
	return 0;
}
