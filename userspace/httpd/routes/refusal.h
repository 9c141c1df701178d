/* SPDX-License-Identifier: MIT */
/* What clients and the log are told when there are no ids. */
#ifndef HTTPD_REFUSAL_H
#define HTTPD_REFUSAL_H

#include <libsnowflake.h>

#include "httpd/server/reply.h"

/* The negative errno that a read would get in @info's state, or 0. */
int refusal_errno(const struct snowflake_info *info);

/* In both, @info is NULL if the device cannot be read. */
const char *refusal_cause(int err, const struct snowflake_info *info);
struct MHD_Response *refusal_response(int err, const struct snowflake_info *info);

/* A 503 for the device's @err, which is logged too. */
enum MHD_Result refuse_for_device(struct request *request, int err);
/* A 429, for what access_charge() returned. */
enum MHD_Result refuse_rate(struct request *request, int64_t wait_ns);

#endif
