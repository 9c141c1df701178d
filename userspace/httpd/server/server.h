/* SPDX-License-Identifier: MIT */
/* The event loop. The whole service runs on its one thread, so nothing needs a lock. */
#ifndef HTTPD_SERVER_H
#define HTTPD_SERVER_H

#include "listener.h"
#include "options.h"
#include "request.h"

/* Serves until SIGTERM or SIGINT. Logs the cause of a failure. */
bool server_run(const struct options *options, const struct listener *listener,
		request_handler *handler);

#endif
