/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SNOWFLAKE_SYSFS_H
#define _SNOWFLAKE_SYSFS_H

#include <linux/sysfs.h>

extern const struct attribute_group *sf_sysfs_groups[];

#endif /* _SNOWFLAKE_SYSFS_H */
