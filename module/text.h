/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SNOWFLAKE_TEXT_H
#define _SNOWFLAKE_TEXT_H

#include <linux/fs.h>

extern const struct file_operations sf_text_fops;

#endif /* _SNOWFLAKE_TEXT_H */
