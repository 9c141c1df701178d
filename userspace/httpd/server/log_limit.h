/* SPDX-License-Identifier: MIT */
/* Log lines that clients cause, and could flood the log with. */
#ifndef HTTPD_LOG_LIMIT_H
#define HTTPD_LOG_LIMIT_H

#include <stdbool.h>

/* Whether one more may be logged. Past 100 in a second, they are only counted. */
bool log_limit_allows(void);

/* Logs that count, unless it is zero. */
void log_limit_report(void);

#endif
