/* SPDX-License-Identifier: MIT */
#ifndef SNOWFLAKE_SHM_H
#define SNOWFLAKE_SHM_H

#include "core/layout.h"
#include "device/source.h"
#include "programs/fault.h"

/* Opens the generator in the file @path, or local if that is NULL. @layout is for a new file. */
int snowflake_shm_open(struct source **source, const char *path, unsigned int flags,
		       const struct sf_layout *layout, struct open_fault *fault);

#endif /* SNOWFLAKE_SHM_H */
