/* SPDX-License-Identifier: MIT */
/* Carries out the lease machine's actions on the real module and store. */
#ifndef SNOWFLAKED_ACTIONS_H
#define SNOWFLAKED_ACTIONS_H

#include "daemon/lease/lease.h"

/* Opens the device for writing. NULL if there is no module; dies of any other error. */
struct snowflake *actions_open(struct snowflake_info *info);

void actions_start(struct lease *lease, const struct snowflake_info *info, struct slot slot,
		   bool release_only);

/* One step of the machine, and the action that it asks for, unless that is a sleep or an end. */
enum lease_action actions_step(struct lease *lease, struct snowflake *device);

/* Ends the grant and frees its slot, with no daemon running. False if it could not. */
bool actions_release(struct snowflake *device);

#endif /* SNOWFLAKED_ACTIONS_H */
