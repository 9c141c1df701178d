/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SNOWFLAKE_STATUS_H
#define _SNOWFLAKE_STATUS_H

#include <snowflake.h>

void sf_status_info(struct snowflake_info *info);
void sf_status_stats(struct snowflake_stats *stats);

#endif /* _SNOWFLAKE_STATUS_H */
