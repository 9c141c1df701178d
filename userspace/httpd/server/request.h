/* SPDX-License-Identifier: MIT */
/* One HTTP request, and the ways to answer it. */
#ifndef HTTPD_REQUEST_H
#define HTTPD_REQUEST_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#include <jansson.h>
#include <microhttpd.h>

#include "httpd/routes/params.h"

/* For the parameters that libmicrohttpd gives every callback. */
#define UNUSED __attribute__((unused))

#define BODY_MAX       4096
#define REQUEST_ID_MAX 128

/* Ids on their way from the device. */
struct batch {
	TAILQ_ENTRY(request) queue;
	uint64_t *ids;
	size_t filled;
	int err;
	/* The device has had its say; the handler is called again to answer. */
	bool settled;
};

struct request {
	struct MHD_Connection *connection;
	bool headers_seen;
	/* When its last byte arrived. */
	int64_t received_ns;
	/* Counts on past BODY_MAX, where @body ends. */
	uint64_t body_size;
	char *body;
	/* Set by access_allowed(), and valid until the handler returns. */
	struct limit *limit;
	struct order order;
	struct batch batch;
	/* Empty until request_id() is called. */
	char id[REQUEST_ID_MAX + 1];
};

/* NULL if absent. */
const char *request_header(struct request *request, const char *name);

/* The client's X-Request-Id if it is short printable ASCII, else one that we make. */
const char *request_id(struct request *request);

/*
 * Each response_*() takes over its body, and returns NULL if that is NULL or memory is short.
 * response_header() and reply() accept NULL, so callers need no checks.
 */
struct MHD_Response *response_text(const char *type, char *body, size_t size);
struct MHD_Response *response_json(json_t *body);
__attribute__((format(printf, 2, 3))) struct MHD_Response *response_error(const char *code,
									  const char *format, ...);
struct MHD_Response *response_header(struct MHD_Response *response, const char *name,
				     const char *value);
struct MHD_Response *response_retry_after(struct MHD_Response *response, int64_t ms);

/* Takes over @response. Handlers return its result. */
enum MHD_Result reply(struct request *request, unsigned int status, struct MHD_Response *response);

/* From now on, each reply closes its connection. */
void reply_and_close(void);

#endif
