/* SPDX-License-Identifier: MIT */
/* Opening the shared file: checking it, and setting it up if it is new or of another boot. */
#ifndef SNOWFLAKE_SHM_MAPPING_H
#define SNOWFLAKE_SHM_MAPPING_H

#include "core/core.h"
#include "device/vdso.h"
#include "ledger.h"
#include "owner.h"
#include "place.h"
#include "programs/fault.h"

enum shm_role {
	SHM_READER, /* creates nothing */
	SHM_ADMIN, /* the only one of the file; sets it up with no grant */
	SHM_LOCAL, /* sets it up with a grant on the highest slot */
};

struct shm_mapping {
	struct shm_file *file;
	struct shm_ledger *ledger; /* NULL unless the file lends */
	off_t size;
	int fd;
	struct shm_owner owner;
	struct shm_place place;
	snowflake_clock_fn *read_clock;

	_Atomic s64 checked_ms;
	/* It has been missed at its path; and it has a successor, so that @fd is closed. */
	_Atomic bool gone, left;
	struct shm_mapping *older; /* of a file that was left; other threads may be in it */
};

/*
 * @layout is for a new file. -EBUSY if another process is its admin or, for
 * local, has been setting it up for a second.
 */
int snowflake_mapping_open(struct shm_mapping **mapping, const char *path, enum shm_role role,
			   const struct sf_layout *layout, struct open_fault *fault);

/* Closes the older ones too. */
void snowflake_mapping_close(struct shm_mapping *mapping);

/* Gives up the descriptor of a file that is gone, and has a successor. */
void snowflake_mapping_leave(struct shm_mapping *mapping);

/*
 * -EIDRM if the file is no longer at its path, and -EUCLEAN if it has been
 * truncated. It looks once in each millisecond. That is enough to keep its ids
 * apart from those of its successor, since opening a file takes until a later
 * millisecond than the one in which it was found. So a file that comes back must
 * be opened again.
 */
int snowflake_mapping_check(struct shm_mapping *mapping, s64 now_ms);

static inline s64 shm_mapping_now_ns(const struct shm_mapping *mapping)
{
	struct timespec now;

	mapping->read_clock(CLOCK_REALTIME, &now);
	return now.tv_sec * (1000LL * SF_NS_PER_MS) + now.tv_nsec;
}

/* A generator that has had no grant. */
static inline struct sf_core shm_new_core(const struct sf_layout *layout)
{
	return (struct sf_core){ .layout = *layout, .max_wait_ms = SF_DEFAULT_MAX_WAIT_MS };
}

#endif /* SNOWFLAKE_SHM_MAPPING_H */
