/* SPDX-License-Identifier: MIT */
/* The event loop around the lease machine. */
#ifndef SNOWFLAKED_LOOP_H
#define SNOWFLAKED_LOOP_H

#include "daemon/lease/lease.h"

/* Runs until a signal asks it to stop, and is then true, or until the machine fails. */
bool loop_run(struct lease *lease, struct snowflake *device);

#endif /* SNOWFLAKED_LOOP_H */
