/* SPDX-License-Identifier: MIT */
#ifndef SNOWFLAKE_SHM_LOCAL_H
#define SNOWFLAKE_SHM_LOCAL_H

#include <limits.h>

#include "core/layout.h"
#include "libsnowflake.h"

/* Checks that local may be used here, makes its folder, and gives the path of @layout's file. */
int snowflake_local_prepare(char path[PATH_MAX], const struct sf_layout *layout,
			    struct snowflake_cause *cause);

#endif /* SNOWFLAKE_SHM_LOCAL_H */
