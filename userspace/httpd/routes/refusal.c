// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "common/log.h"
#include "common/snapshot.h"
#include "core/state.h"
#include "httpd/server/device.h"
#include "httpd/server/log_limit.h"
#include "httpd/server/options.h"
#include "refusal.h"

int refusal_errno(const struct snowflake_info *info)
{
	return info->state < SF_STATES ? sf_state_errno(info->state) : -EIO;
}

/* Goes by the errno, because the state may have changed since the read. */
static const char *refusal_state(int err, const struct snowflake_info *info)
{
	for (unsigned int i = 0; i < SF_STATES; i++)
		if (sf_state_errno(i) == err)
			return snowflake_state_name(i);
	return info ? "busy" : "no_device";
}

const char *refusal_cause(int err, const struct snowflake_info *info)
{
	if (info && grant_is_fenced(info))
		return "the store went back, and ids may have been repeated: an admin must run 'snowflaked release', as /status explains";
	switch (err) {
	case -ETIME:
		if (info && info->now_ms >= info->last_ms && info->now_ms < info->not_before_ms)
			return "clock is before the start of the grant";
		return "clock rolled back";
	case -ERANGE:
		if (info && info->now_ms < info->epoch_ms)
			return "clock is before the epoch";
		return "time field is used up";
	case -EKEYEXPIRED:
		if (info && info->state == SNOWFLAKE_STATE_READY)
			return "the grant ends before the loan would start";
		return snowflake_strerror(err);
	case -EAGAIN:
		return "timed out waiting for the device";
	case -EACCES:
	case -EPERM:
		return "the service may not open the device";
	case -ENOENT:
		if (snowflake_source_kind(NULL) == SNOWFLAKE_SOURCE_SHM)
			return "the shared file does not exist yet";
		return snowflake_strerror(err);
	default:
		return snowflake_strerror(err);
	}
}

struct MHD_Response *refusal_response(int err, const struct snowflake_info *info)
{
	struct MHD_Response *response = response_json(json_pack(
		"{s:{s:s,s:s+,s:s}}", "error", "code", "ID_GENERATOR_UNAVAILABLE", "message",
		refusal_cause(err, info), "; not issuing ids", "state", refusal_state(err, info)));

	/* No other refusal has a known end. */
	if (info && err == -ETIME && !grant_is_fenced(info))
		return response_retry_after(response, info->resume_ms - info->now_ms);
	return response;
}

static void refusal_log(struct request *request, int err, const struct snowflake_info *info)
{
	json_t *id = json_string(request_id(request));
	/* Quoted, so that a client cannot forge the fields that follow. */
	char *quoted = json_dumps(id, JSON_ENCODE_ANY);

	log_line(LOG_WARNING, "%s; not issuing ids: request_id=%s %s%s", refusal_cause(err, info),
		 quoted ?: "none",
		 info && has_grant(info) ? TEXT("dc=%u worker=%u", info->dc, info->worker) :
					   "dc=none worker=none",
		 info ? TEXT(" last_ms=%lld now_ms=%lld", info->last_ms, info->now_ms) : "");
	free(quoted);
	json_decref(id);
}

enum MHD_Result refuse_for_device(struct request *request, int err)
{
	struct snowflake_info info, *known = device_info(&info) ? NULL : &info;

	if (log_limit_allows())
		refusal_log(request, err, known);
	return reply(request, MHD_HTTP_SERVICE_UNAVAILABLE, refusal_response(err, known));
}

enum MHD_Result refuse_rate(struct request *request, int64_t wait_ns)
{
	struct MHD_Response *response = response_error(
		"RATE_LIMITED", "over the limit of %u ids a second", options.rate_limit);

	return reply(request, MHD_HTTP_TOO_MANY_REQUESTS,
		     response_retry_after(response, wait_ns / NS_PER_MS + 1));
}
