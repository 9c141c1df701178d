/* SPDX-License-Identifier: MIT */
/* Writing the slot's record and, once the store has acknowledged it, changing the grant to match. */
#ifndef SNOWFLAKED_WRITE_H
#define SNOWFLAKED_WRITE_H

#include "cycle.h"

/* Claims the slot whose record is in lease->io. */
enum lease_action write_claim(struct lease *lease);

/* Claims, renews or releases, as the phase says, on the record that we know. */
enum lease_action write_record(struct lease *lease);

/* Rule 11: lowers the end of the grant, and then of the record, to @end_ms. */
enum lease_action write_give_back(struct lease *lease, int64_t end_ms);

#endif /* SNOWFLAKED_WRITE_H */
