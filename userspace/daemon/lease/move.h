/* SPDX-License-Identifier: MIT */
/*
 * Leaving one slot for another. The new one is claimed while the old grant is in
 * force, and then replaces it in one step, so a healthy host fails no read.
 */
#ifndef SNOWFLAKED_MOVE_H
#define SNOWFLAKED_MOVE_H

#include "cycle.h"

/* A cycle of a holder that wants to move. */
enum lease_action move_continue(struct lease *lease);

/* The last cycle could not claim the new slot: go back to renewing the old one. */
void move_fall_back(struct lease *lease);

/* The module has the new grant, and lease->io.info is from after that. */
enum lease_action move_release_old(struct lease *lease);

#endif /* SNOWFLAKED_MOVE_H */
