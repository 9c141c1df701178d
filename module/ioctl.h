/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SNOWFLAKE_IOCTL_H
#define _SNOWFLAKE_IOCTL_H

#include <linux/fs.h>

long sf_ioctl(struct file *file, unsigned int cmd, unsigned long arg);

#endif /* _SNOWFLAKE_IOCTL_H */
