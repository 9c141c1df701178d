// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "reply.h"

struct replies replies;

struct MHD_Response *response_header(struct MHD_Response *response, const char *name,
				     const char *value)
{
	if (response && MHD_add_response_header(response, name, value) == MHD_NO) {
		MHD_destroy_response(response);
		return NULL;
	}
	return response;
}

struct MHD_Response *response_type(struct MHD_Response *response, const char *type)
{
	response = response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
	response = response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
	return response_header(response, "X-Content-Type-Options", "nosniff");
}

struct MHD_Response *response_text(const char *type, char *body, size_t size)
{
	struct MHD_Response *response;

	if (!body)
		return NULL;
	response = MHD_create_response_from_buffer(size, body, MHD_RESPMEM_MUST_FREE);
	if (!response)
		free(body);
	return response_type(response, type);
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

json_t *message_json(char *message)
{
	return json_string(message) ?: json_string(make_printable(message));
}

struct MHD_Response *response_error(const char *code, const char *format, ...)
{
	char message[384];

	FORMAT_INTO(message, format);

	return response_json(json_pack("{s:{s:s,s:o}}", "error", "code", code, "message",
				       message_json(message)));
}

struct MHD_Response *response_retry_after(struct MHD_Response *response, int64_t ms)
{
	return response_header(response, MHD_HTTP_HEADER_RETRY_AFTER,
			       TEXT("%" PRId64, ms > 0 ? (ms - 1) / 1000 + 1 : 1));
}

enum MHD_Result reply(struct request *request, unsigned int status, struct MHD_Response *response)
{
	enum MHD_Result result;

	if (status != MHD_HTTP_OK || request_header(request, REQUEST_ID_HEADER))
		response = response_header(response, REQUEST_ID_HEADER, request_id(request));
	/* Behind a balancer, a new connection is the client's only way to another replica. */
	if (replies.closing || status == MHD_HTTP_SERVICE_UNAVAILABLE)
		response = response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
	if (!response)
		return MHD_NO;

	replies.sent[status]++;
	result = MHD_queue_response(request->connection, status, response);
	MHD_destroy_response(response);
	return result;
}
