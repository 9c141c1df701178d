/* SPDX-License-Identifier: MIT */
/*
 * Borrowers go on when the file that lent to them is removed. So a lending file
 * has a second name, PATH.lent, where its successor finds the slots with loans.
 * It counts their end as each slot's newest id.
 *
 * This only backs up an admin who grants by hand: a store knows the end itself.
 * So it is no error if the folder allows no second name.
 */
#ifndef SNOWFLAKE_SHM_HEIR_H
#define SNOWFLAKE_SHM_HEIR_H

#include "mapping.h"

/* Empties the file as snowflake_cells_reset() does, but for the slots with loans. */
int snowflake_heir_reset(struct shm_mapping *mapping, const struct sf_core *core);

#endif /* SNOWFLAKE_SHM_HEIR_H */
