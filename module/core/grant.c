// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "grant.h"

static void sf_drop_grant(struct sf_core *core)
{
	core->granted = false;
	core->not_before_ms = 0;
	core->not_after_ms = 0;
	memset(core->token, 0, sizeof(core->token));
	core->generation++;

	/* The next grant must start in a new millisecond. Its wait for one is not an overflow. */
	core->cursor = core->limit;
	core->overflow_ms = core->last_ms;
}

static int sf_check_grant(const struct sf_core *core, u64 generation)
{
	if (generation != core->generation)
		return -ECANCELED;
	if (core->cloned)
		return -ESTALE;
	return core->granted ? 0 : -ENODATA;
}

static int sf_check_set(const struct sf_core *core, const struct snowflake_set *set)
{
	if (set->flags & ~SNOWFLAKE_SET_REWIND || set->pad)
		return -EINVAL;
	if (set->not_before_ms < 0 || set->not_after_ms < set->not_before_ms)
		return -EINVAL;
	if (!sf_layout_holds_slot(&core->layout, set->dc, set->worker))
		return -EDOM;
	return set->generation == core->generation ? 0 : -ECANCELED;
}

/* Saves the newest millisecond of the slot that is left, and returns that of the new one. */
static s64 sf_swap_slot(const struct sf_core *core, const struct snowflake_set *set,
			sf_remember_fn *remember, void *table)
{
	s64 ms = remember(table, set->dc, set->worker, 0);

	if (ms < 0 || !core->slot_last_ms)
		return ms;
	ms = remember(table, core->dc, core->worker, core->slot_last_ms);
	/* The two may be the same slot. */
	return ms < 0 ? ms : remember(table, set->dc, set->worker, 0);
}

int sf_core_set(struct sf_core *core, struct snowflake_set *set, sf_remember_fn *remember,
		void *table)
{
	int err = sf_check_set(core, set);
	s64 slot_last_ms;

	if (err)
		return err;
	slot_last_ms = remember ? sf_swap_slot(core, set, remember, table) : 0;
	if (slot_last_ms < 0)
		return (int)slot_last_ms;

	if (set->flags & SNOWFLAKE_SET_REWIND || slot_last_ms > core->last_ms)
		core->last_ms = slot_last_ms;
	sf_drop_grant(core);
	core->granted = true;
	core->cloned = false;
	core->dc = set->dc;
	core->worker = set->worker;
	core->slot_last_ms = slot_last_ms;
	core->not_before_ms = set->not_before_ms;
	core->not_after_ms = set->not_after_ms;
	memcpy(core->token, set->token, sizeof(core->token));
	set->generation = core->generation;
	return 0;
}

int sf_core_extend(struct sf_core *core, const struct snowflake_extend *extend)
{
	int err;

	if (extend->flags || extend->pad)
		return -EINVAL;
	err = sf_check_grant(core, extend->generation);
	if (err)
		return err;
	if (extend->not_after_ms < core->not_after_ms)
		return -EINVAL;
	core->not_after_ms = extend->not_after_ms;
	return 0;
}

int sf_core_revoke(struct sf_core *core, struct snowflake_revoke *revoke)
{
	int err;

	if (revoke->flags || revoke->pad || revoke->end_ms)
		return -EINVAL;
	err = sf_check_grant(core, revoke->generation);
	if (err)
		return err;
	revoke->end_ms = sf_max(core->not_before_ms, core->slot_last_ms + 1);
	sf_drop_grant(core);
	revoke->generation = core->generation;
	return 0;
}

void sf_core_clone(struct sf_core *core)
{
	sf_drop_grant(core);
	core->cloned = true;
}
