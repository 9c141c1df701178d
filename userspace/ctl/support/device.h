/* SPDX-License-Identifier: MIT */
/* The device, for the commands that cannot go on without it. */
#ifndef CTL_DEVICE_H
#define CTL_DEVICE_H

#include "common/advice.h"
#include "common/snapshot.h"

/* These die with the cause and the remedy. */
struct snowflake *open_device(unsigned int flags);
void read_info(struct snowflake *sf, struct snowflake_info *info);

#endif /* CTL_DEVICE_H */
