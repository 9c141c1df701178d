/* SPDX-License-Identifier: MIT */
/* The event loop. All but the writing of the log runs on its one thread, so nothing needs a lock. */
#ifndef HTTPD_SERVER_H
#define HTTPD_SERVER_H

#include "listener.h"
#include "request.h"

/* Serves until SIGTERM or SIGINT. Dies if it cannot start. */
void server_run(const struct listener *listener, request_handler *handler);

#endif
