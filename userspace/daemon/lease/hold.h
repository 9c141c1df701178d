/* SPDX-License-Identifier: MIT */
/* Writing the slot's record, and changing the module's grant to match. */
#ifndef SNOWFLAKED_HOLD_H
#define SNOWFLAKED_HOLD_H

#include "cycle.h"

/* Claims the slot whose record is in lease->io. */
enum lease_action hold_claim(struct lease *lease);
enum lease_action hold_continue(struct lease *lease);
enum lease_action hold_leave(struct lease *lease);
/* Rule 11: lowers the end of the grant, and then of the record, to @end_ms. */
enum lease_action hold_give_back(struct lease *lease, int64_t end_ms);
void hold_forget(struct lease *lease);

#endif /* SNOWFLAKED_HOLD_H */
