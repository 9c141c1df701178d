/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SNOWFLAKE_DEVICE_H
#define _SNOWFLAKE_DEVICE_H

#include <linux/fs.h>

extern const struct file_operations sf_device_fops;

#endif /* _SNOWFLAKE_DEVICE_H */
