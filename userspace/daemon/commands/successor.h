/* SPDX-License-Identifier: MIT */
/* The store to which migrate moves the slots. These functions die on failure. */
#ifndef SNOWFLAKED_SUCCESSOR_H
#define SNOWFLAKED_SUCCESSOR_H

#include "admin.h"

/*
 * Makes @new with every slot closed, unless an earlier run has, and then records in the
 * configured store that its slots go there and nowhere else. Returns the identity of @new.
 */
struct store_identity successor_appoint(struct store *new, const struct store_header *header);

/* Every slot is open in @new. */
void successor_finish(struct store *new, const struct store_identity *its);

#endif /* SNOWFLAKED_SUCCESSOR_H */
