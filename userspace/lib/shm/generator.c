// SPDX-License-Identifier: MIT
#include "cells.h"
#include "generator.h"
#include "local.h"

/* How many successors of its file one call tries. */
#define MAX_FOLLOWS 4

static int open_mapping(struct shm_mapping **mapping, const char *path, enum shm_role role,
			const struct sf_layout *layout, struct open_fault *fault)
{
	if (role == SHM_LOCAL)
		return snowflake_local_open(mapping, layout, fault);
	return snowflake_mapping_open(mapping, path, role, layout, fault);
}

int snowflake_generator_open(struct shm_generator *generator, const char *path, enum shm_role role,
			     const struct sf_layout *layout, struct open_fault *fault)
{
	struct shm_mapping *mapping;
	int err = open_mapping(&mapping, path, role, layout, fault);

	if (err)
		return err;
	generator->mapping = mapping;
	generator->role = role;
	generator->layout = mapping->file->header.layout;
	return 0;
}

void snowflake_generator_close(struct shm_generator *generator)
{
	snowflake_mapping_close(generator->mapping);
}

/* Moves on from a file that has left its path to the one that is there now. */
static int follow(struct shm_generator *generator, struct shm_mapping *removed)
{
	struct shm_mapping *mapping;
	int err;

	/* An admin does not: the new file may have another. */
	if (generator->role == SHM_ADMIN)
		return -EIDRM;
	err = open_mapping(&mapping, removed->place.path, generator->role, &generator->layout,
			   NULL);
	if (err)
		return err == -ENOENT ? -EIDRM : err;
	mapping->older = removed;
	if (atomic_compare_exchange_strong(&generator->mapping, &removed, mapping)) {
		snowflake_mapping_leave(removed);
	} else {
		mapping->older = NULL;
		snowflake_mapping_close(mapping);
	}
	return 0;
}

/* Returns an error of the file, or 0 and the step's @result. */
static int run_on(const struct shm_generator *generator, struct shm_mapping *mapping, bool commit,
		  shm_step_fn *step, void *arg, int *result)
{
	struct shm_copy copy;
	struct shm_view view = { .core = &copy.core,
				 .sharing = &copy.sharing,
				 .file = mapping->file,
				 .ledger = mapping->ledger };
	/* First, because a load from a truncated file would raise SIGBUS. */
	int err = snowflake_mapping_check(mapping, sf_ns_to_ms(shm_mapping_now_ns(mapping)));

	if (err)
		return err;
	do {
		if (shm_owner_has(&mapping->owner, view.file)) {
			err = snowflake_cells_load(view.file, &copy);
			if (err)
				return err;
		} else if (generator->role == SHM_READER) {
			/* The file is a copy or from another boot, and no admin has reset it yet. */
			copy = (struct shm_copy){ .core = shm_new_core(&generator->layout) };
			commit = false;
		} else {
			return -EUCLEAN;
		}
		if (memcmp(&copy.core.layout, &generator->layout, sizeof(generator->layout)) != 0)
			return -EMEDIUMTYPE;
		if (view.ledger)
			copy.core.seq_lent = ledger_lendable(&generator->layout);
		view.now_ns = shm_mapping_now_ns(mapping);
		*result = step(&view, arg);
	} while (commit && !snowflake_cells_commit(view.file, &copy));
	return snowflake_mapping_check(mapping, sf_ns_to_ms(view.now_ns));
}

static int run(struct shm_generator *generator, bool commit, shm_step_fn *step, void *arg)
{
	for (int follows = 0;; follows++) {
		struct shm_mapping *mapping = generator->mapping;
		int result = 0, err = run_on(generator, mapping, commit, step, arg, &result);

		if (err != -EIDRM || follows == MAX_FOLLOWS)
			return err ? err : result;
		err = follow(generator, mapping);
		if (err)
			return err;
	}
}

int snowflake_generator_change(struct shm_generator *generator, shm_step_fn *step, void *arg)
{
	return run(generator, true, step, arg);
}

int snowflake_generator_look(struct shm_generator *generator, shm_step_fn *step, void *arg)
{
	return run(generator, false, step, arg);
}
