// SPDX-License-Identifier: MIT
/* Memory for state that a child process must not inherit. */
#include <errno.h>
#include <sys/mman.h>

#include "wiped.h"

void *snowflake_map_wiped(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int err;

	if (memory == MAP_FAILED)
		return NULL;
	if (!madvise(memory, size, MADV_WIPEONFORK))
		return memory;
	err = errno;
	munmap(memory, size);
	errno = err;
	return NULL;
}
