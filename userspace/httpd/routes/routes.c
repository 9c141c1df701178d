// SPDX-License-Identifier: MIT
#include <string.h>

#include "common/util.h"
#include "httpd/server/access.h"
#include "routes.h"

/* libmicrohttpd has renamed its constant for this status twice. */
#define HTTP_TOO_LARGE 413

static const struct route {
	const char *path;
	enum MHD_Result (*handle)(struct request *request);
	bool post;
	bool needs_token;
} routes[] = {
	{ "/internal/ids", route_ids, .post = true, .needs_token = true },
	{ "/internal/loans", route_loans, .post = true, .needs_token = true },
	{ "/healthz", route_healthz, .post = false },
	{ "/metrics", route_metrics, .post = false },
	{ "/status", route_status, .post = false },
	{ "/decode", route_decode, .post = false },
	{ "/openapi.yaml", route_openapi, .post = false },
	{ "/", route_page, .post = false },
};

static const struct route *find_route(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(routes); i++)
		if (!strcmp(path, routes[i].path))
			return &routes[i];
	return NULL;
}

static bool takes_method(const struct route *found, const char *method)
{
	if (found->post)
		return !strcmp(method, MHD_HTTP_METHOD_POST);
	return !strcmp(method, MHD_HTTP_METHOD_GET) || !strcmp(method, MHD_HTTP_METHOD_HEAD);
}

static enum MHD_Result refuse_method(struct request *request, const struct route *found)
{
	struct MHD_Response *response = response_error("METHOD_NOT_ALLOWED", "%s takes %s",
						       found->path, found->post ? "POST" : "GET");

	response = response_header(response, MHD_HTTP_HEADER_ALLOW,
				   found->post ? "POST" : "GET, HEAD");
	return reply(request, MHD_HTTP_METHOD_NOT_ALLOWED, response);
}

static enum MHD_Result refuse_token(struct request *request)
{
	bool given = request_header(request, MHD_HTTP_HEADER_AUTHORIZATION);
	struct MHD_Response *response = response_error(
		"UNAUTHORIZED", "%s; send 'Authorization: Bearer TOKEN'",
		given ? "the bearer token is not valid" : "a bearer token is required");

	response = response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE,
				   "Bearer realm=\"snowflake\"");
	return reply(request, MHD_HTTP_UNAUTHORIZED, response);
}

enum MHD_Result route_request(struct request *request, const char *method, const char *path)
{
	const struct route *found = find_route(path);

	if (!found)
		return reply_error(request, MHD_HTTP_NOT_FOUND, "NOT_FOUND",
				   "no such route; /openapi.yaml lists them");
	if (!takes_method(found, method))
		return refuse_method(request, found);
	if (found->needs_token && !access_allowed(request))
		return refuse_token(request);
	if (request->body_size > BODY_MAX)
		return reply_error(request, HTTP_TOO_LARGE, "BODY_TOO_LARGE",
				   "the body is larger than %d bytes", BODY_MAX);
	/* Otherwise ?count=100 would quietly give one id. */
	if (found->post &&
	    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, NULL, NULL))
		return bad_request(request, "INVALID_REQUEST",
				   "parameters go in the JSON body, not in the query");
	return found->handle(request);
}
