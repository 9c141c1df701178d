/* SPDX-License-Identifier: MIT */
/* The listening socket. */
#ifndef HTTPD_LISTENER_H
#define HTTPD_LISTENER_H

#include <stdbool.h>

#include "options.h"

struct listener {
	int fd;
	/* It came from systemd, and keeps its queue of connections while we restart. */
	bool inherited;
	/* Loopback or a Unix socket. */
	bool local;
	char url[160];
};

/* Dies on a failure, or if the address is not local and there is no token file. */
void listener_open(struct listener *listener);

#endif
