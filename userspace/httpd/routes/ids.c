// SPDX-License-Identifier: MIT
/* POST /internal/ids */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "httpd/server/access.h"
#include "httpd/server/clock.h"
#include "httpd/server/device.h"
#include "httpd/server/log.h"
#include "metrics.h"
#include "params.h"
#include "refusal.h"
#include "handlers.h"

#define HEAD "{\"ids\": ["
#define TAIL "]}\n"

#define DECIMAL_MAX 20
/* Two quotes, a comma and a space. */
#define PUNCTUATION 4

struct decimal {
	uint64_t value;
	char *first;
	char digits[DECIMAL_MAX];
};

/* Most ids of a batch are one more than the last, and then most digits stay as they are. */
static char *put_decimal(char *out, struct decimal *last, uint64_t value)
{
	char *end = last->digits + DECIMAL_MAX;

	if (last->first && value == last->value + 1 && end[-1] != '9') {
		end[-1]++;
	} else {
		uint64_t rest = value;

		last->first = end;
		do {
			*--last->first = '0' + rest % 10;
			rest /= 10;
		} while (rest);
	}
	last->value = value;
	return mempcpy(out, last->first, end - last->first);
}

static int put_uid(char **out, enum id_type type)
{
	uint8_t id[SNOWFLAKE_UID_SIZE];
	int err;

	if (type == ID_ULID)
		err = snowflake_ulid(id);
	else
		err = type == ID_UUID7 ? snowflake_uuid7(id) : snowflake_uuid4(id);
	if (err)
		return err;
	*out += type == ID_ULID ? snowflake_format_ulid(id, *out) : snowflake_format_uuid(id, *out);
	return 0;
}

/* Jansson would allocate a value for each id, and digits need no escaping. */
static int render(const struct request *request, const struct params *params,
		  struct MHD_Response **response)
{
	size_t each =
		(params->type == ID_SNOWFLAKE ? DECIMAL_MAX : SNOWFLAKE_TEXT_SIZE) + PUNCTUATION;
	char *body = malloc(sizeof(HEAD TAIL) + params->count * each), *out;
	struct decimal last = {};

	if (!body)
		return -ENOMEM;
	out = stpcpy(body, HEAD);
	for (unsigned int i = 0; i < params->count; i++) {
		int err = 0;

		if (i)
			out = mempcpy(out, ", ", 2);
		if (params->strings)
			*out++ = '"';
		if (params->type == ID_SNOWFLAKE)
			out = put_decimal(out, &last, request->batch.ids[i]);
		else
			err = put_uid(&out, params->type);
		if (err) {
			free(body);
			return err;
		}
		if (params->strings)
			*out++ = '"';
	}
	out = stpcpy(out, TAIL);
	*response = response_text("application/json", body, out - body);
	return 0;
}

/* The device has no part in this, so its words for the errno would mislead. */
static enum MHD_Result refuse_uid(struct request *request, int err)
{
	log_limited("cannot make a ULID or UUID: %s", strerror(-err));
	return reply(request, MHD_HTTP_SERVICE_UNAVAILABLE,
		     response_error("ID_GENERATOR_UNAVAILABLE", "cannot make a ULID or UUID: %s",
				    strerror(-err)));
}

static enum MHD_Result answer(struct request *request, const struct params *params)
{
	struct snowflake_info info, *known;
	struct MHD_Response *response;
	int err = request->batch.err ? request->batch.err : render(request, params, &response);

	free(request->batch.ids);
	request->batch.ids = NULL;
	if (!err) {
		if (params->type == ID_SNOWFLAKE)
			metrics_observe_mint(clock_ns() - request->received_ns);
		return reply(request, MHD_HTTP_OK, response);
	}

	access_refund(request, params->count - request->batch.filled);
	if (params->type != ID_SNOWFLAKE)
		return refuse_uid(request, err);
	known = device_info(&info) ? NULL : &info;
	refusal_log(request, err, known);
	return reply(request, MHD_HTTP_SERVICE_UNAVAILABLE, refusal_response(err, known));
}

static enum MHD_Result refuse_rate(struct request *request, int64_t wait_ns)
{
	struct MHD_Response *response =
		response_error("RATE_LIMITED", "over the limit of %u ids a second", access_rate());

	return reply(request, MHD_HTTP_TOO_MANY_REQUESTS,
		     response_retry_after(response, wait_ns / NS_PER_MS + 1));
}

enum MHD_Result route_ids(struct request *request)
{
	struct params_error error;
	struct params params;
	int64_t wait_ns;

	/* Otherwise ?count=100 would quietly give one id. */
	if (MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, NULL, NULL))
		return reply(request, MHD_HTTP_BAD_REQUEST,
			     response_error("INVALID_REQUEST",
					    "parameters go in the JSON body, not in the query"));
	if (!params_parse(&params, request->body, request->body_size, &error))
		return reply(request, MHD_HTTP_BAD_REQUEST,
			     response_error(error.code, "%s", error.message));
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
