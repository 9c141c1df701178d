/* SPDX-License-Identifier: MIT */
#ifndef SNOWFLAKE_WIPED_H
#define SNOWFLAKE_WIPED_H

#include <stddef.h>
#include <sys/mman.h>

/*
 * Zeroed memory that is zero again in a child process, or NULL and errno. The
 * kernel does the wiping, so it covers a raw clone(), which runs no
 * pthread_atfork() handler. Free it with munmap().
 */
static inline void *map_wiped(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		return NULL;
	if (!madvise(memory, size, MADV_WIPEONFORK))
		return memory;
	/* This cannot fail, and so leaves errno alone. */
	munmap(memory, size);
	return NULL;
}

#endif /* SNOWFLAKE_WIPED_H */
