/* SPDX-License-Identifier: MIT */
/* What a holder does after a renewal, while the store is known to work. */
#ifndef SNOWFLAKED_CHORES_H
#define SNOWFLAKED_CHORES_H

#include "cycle.h"

/* Does whatever is due, and sleeps until the next renewal. */
enum lease_action chores_begin(struct lease *lease);

#endif /* SNOWFLAKED_CHORES_H */
