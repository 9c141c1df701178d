/* SPDX-License-Identifier: MIT */
/*
 * The device, which is open only while it is in use: the service starts without the module, and
 * does not stop an admin from unloading it.
 */
#ifndef HTTPD_DEVICE_H
#define HTTPD_DEVICE_H

#include "common/snapshot.h"
#include "programs/loans.h"
#include "request.h"

int device_info(struct snowflake_info *info);
int device_snapshot(struct snapshot *snapshot);
int device_lend(const struct loan_request *wish, struct loan *loan);
int device_loan_usage(struct loan_usage *usage);

/*
 * Fills request->batch with @count ids, and returns true once it is settled. False means that
 * the connection is suspended until then, so that no wait for the clock stalls other routes.
 */
bool device_fill(struct request *request, size_t count);

/* The descriptor to poll while requests wait, else -1. */
int device_wait_fd(void);

/* Serves the waiting requests in turn. One that arrived before @stale_ns gets -EAGAIN. */
void device_serve(int64_t stale_ns);

/* Closes the device if nothing has used it since the last call. */
void device_close_idle(void);

#endif
