/* SPDX-License-Identifier: MIT */
/* A handle's way to the generator in a shared file: running one step of the core on it. */
#ifndef SNOWFLAKE_SHM_GENERATOR_H
#define SNOWFLAKE_SHM_GENERATOR_H

#include "core/share.h"
#include "mapping.h"
#include "programs/fault.h"

struct shm_generator {
	struct shm_mapping *_Atomic mapping;
	enum shm_role role;
	struct sf_layout layout;
};

/* What a step works on. */
struct shm_view {
	struct sf_core *core; /* a copy */
	struct sf_sharing *sharing; /* a copy */
	struct shm_file *file;
	struct shm_ledger *ledger; /* NULL unless the file lends */
	s64 now_ns; /* read after the copy was made */
};

/* It may run several times, and only the last run counts. */
typedef int shm_step_fn(const struct shm_view *view, void *arg);

/* @path is unused for SHM_LOCAL. @layout is for a new file. */
int snowflake_generator_open(struct shm_generator *generator, const char *path, enum shm_role role,
			     const struct sf_layout *layout, struct open_fault *fault);
void snowflake_generator_close(struct shm_generator *generator);

/* Both return the result of @step, or an error of the file. The first keeps @step's changes. */
int snowflake_generator_change(struct shm_generator *generator, shm_step_fn *step, void *arg);
int snowflake_generator_look(struct shm_generator *generator, shm_step_fn *step, void *arg);

/* Does what the device does for the ioctl @request. */
int snowflake_shm_control(struct shm_generator *generator, unsigned int request, void *arg);

#endif /* SNOWFLAKE_SHM_GENERATOR_H */
