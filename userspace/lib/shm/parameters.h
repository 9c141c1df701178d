/* SPDX-License-Identifier: MIT */
#ifndef SNOWFLAKE_SHM_PARAMETERS_H
#define SNOWFLAKE_SHM_PARAMETERS_H

#include "core/core.h"
#include "libsnowflake.h"

/* Sets the parameters that @text names, as in "max_wait_ms=100 seq_spread=16". -EINVAL. */
int snowflake_apply_parameters(struct sf_core *core, const char *text,
			       struct snowflake_cause *cause);

#endif /* SNOWFLAKE_SHM_PARAMETERS_H */
