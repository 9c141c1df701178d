/* SPDX-License-Identifier: MIT */
/*
 * Prometheus text. A @name lacks its "snowflake_", and @labels is "" or `a="1",b="2"`. The caller
 * checks @out for write errors.
 */
#ifndef COMMON_EXPOSITION_H
#define COMMON_EXPOSITION_H

#include <stdio.h>

#include "util.h"

/* The HELP and TYPE lines. */
void exposition_family(FILE *out, const char *name, const char *type, const char *help);

/* One line of a family. @format gives the value. */
void exposition_sample(FILE *out, const char *name, const char *labels, const char *format, ...)
	__printf(4, 5);

/* A family with one sample. */
#define exposition_metric(out, name, type, help, labels, ...) \
	(exposition_family(out, name, type, help),            \
	 exposition_sample(out, name, labels, __VA_ARGS__))

/*
 * Reads the device and prints its metrics. If it cannot be read, the metrics say so, and the
 * result is the negative errno.
 */
int exposition_device(FILE *out);

#endif /* COMMON_EXPOSITION_H */
