/* SPDX-License-Identifier: MIT */
/* Finding a slot to claim, or to move to. */
#ifndef SNOWFLAKED_SEEK_H
#define SNOWFLAKED_SEEK_H

#include "cycle.h"

enum lease_action seek_header(struct lease *lease);
enum lease_action seek_move(struct lease *lease);

#endif /* SNOWFLAKED_SEEK_H */
