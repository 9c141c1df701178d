/* SPDX-License-Identifier: MIT */
/* Reading the small files that options name. */
#ifndef HTTPD_FILE_H
#define HTTPD_FILE_H

#include <stddef.h>

/* The contents and a NUL, to be freed; or NULL after a log line that calls the file @what. */
char *file_read(const char *what, const char *path, size_t *size);

#endif
