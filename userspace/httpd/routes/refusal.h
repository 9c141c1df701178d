/* SPDX-License-Identifier: MIT */
/* What clients and the log are told when there are no ids. */
#ifndef HTTPD_REFUSAL_H
#define HTTPD_REFUSAL_H

#include <libsnowflake.h>

#include "httpd/server/reply.h"

/* The negative errno that a read would get in @info's state, or 0. */
int refusal_errno(const struct snowflake_info *info);

/* In all three, @info is NULL if the device cannot be read. */
const char *refusal_cause(int err, const struct snowflake_info *info);
struct MHD_Response *refusal_response(int err, const struct snowflake_info *info);
void refusal_log(struct request *request, int err, const struct snowflake_info *info);

#endif
