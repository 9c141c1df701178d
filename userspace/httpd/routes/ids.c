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
#include "refusal.h"
#include "routes.h"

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

static int put_uid(char **out, enum order_type type)
{
	uint8_t id[SNOWFLAKE_UID_SIZE];
	int err;

	if (type == ORDER_ULID)
		err = snowflake_ulid(id);
	else
		err = type == ORDER_UUID7 ? snowflake_uuid7(id) : snowflake_uuid4(id);
	if (err)
		return err;
	*out += type == ORDER_ULID ? snowflake_format_ulid(id, *out) :
				     snowflake_format_uuid(id, *out);
	return 0;
}

/* Jansson would allocate a value for each id, and digits need no escaping. */
static int render(const struct request *request, struct MHD_Response **response)
{
	const struct order *order = &request->order;
	size_t each =
		(order->type == ORDER_SNOWFLAKE ? DECIMAL_MAX : SNOWFLAKE_TEXT_SIZE) + PUNCTUATION;
	char *body = malloc(sizeof(HEAD TAIL) + order->count * each), *out;
	struct decimal last = {};

	if (!body)
		return -ENOMEM;
	out = stpcpy(body, HEAD);
	for (unsigned int i = 0; i < order->count; i++) {
		int err = 0;

		if (i)
			out = mempcpy(out, ", ", 2);
		if (order->strings)
			*out++ = '"';
		if (order->type == ORDER_SNOWFLAKE)
			out = put_decimal(out, &last, request->batch.ids[i]);
		else
			err = put_uid(&out, order->type);
		if (err) {
			free(body);
			return err;
		}
		if (order->strings)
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

static enum MHD_Result answer(struct request *request)
{
	struct snowflake_info info, *known;
	struct MHD_Response *response;
	int err = request->batch.err ? request->batch.err : render(request, &response);

	free(request->batch.ids);
	request->batch.ids = NULL;
	if (!err) {
		if (request->order.type == ORDER_SNOWFLAKE)
			metrics_observe_mint(clock_ns() - request->received_ns);
		return reply(request, MHD_HTTP_OK, response);
	}

	access_refund(request, request->order.count - request->batch.filled);
	if (request->order.type != ORDER_SNOWFLAKE)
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

/* Clients repeat their body, and parsing it is an eighth of the cost of one id. */
static bool read_order(struct request *request, struct order_error *error)
{
	static char last_body[64];
	static size_t last_size;
	static struct order last_order;
	size_t size = request->body_size;

	if (size && size == last_size && !memcmp(request->body, last_body, size)) {
		request->order = last_order;
		return true;
	}
	if (!order_parse(&request->order, request->body, size, error))
		return false;
	if (size && size <= sizeof(last_body)) {
		memcpy(last_body, request->body, size);
		last_size = size;
		last_order = request->order;
	}
	return true;
}

enum MHD_Result route_ids(struct request *request)
{
	struct order_error error;
	int64_t wait_ns;

	if (request->batch.settled)
		return answer(request);

	/* Otherwise ?count=100 would quietly give one id. */
	if (MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, NULL, NULL))
		return reply(request, MHD_HTTP_BAD_REQUEST,
			     response_error("INVALID_REQUEST",
					    "parameters go in the JSON body, not in the query"));
	if (!read_order(request, &error))
		return reply(request, MHD_HTTP_BAD_REQUEST,
			     response_error(error.code, "%s", error.message));
	wait_ns = access_charge(request, request->order.count);
	if (wait_ns)
		return refuse_rate(request, wait_ns);

	if (request->order.type == ORDER_SNOWFLAKE && !device_fill(request))
		return MHD_YES;
	return answer(request);
}
