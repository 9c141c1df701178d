/* SPDX-License-Identifier: MIT */
/* For tests in a guest. Each ends the program if it fails. */
#ifndef LIBRARY_TEST_DEVICE_H
#define LIBRARY_TEST_DEVICE_H

#include "common.h"
#include "guest.h"

#define SLOT "dc=1 worker=4"
/* A layout with 4 ids a millisecond, which any machine can use up. */
#define NARROW SLOT " seq_bits=2"

#define SHM_FILE "/tmp/ids"

/*
 * Starts a new generator, in the module or in SHM_FILE, and points
 * SNOWFLAKE_DEVICE at it. @params are the module's; a slot must be SLOT.
 */
void start_source(bool shm, const char *params);
void set_parameter(const char *name, unsigned int value);
void step_clock(int seconds);

#endif /* LIBRARY_TEST_DEVICE_H */
