// SPDX-License-Identifier: MIT
/* The kernel module as a source of ids. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "libsnowflake.h"
#include "source.h"

static int kernel_read(struct source *source, uint64_t *ids, size_t count, size_t *filled)
{
	ssize_t got;

	do {
		got = read(source->fd, ids, count * sizeof(*ids));
	} while (got < 0 && errno == EINTR);
	if (got < 0)
		return -errno;
	*filled = (size_t)got / sizeof(*ids);
	return *filled ? 0 : -EIO;
}

static int kernel_control(struct source *source, unsigned int request, void *arg)
{
	return ioctl(source->fd, request, arg) ? -errno : 0;
}

static void kernel_close(struct source *source)
{
	close(source->fd);
	free(source);
}

int snowflake_kernel_open(struct source **source, const char *path, unsigned int flags)
{
	int mode = flags & SNOWFLAKE_ADMIN ? O_RDWR : O_RDONLY;
	/* O_NONBLOCK, so that a FIFO or a terminal at that path cannot hang us. */
	int fd = open(path, mode | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

	if (fd < 0)
		return -errno;
	/* Clearing the flag cannot fail on a file that we have just opened with it. */
	if (!(flags & SNOWFLAKE_NONBLOCK))
		fcntl(fd, F_SETFL, 0);
	*source = malloc(sizeof(**source));
	if (!*source) {
		close(fd);
		return -ENOMEM;
	}
	**source = (struct source){ kernel_read, kernel_control, kernel_close, .fd = fd };
	return 0;
}
