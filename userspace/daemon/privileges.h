/* SPDX-License-Identifier: MIT */
/* Neither of these changes an owner or a user id unless the process is root. */
#ifndef SNOWFLAKED_PRIVILEGES_H
#define SNOWFLAKED_PRIVILEGES_H

/* 0 or a negative errno. */
int privileges_make_folder(const char *path);

void privileges_drop(void);

#endif /* SNOWFLAKED_PRIVILEGES_H */
