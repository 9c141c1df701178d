/* SPDX-License-Identifier: MIT */
#ifndef SNOWFLAKE_WIPED_H
#define SNOWFLAKE_WIPED_H

#include <stddef.h>

/*
 * Zeroed memory that is zero again in a child process, or NULL and errno. The
 * kernel does the wiping, so it covers a raw clone(), which runs no
 * pthread_atfork() handler. Free it with munmap().
 */
void *snowflake_map_wiped(size_t size);

#endif /* SNOWFLAKE_WIPED_H */
