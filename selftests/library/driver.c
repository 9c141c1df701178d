// SPDX-License-Identifier: MIT
/*
 * A reader of SNOWFLAKE_DEVICE that stays alive, and is driven as the language
 * packages' drivers are. It knows "next N". After "unavailable" comes the name of
 * the errno. "nobody" gives up the right to search folders.
 */
#include <inttypes.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <libsnowflake.h>

#define MAX_COUNT 100000

static int next(unsigned int flags, size_t count)
{
	static uint64_t ids[MAX_COUNT];
	static struct snowflake *sf;
	int err = sf ? 0 : snowflake_open(&sf, flags);

	for (size_t i = 0; i < count && !err; i++)
		err = snowflake_next(sf, &ids[i]);
	if (err)
		return err;
	printf("ok\t");
	for (size_t i = 0; i < count; i++)
		printf("%" PRIu64 " ", ids[i]);
	return 0;
}

static int drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (syscall(SYS_capset, &header, none))
		abort();
	printf("ok");
	return 0;
}

int main(int argc, char **argv)
{
	unsigned int flags = argc > 1 && !strcmp(argv[1], "cached") ? SNOWFLAKE_CACHED : 0;
	char line[64];
	size_t count;

	while (fgets(line, sizeof(line), stdin)) {
		int err;

		if (sscanf(line, "next %zu", &count) == 1 && count <= MAX_COUNT)
			err = next(flags, count);
		else if (!strcmp(line, "nobody\n"))
			err = drop_capabilities();
		else
			return 2;
		if (err)
			printf("unavailable\t%s\t0", strerrorname_np(-err));
		putchar('\n');
		fflush(stdout);
	}
	return 0;
}
