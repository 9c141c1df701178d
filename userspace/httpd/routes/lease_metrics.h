/* SPDX-License-Identifier: MIT */
#ifndef HTTPD_LEASE_METRICS_H
#define HTTPD_LEASE_METRICS_H

#include <stdio.h>

/* Copies the lease metrics of this source's snowflaked, if it has written any. */
void lease_metrics_print(FILE *out);

#endif
