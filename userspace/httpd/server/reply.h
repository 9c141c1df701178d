/* SPDX-License-Identifier: MIT */
/* Building a response, and sending it. */
#ifndef HTTPD_REPLY_H
#define HTTPD_REPLY_H

#include <jansson.h>

#include "common/util.h"
#include "request.h"

/* For text that quotes a request or a path. If it is not UTF-8, it is changed to ASCII. */
json_t *message_json(char *message);

/*
 * Each response_*() takes over its body, and returns NULL if that is NULL or memory is short.
 * response_header() and reply() accept NULL, so callers need no checks.
 */
struct MHD_Response *response_text(const char *type, char *body, size_t size);
struct MHD_Response *response_json(json_t *body);
__printf(2, 3) struct MHD_Response *response_error(const char *code, const char *format, ...);
struct MHD_Response *response_header(struct MHD_Response *response, const char *name,
				     const char *value);
/* Adds the content type, and the headers that every response has. */
struct MHD_Response *response_type(struct MHD_Response *response, const char *type);
struct MHD_Response *response_retry_after(struct MHD_Response *response, int64_t ms);

/* Takes over @response. Handlers return its result. */
enum MHD_Result reply(struct request *request, unsigned int status, struct MHD_Response *response);

#define reply_error(request, status, ...) reply(request, status, response_error(__VA_ARGS__))
#define bad_request(request, code, text) \
	reply_error(request, MHD_HTTP_BAD_REQUEST, code, "%s", text)

extern struct replies {
	uint64_t sent[MHD_HTTP_SERVICE_UNAVAILABLE + 1]; /* by status */
	bool closing; /* each closes its connection */
} replies;

#endif
