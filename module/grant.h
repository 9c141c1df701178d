/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SNOWFLAKE_GRANT_H
#define _SNOWFLAKE_GRANT_H

#include <snowflake.h>

int sf_grant_init(void);
void sf_grant_exit(void);
int sf_grant_set(struct snowflake_set *set);
int sf_grant_extend(const struct snowflake_extend *extend);
int sf_grant_revoke(struct snowflake_revoke *revoke);

#endif /* _SNOWFLAKE_GRANT_H */
