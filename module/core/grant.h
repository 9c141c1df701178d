/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Changes of the grant. The arguments and errors are those of the ioctls in
 * snowflake.h. A call that fails changes nothing.
 */
#ifndef _SNOWFLAKE_CORE_GRANT_H
#define _SNOWFLAKE_CORE_GRANT_H

#include "core.h"

/*
 * The core knows only the current slot, and its caller keeps a table of them all.
 * This raises a slot's newest millisecond there to at least @ms, and returns it.
 * It adds a slot that is new, or returns -ENOMEM.
 */
typedef s64 sf_remember_fn(void *table, u32 dc, u32 worker, s64 ms);

/* @remember may be NULL for a generator that has one grant in its life. */
int sf_core_set(struct sf_core *core, struct snowflake_set *set, sf_remember_fn *remember,
		void *table);

int sf_core_extend(struct sf_core *core, const struct snowflake_extend *extend);
int sf_core_revoke(struct sf_core *core, struct snowflake_revoke *revoke);

/* Ends the grant because a copy of this machine may hold it too. */
void sf_core_clone(struct sf_core *core);

#endif /* _SNOWFLAKE_CORE_GRANT_H */
