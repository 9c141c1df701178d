/* SPDX-License-Identifier: MIT */
/* A store's id: making one, and giving one to a store that has none. */
#ifndef SNOWFLAKED_IDENTITY_H
#define SNOWFLAKED_IDENTITY_H

#include "store/store.h"

/* With a new place, and with a new id too if @id is NULL. */
struct store_identity identity_make(const char *id);

/*
 * A store with no identity is STORE_OK, and @identity is then all zero. With @create it
 * gets one, if this login may add it. Only call it on a store that has a header.
 */
enum store_result identity_read(struct store *of, bool create, struct store_identity *identity);

#endif /* SNOWFLAKED_IDENTITY_H */
