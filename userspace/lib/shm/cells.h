/* SPDX-License-Identifier: MIT */
/*
 * Changing the generator in a shared file, with no lock.
 *
 * A caller copies the current cell, reads the clock, and changes its copy. To
 * commit, it writes the copy to a free cell and points the head there with one
 * compare-and-swap. That fails if another caller has committed since the copy
 * was made, and then it starts again. So the commits that succeed are what a
 * lock would have given, and a process that stops or dies holds up nobody.
 *
 * One that dies inside a commit leaves a cell claimed. When no cell is free,
 * the oldest claim is taken over. Its owner is alive only if it has stood still
 * inside a commit while a thousand others died in one. Should it then write to
 * the current cell, the checksum fails and the file refuses every call.
 */
#ifndef SNOWFLAKE_SHM_CELLS_H
#define SNOWFLAKE_SHM_CELLS_H

#include "core/share.h"
#include "format.h"

struct shm_copy {
	struct sf_core core;
	struct sf_sharing sharing;

	/* What it was made from, and where that was. */
	union {
		struct shm_state state;
		u64 words[SHM_CORE_WORDS];
	};
	u64 head, ticket, previous;
};

/* Empties @file, which nobody else may be using, and makes @core its generator. */
void snowflake_cells_reset(struct shm_file *file, const struct sf_core *core);

/* -EUCLEAN if the current cell is damaged. */
int snowflake_cells_load(struct shm_file *file, struct shm_copy *copy);

/* False if another commit came first. Either way @copy is used up. */
bool snowflake_cells_commit(struct shm_file *file, struct shm_copy *copy);

#endif /* SNOWFLAKE_SHM_CELLS_H */
