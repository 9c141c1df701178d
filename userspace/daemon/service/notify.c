// SPDX-License-Identifier: MIT
/* A message is one datagram. Sending it ourselves keeps libsystemd out of containers. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "notify.h"

bool notify(const char *format, ...)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const char *path = getenv("NOTIFY_SOCKET");
	size_t length = path ? strlen(path) : 0;
	char text[2048];
	bool sent;
	int fd;

	if (!length || length > sizeof(address.sun_path))
		return true;
	memcpy(address.sun_path, path, length);
	if (*path == '@')
		address.sun_path[0] = '\0';

	FORMAT_INTO(text, format);
	/* A second line would be a second assignment. */
	text[strcspn(text, "\r\n")] = '\0';

	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0)
		return false;
	sent = sendto(fd, text, strlen(text), 0, (struct sockaddr *)&address,
		      offsetof(struct sockaddr_un, sun_path) + length) >= 0;
	close(fd);
	return sent;
}

int64_t notify_watchdog_ms(void)
{
	const char *usec = getenv("WATCHDOG_USEC"), *pid = getenv("WATCHDOG_PID");

	if (!usec || (pid && strtol(pid, NULL, 10) != getpid()))
		return 0;
	return max64(strtoll(usec, NULL, 10) / 1000 / 4, 0);
}
