/* SPDX-License-Identifier: MIT */
/* The routes, which openapi.yaml describes. */
#ifndef HTTPD_ROUTES_H
#define HTTPD_ROUTES_H

#include "httpd/server/request.h"

request_handler route;

#endif
