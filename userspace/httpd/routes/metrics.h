/* SPDX-License-Identifier: MIT */
/* The service's own metrics. */
#ifndef HTTPD_METRICS_H
#define HTTPD_METRICS_H

#include <stdint.h>

void metrics_observe_mint(int64_t ns);

#endif
