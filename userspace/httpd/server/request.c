// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <libsnowflake.h>

#include "httpd/routes/metrics.h"
#include "request.h"

#define REQUEST_ID_HEADER "X-Request-Id"

static bool closing;

const char *request_header(struct request *request, const char *name)
{
	return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

static bool is_fit_id(const char *id)
{
	size_t length = 0;

	while (isprint((unsigned char)id[length]))
		length++;
	return length && length <= REQUEST_ID_MAX && !id[length];
}

const char *request_id(struct request *request)
{
	const char *given;
	uint8_t made[SNOWFLAKE_UID_SIZE] = {};

	if (request->id[0])
		return request->id;
	given = request_header(request, REQUEST_ID_HEADER);
	if (given && is_fit_id(given)) {
		snprintf(request->id, sizeof(request->id), "%s", given);
	} else {
		/* Version 4 needs no clock, which may be the very thing that is wrong. */
		snowflake_uuid4(made);
		snowflake_format_uuid(made, request->id);
	}
	return request->id;
}

struct MHD_Response *response_header(struct MHD_Response *response, const char *name,
				     const char *value)
{
	if (response && MHD_add_response_header(response, name, value) == MHD_NO) {
		MHD_destroy_response(response);
		return NULL;
	}
	return response;
}

struct MHD_Response *response_text(const char *type, char *body, size_t size)
{
	struct MHD_Response *response;

	if (!body)
		return NULL;
	response = MHD_create_response_from_buffer(size, body, MHD_RESPMEM_MUST_FREE);
	if (!response)
		free(body);
	response = response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
	response = response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
	return response_header(response, "X-Content-Type-Options", "nosniff");
}

struct MHD_Response *response_json(json_t *body)
{
	char *text = json_dumps(body, 0);
	size_t size = text ? strlen(text) : 0;

	json_decref(body);
	if (text)
		text[size++] = '\n';
	return response_text("application/json", text, size);
}

struct MHD_Response *response_error(const char *code, const char *format, ...)
{
	char message[384];
	va_list args;
	json_t *text;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);

	/* A message may quote bytes of the request that are not UTF-8. */
	text = json_string(message);
	if (!text) {
		for (char *c = message; *c; c++)
			if (!isascii(*c))
				*c = '?';
		text = json_string(message);
	}
	return response_json(json_pack("{s:{s:s,s:o}}", "error", "code", code, "message", text));
}

struct MHD_Response *response_retry_after(struct MHD_Response *response, int64_t ms)
{
	char seconds[24];

	snprintf(seconds, sizeof(seconds), "%" PRId64, ms > 0 ? (ms - 1) / 1000 + 1 : 1);
	return response_header(response, MHD_HTTP_HEADER_RETRY_AFTER, seconds);
}

enum MHD_Result reply(struct request *request, unsigned int status, struct MHD_Response *response)
{
	enum MHD_Result result;

	if (status != MHD_HTTP_OK || request_header(request, REQUEST_ID_HEADER))
		response = response_header(response, REQUEST_ID_HEADER, request_id(request));
	if (closing)
		response = response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
	if (!response)
		return MHD_NO;

	metrics_count_reply(status);
	result = MHD_queue_response(request->connection, status, response);
	MHD_destroy_response(response);
	return result;
}

void reply_and_close(void)
{
	closing = true;
}
