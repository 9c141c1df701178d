/* SPDX-License-Identifier: MIT */
/* One HTTP request. */
#ifndef HTTPD_REQUEST_H
#define HTTPD_REQUEST_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#include <microhttpd.h>

#include "common/util.h"

#define BODY_MAX	  4096
#define REQUEST_ID_MAX	  128
#define REQUEST_ID_HEADER "X-Request-Id"

/* Ids on their way from the device. */
struct batch {
	TAILQ_ENTRY(request) queue;
	uint64_t *ids;
	size_t count, filled;
	int err;
	/* The batch is full, or @err says why not. */
	bool settled;
};

struct request {
	struct MHD_Connection *connection; /* NULL between two requests */
	bool headers_seen;
	/* When its last byte arrived. */
	int64_t received_ns;
	/* The whole size that was sent. @body keeps at most BODY_MAX bytes. */
	uint64_t body_size;
	char *body;
	/* Set by access_allowed(), and valid until the handler returns. */
	struct token *token;
	struct batch batch;
	/* Empty until request_id() is called. */
	char id[REQUEST_ID_MAX + 1];
};

/* Answers a request that is complete or too large, or suspends it and is called again later. */
typedef enum MHD_Result request_handler(struct request *request, const char *method,
					const char *path);

/* NULL if absent. */
const char *request_header(struct request *request, const char *name);

/* The client's X-Request-Id if it is short printable ASCII, else one that we make. */
const char *request_id(struct request *request);

#endif
