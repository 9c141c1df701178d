/* SPDX-License-Identifier: MIT */
/* Becoming the user of run_as. Owners and ids change only if the process is root. */
#ifndef SNOWFLAKED_PRIVILEGES_H
#define SNOWFLAKED_PRIVILEGES_H

/* Makes the folder, and gives it to that user if it is empty. 0, or an error for file_strerror(). */
int privileges_make_folder(const char *path);

/* Also drops every capability, whoever the user is. Dies on failure. */
void privileges_drop(void);

#endif /* SNOWFLAKED_PRIVILEGES_H */
