/* SPDX-License-Identifier: MIT */
/* A function for each route. routes.c has checked the method, the token and the body's size. */
#ifndef HTTPD_HANDLERS_H
#define HTTPD_HANDLERS_H

#include "httpd/server/reply.h"

enum MHD_Result route_ids(struct request *request);
enum MHD_Result route_healthz(struct request *request);
enum MHD_Result route_status(struct request *request);
enum MHD_Result route_metrics(struct request *request);
enum MHD_Result route_decode(struct request *request);
enum MHD_Result route_page(struct request *request);
enum MHD_Result route_openapi(struct request *request);

#endif
