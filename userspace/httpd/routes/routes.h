/* SPDX-License-Identifier: MIT */
/* The routes, which openapi.yaml describes. */
#ifndef HTTPD_ROUTES_H
#define HTTPD_ROUTES_H

#include "httpd/server/request.h"

/* Answers a request that is complete or too large, or suspends it and is called again. */
enum MHD_Result route(struct request *request, const char *method, const char *path);

enum MHD_Result route_ids(struct request *request);
enum MHD_Result route_healthz(struct request *request);
enum MHD_Result route_status(struct request *request);
enum MHD_Result route_metrics(struct request *request);
enum MHD_Result route_decode(struct request *request);
enum MHD_Result route_page(struct request *request);
enum MHD_Result route_openapi(struct request *request);

#endif
