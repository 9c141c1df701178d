/* SPDX-License-Identifier: MIT */
/*
 * The file behind shm:PATH and local, in host byte order and the same on 32 and
 * 64 bit. Programs with different copies of the library share it, so any change
 * here needs a new SHM_VERSION, unless the released ones can ignore it.
 */
#ifndef SNOWFLAKE_SHM_FORMAT_H
#define SNOWFLAKE_SHM_FORMAT_H

#include <stdatomic.h>

#include "core/layout.h"

#define SHM_FORMAT  "snowflake-shm "
#define SHM_VERSION "1"
#define SHM_MAGIC   SHM_FORMAT SHM_VERSION "\n"

#define SHM_CELLS 1024
#define SHM_SLOTS 4096

#define SHM_CORE_WORDS (sizeof(struct shm_state) / sizeof(u64))
#define SHM_HINT_WORDS 7

/* Written once, when the file is made. */
struct shm_header {
	char magic[16];
	struct sf_layout layout;
};

/* Ids that a millisecond keeps for release b0cbeef's readers that have waited since @since_ms. */
struct shm_turn {
	s64 since_ms;
	s64 ids; /* never negative */
};

/* The generator. struct sf_core and struct sf_sharing explain the fields of the same names. */
struct shm_state {
	struct sf_layout layout;
	u32 max_wait_ms, max_ahead_ms, seq_spread;
	/* The low bits of @waits, as of the last commit by a library later than b0cbeef. */
	u32 known_waits;

	u64 generation;
	s64 not_before_ms, not_after_ms;
	u8 token[16];
	u32 dc, worker;
	u8 granted, cloned;

	u8 in_rollback, ran_out;
	u32 spread;
	s64 last_ms, slot_last_ms, cursor, limit, overflow_ms;
	s64 paced_ms, advance_ns;

	u64 reader;
	s64 reader_ms, shared_ms;
	struct shm_turn turn, next_turn; /* in @last_ms, and in the millisecond after it */

	u64 ids_issued, ids_ahead, clock_rollbacks, sequence_overflows, waits, wait_ns;
	u64 refused[6];
};

/* Room for one version of the generator. cells.h explains their use. */
struct shm_cell {
	_Alignas(64) _Atomic u64 ticket; /* under which it was claimed, or 0 if it is free */
	_Atomic u64 previous; /* the cell that it replaced, which is likely to be free */
	_Atomic u64 checksum;
	_Atomic u64 core[SHM_CORE_WORDS]; /* a struct shm_state */
	/* For fair shares. Outside the checksum and the format: any content must be harmless. */
	_Atomic u64 hint[SHM_HINT_WORDS];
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
_Static_assert(sizeof(struct shm_state) == 304 && offsetof(struct shm_state, last_ms) == 96 &&
		       offsetof(struct shm_state, ids_issued) == 208 &&
		       sizeof(struct shm_file) == 458880,
	       "this is not format 1");

#endif /* SNOWFLAKE_SHM_FORMAT_H */
