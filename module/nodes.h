/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel calls for the two device nodes. */
#ifndef _SNOWFLAKE_NODES_H
#define _SNOWFLAKE_NODES_H

#include <linux/fs.h>
#include <linux/sysfs.h>

extern const struct file_operations sf_device_fops, sf_text_fops;
extern const struct attribute_group *sf_sysfs_groups[];

long sf_ioctl(struct file *file, unsigned int cmd, unsigned long arg);

#endif /* _SNOWFLAKE_NODES_H */
