/* SPDX-License-Identifier: MIT */
/* The device's metrics as Prometheus text, for snowflakectl and snowflake-httpd. */
#ifndef SNOWFLAKE_EXPOSITION_H
#define SNOWFLAKE_EXPOSITION_H

#include <stdio.h>

/* Prints the HELP and TYPE lines of the family "snowflake_@name". */
void exposition_family(FILE *out, const char *name, const char *type, const char *help);

/*
 * Reads the device and prints its metrics. If it cannot be read, the metrics say so, and the
 * result is the negative errno. The caller checks @out for write errors.
 */
int exposition_device(FILE *out);

#endif
