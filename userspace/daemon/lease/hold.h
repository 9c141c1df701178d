/* SPDX-License-Identifier: MIT */
/* Keeping a slot: reading its record back after a surprise, and deciding what that means. */
#ifndef SNOWFLAKED_HOLD_H
#define SNOWFLAKED_HOLD_H

#include "cycle.h"

/* The next write, after a read if the record may have changed. */
enum lease_action hold_continue(struct lease *lease);

/* Revokes the grant, and then releases the slot. */
enum lease_action hold_leave(struct lease *lease);

#endif /* SNOWFLAKED_HOLD_H */
