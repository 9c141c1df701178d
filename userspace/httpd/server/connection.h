/* SPDX-License-Identifier: MIT */
/* libmicrohttpd's callbacks: they follow each connection and gather its requests. */
#ifndef HTTPD_CONNECTION_H
#define HTTPD_CONNECTION_H

#include "request.h"

/* Leaves the cause of a failure in errno. */
bool connections_init(void);

void connection_notify(void *user, struct MHD_Connection *mhd, void **context,
		       enum MHD_ConnectionNotificationCode event);
void *connection_begin_request(void *user, const char *uri, struct MHD_Connection *mhd);
enum MHD_Result connection_handle(void *handler, struct MHD_Connection *mhd, const char *path,
				  const char *method, const char *version, const char *data,
				  size_t *size, void **context);
void connection_end_request(void *user, struct MHD_Connection *mhd, void **context,
			    enum MHD_RequestTerminationCode cause);

/*
 * Has the next MHD_run() close the connections whose client has gone. Returns whether any
 * connection was closed since the last call.
 */
bool connections_reap(void);

/*
 * Cuts each connection that has finished no request since @stale_ns. libmicrohttpd's own time-out
 * starts anew with every byte, so a slow client could stay for ever.
 */
void connections_cut_slow(int64_t stale_ns);

/* Whether there is any connection, or with @busy one between a request line and its reply's end. */
bool connections_exist(bool busy);

#endif
