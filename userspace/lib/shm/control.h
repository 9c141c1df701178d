/* SPDX-License-Identifier: MIT */
#ifndef SNOWFLAKE_SHM_CONTROL_H
#define SNOWFLAKE_SHM_CONTROL_H

#include "generator.h"

/* Does what the device does for the ioctl @request. */
int snowflake_shm_control(struct shm_generator *generator, unsigned int request, void *arg);

#endif /* SNOWFLAKE_SHM_CONTROL_H */
