/* SPDX-License-Identifier: MIT */
#ifndef SNOWFLAKE_SHM_LOCAL_H
#define SNOWFLAKE_SHM_LOCAL_H

#include "mapping.h"
#include "programs/fault.h"

/* Checks that local may be used here, and opens @layout's file, which it makes if need be. */
int snowflake_local_open(struct shm_mapping **mapping, const struct sf_layout *layout,
			 struct open_fault *fault);

#endif /* SNOWFLAKE_SHM_LOCAL_H */
