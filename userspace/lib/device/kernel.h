/* SPDX-License-Identifier: MIT */
#ifndef SNOWFLAKE_KERNEL_H
#define SNOWFLAKE_KERNEL_H

#include "source.h"

/* The first control call shows whether @path is the binary device. */
int snowflake_kernel_open(struct source **source, const char *path, unsigned int flags);

#endif /* SNOWFLAKE_KERNEL_H */
