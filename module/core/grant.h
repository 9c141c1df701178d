/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Changes of the grant. The arguments and errors are those of the ioctls in
 * snowflake.h. A call that fails changes nothing.
 */
#ifndef _SNOWFLAKE_CORE_GRANT_H
#define _SNOWFLAKE_CORE_GRANT_H

#include "core.h"

/* The checks of sf_core_set() that need no lock. */
int sf_core_check_set(const struct sf_layout *layout, const struct snowflake_set *set);

/*
 * The core knows only the current slot, so the caller remembers the others.
 * Before this call it saves core->slot_last_ms under core->dc and core->worker.
 * It then passes what it has saved for the new slot as @slot_last_ms, or 0.
 */
int sf_core_set(struct sf_core *core, struct snowflake_set *set, s64 slot_last_ms);

int sf_core_extend(struct sf_core *core, const struct snowflake_extend *extend);
int sf_core_revoke(struct sf_core *core, struct snowflake_revoke *revoke);

/* Ends the grant because a copy of this machine may hold it too. */
void sf_core_clone(struct sf_core *core);

#endif /* _SNOWFLAKE_CORE_GRANT_H */
