/* SPDX-License-Identifier: MIT */
/* Lines on standard error. */
#ifndef HTTPD_LOG_H
#define HTTPD_LOG_H

__attribute__((format(printf, 1, 2))) void log_line(const char *format, ...);

/* For lines that clients cause: past 100 in a second, they are only counted. */
__attribute__((format(printf, 1, 2))) void log_limited(const char *format, ...);

/* Reports how many lines log_limited() dropped, if any. */
void log_flush(void);

#endif
