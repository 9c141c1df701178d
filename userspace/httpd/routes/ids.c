// SPDX-License-Identifier: MIT
/* POST /internal/ids */
#include <string.h>

#include "base/clock.h"
#include "common/log.h"
#include "httpd/server/access.h"
#include "httpd/server/device.h"
#include "httpd/server/log_limit.h"
#include "id_list.h"
#include "refusal.h"
#include "routes.h"

/* Not refusal_response(): it reads an errno as a state of the device, which is not involved. */
static enum MHD_Result refuse_uid(struct request *request, int err)
{
	const char *cause = TEXT("cannot make a ULID or UUID: %s", strerror(-err));

	if (log_limit_allows())
		log_line(LOG_WARNING, "%s", cause);
	return reply_error(request, MHD_HTTP_SERVICE_UNAVAILABLE, "ID_GENERATOR_UNAVAILABLE", "%s",
			   cause);
}

static enum MHD_Result answer(struct request *request, const struct params *params)
{
	struct MHD_Response *response;
	int err = request->batch.err;

	if (!err) {
		err = id_list_response(params, request->batch.ids, &response);
		request->batch.ids = NULL;
	}
	if (!err) {
		if (params->type == ID_SNOWFLAKE)
			metrics_observe_mint(monotonic_ns() - request->received_ns);
		return reply(request, MHD_HTTP_OK, response);
	}

	access_refund(request, params->count - request->batch.filled);
	if (params->type != ID_SNOWFLAKE)
		return refuse_uid(request, err);
	return refuse_for_device(request, err);
}

enum MHD_Result route_ids(struct request *request)
{
	struct params_error error;
	struct params params;
	int64_t wait_ns;

	if (!params_parse(&params, request->body, request->body_size, &error))
		return bad_request(request, error.code, error.message);
	/* The second call, for a request that had to wait for the device. */
	if (request->batch.settled)
		return answer(request, &params);

	wait_ns = access_charge(request, params.count);
	if (wait_ns)
		return refuse_rate(request, wait_ns);

	if (params.type == ID_SNOWFLAKE && !device_fill(request, params.count))
		return MHD_YES;
	return answer(request, &params);
}
