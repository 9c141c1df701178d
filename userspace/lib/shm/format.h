/* SPDX-License-Identifier: MIT */
/*
 * The file behind shm:PATH and local, in host byte order and the same on 32 and
 * 64 bit. Programs with different copies of the library share it, so any change
 * here or in struct sf_core needs a new SHM_VERSION.
 */
#ifndef SNOWFLAKE_SHM_FORMAT_H
#define SNOWFLAKE_SHM_FORMAT_H

#include <stdatomic.h>

#include "core/core.h"

#define SHM_FORMAT  "snowflake-shm "
#define SHM_VERSION "1"
#define SHM_MAGIC   SHM_FORMAT SHM_VERSION "\n"

#define SHM_CELLS 1024
#define SHM_SLOTS 4096

#define SHM_CORE_WORDS (sizeof(struct sf_core) / sizeof(u64))

/* Written once, when the file is made. */
struct shm_header {
	char magic[16];
	struct sf_layout layout;
};

/* Room for one version of the generator. cells.h explains their use. */
struct shm_cell {
	_Alignas(64) _Atomic u64 ticket; /* under which it was claimed, or 0 if it is free */
	_Atomic u64 previous; /* the cell that it replaced, which is likely to be free */
	_Atomic u64 checksum;
	_Atomic u64 core[SHM_CORE_WORDS];
};

/* A slot that has had a grant in this boot. */
struct shm_slot {
	_Atomic u64 key; /* (dc << 32 | worker) + 1, or 0 if the entry is free */
	_Atomic s64 last_ms; /* the newest millisecond that it had when it was left */
};

struct shm_file {
	struct shm_header header;
	/* Names the boot and the inode that the rest is valid for. 0 while that is being set up. */
	_Atomic u64 stamp;
	_Atomic u64 marked_stamp, mark; /* see owner.h */

	/* The count of commits times SHM_CELLS, plus the index of the current cell. */
	_Alignas(64) _Atomic u64 head;
	_Atomic u64 tickets; /* the last one given out */
	u64 pad2[6];

	struct shm_cell cells[SHM_CELLS];
	struct shm_slot slots[SHM_SLOTS];
};

_Static_assert(ATOMIC_LLONG_LOCK_FREE == 2, "processes can share only lock-free atomics");
_Static_assert(sizeof(struct sf_core) == 304 && offsetof(struct sf_core, last_ms) == 96 &&
		       offsetof(struct sf_core, ids_issued) == 208 &&
		       sizeof(struct shm_file) == 458880,
	       "this is not format 1");

#endif /* SNOWFLAKE_SHM_FORMAT_H */
