/* SPDX-License-Identifier: MIT */
/* The routes, which openapi.yaml describes. */
#ifndef HTTPD_ROUTES_H
#define HTTPD_ROUTES_H

#include <stdio.h>

#include "httpd/server/reply.h"

/* Checks the method, the token and the body's size, and then calls one of those below. */
request_handler route_request;

enum MHD_Result route_ids(struct request *request);
enum MHD_Result route_loans(struct request *request);
enum MHD_Result route_healthz(struct request *request);
enum MHD_Result route_status(struct request *request);
enum MHD_Result route_metrics(struct request *request);
enum MHD_Result route_decode(struct request *request);
enum MHD_Result route_page(struct request *request);
enum MHD_Result route_openapi(struct request *request);

/* The files that assets.c builds in. */
#pragma GCC visibility push(hidden)
extern const char page_html[], page_css[], page_js[], openapi_yaml[];
#pragma GCC visibility pop

/* NULL, and nothing, unless the source lends. */
json_t *loans_status(void);
void loans_print_metrics(FILE *out);

/* Adds to the histogram of /metrics. */
void metrics_observe_mint(int64_t ns);

#endif
