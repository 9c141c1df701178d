/* SPDX-License-Identifier: MIT */
#ifndef SNOWFLAKE_ENVIRONMENT_H
#define SNOWFLAKE_ENVIRONMENT_H

#include "libsnowflake.h"

#define SHM_PREFIX "shm:"

/* The layout that SNOWFLAKE_LAYOUT names, and 1; Twitter's and 0 if it is not set; or -EINVAL. */
int snowflake_named_layout(struct snowflake_layout *layout, struct snowflake_cause *cause);

#endif /* SNOWFLAKE_ENVIRONMENT_H */
