// SPDX-License-Identifier: MIT
/* grant NOT_BEFORE_MS NOT_AFTER_MS: gives dc 1, worker 4 that window, in a guest. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include <snowflake.h>

#include "../support/guest.h"

int main(int argc, char **argv)
{
	int fd = guest_open("/dev/snowflake", O_RDWR);
	struct snowflake_set set = { .dc = 1, .worker = 4 };
	struct snowflake_info info;

	if (argc != 3 || ioctl(fd, SNOWFLAKE_IOC_INFO, &info))
		guest_die("info");
	set.generation = info.generation;
	set.not_before_ms = strtoll(argv[1], NULL, 10);
	set.not_after_ms = strtoll(argv[2], NULL, 10);
	if (ioctl(fd, SNOWFLAKE_IOC_SET, &set))
		guest_die("set");
	return 0;
}
