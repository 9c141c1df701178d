/* SPDX-License-Identifier: MIT */
#ifndef SNOWFLAKE_SHM_PARAMETERS_H
#define SNOWFLAKE_SHM_PARAMETERS_H

#include "core/core.h"
#include "programs/fault.h"

/*
 * Sets the parameters that @text names, as in "max_wait_ms=100 seq_spread=16". -EINVAL, also if
 * it has a lend= that the file was not made with.
 */
int snowflake_apply_parameters(struct sf_core *core, const char *text, struct open_fault *fault);

/* 1 if @text, which may be NULL, asks that a new file with @layout lend; else 0, or -EINVAL. */
int snowflake_parameters_lend(const struct sf_layout *layout, const char *text,
			      struct open_fault *fault);

#endif /* SNOWFLAKE_SHM_PARAMETERS_H */
