/* SPDX-License-Identifier: MIT */
/* The text file for node_exporter's textfile collector. */
#ifndef SNOWFLAKED_METRICS_H
#define SNOWFLAKED_METRICS_H

#include "daemon/lease/lease.h"

/* Never waits for the disk. */
void metrics_write(const struct lease *lease);

#endif /* SNOWFLAKED_METRICS_H */
