/* SPDX-License-Identifier: MIT */
/* The process's configuration and store. These functions die on failure. */
#ifndef SNOWFLAKED_SETUP_H
#define SNOWFLAKED_SETUP_H

#include "config.h"
#include "store/store.h"

extern struct config config;
extern struct store *store;

/* Fills in both from the file at @path (NULL for the usual one), the variables and the defaults. */
void setup_config(const char *path);

/* The store at @url. Its login and TLS keys come from the file at @path, if any, and no variable. */
struct store *setup_new_store(const char *url, const char *path);

/* The configured slot, checked against the layout. */
struct slot setup_slot(const struct store_header *layout);

#endif /* SNOWFLAKED_SETUP_H */
