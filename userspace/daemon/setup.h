/* SPDX-License-Identifier: MIT */
/* The configuration and the store of this process. These functions die on failure. */
#ifndef SNOWFLAKED_SETUP_H
#define SNOWFLAKED_SETUP_H

#include "config.h"
#include "store/store.h"

extern struct config config;
extern struct store *store;

/* Sets up both. @path may be NULL. */
void setup_config(const char *path);

/* The configured slot, checked against the layout. */
struct slot setup_slot(const struct store_header *layout);

#endif /* SNOWFLAKED_SETUP_H */
