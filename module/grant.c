// SPDX-License-Identifier: GPL-2.0
/* Changes of the grant: by ioctl, by the parameters at load, and when the VM is cloned. */
#include <linux/delay.h>
#include <linux/list.h>
#include <linux/mutex.h>
#include <linux/notifier.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "compat.h"
#include "core/grant.h"
#include "generator.h"
#include "grant.h"
#include "params.h"
#include "trace.h"

/* A slot that has had a grant. It is kept until unload, so that going back to it is safe. */
struct sf_slot {
	struct list_head node;
	u32 dc;
	u32 worker;
	s64 last_ms; /* its newest millisecond as of the last set; guarded by sf_gen.lock */
};

static LIST_HEAD(sf_slots);
static DEFINE_MUTEX(sf_slots_lock);
static struct sf_slot *sf_current_slot; /* the core's; guarded by sf_gen.lock */

static struct sf_slot *sf_slot_get(u32 dc, u32 worker)
{
	struct sf_slot *slot;

	mutex_lock(&sf_slots_lock);
	list_for_each_entry(slot, &sf_slots, node)
		if (slot->dc == dc && slot->worker == worker)
			goto out;

	slot = kzalloc(sizeof(*slot), GFP_KERNEL);
	if (slot) {
		slot->dc = dc;
		slot->worker = worker;
		list_add(&slot->node, &sf_slots);
	}
out:
	mutex_unlock(&sf_slots_lock);
	return slot;
}

/* Drops the lock, and announces the change of the grant unless it failed with @err. */
static int sf_grant_finish(const char *op, int err) __releases(&sf_gen.lock)
{
	if (err) {
		spin_unlock(&sf_gen.lock);
		return err;
	}
	trace_snowflake_grant(op, &sf_gen);
	sf_generator_unlock(sf_now_ms());
	wake_up_interruptible(&sf_gen.grant_changed);
	return 0;
}

int sf_grant_set(struct snowflake_set *set)
{
	bool rewind = set->flags & SNOWFLAKE_SET_REWIND;
	struct sf_slot *slot;
	int err;

	err = sf_core_check_set(&sf_gen.core.layout, set);
	if (err)
		return err;
	slot = sf_slot_get(set->dc, set->worker);
	if (!slot)
		return -ENOMEM;

	spin_lock(&sf_gen.lock);
	if (sf_current_slot)
		sf_current_slot->last_ms = sf_gen.core.slot_last_ms;
	err = sf_core_set(&sf_gen.core, set, slot->last_ms);
	if (!err) {
		sf_current_slot = slot;
		sf_gen.had_grant = true;
		sf_generator_new_serial();
	}
	if (sf_grant_finish(rewind ? "rewind" : "set", err))
		return err;

	pr_info_ratelimited("granted dc=%u worker=%u not_before_ms=%lld not_after_ms=%lld%s\n",
			    set->dc, set->worker, set->not_before_ms, set->not_after_ms,
			    rewind ? " with a rewind" : "");
	return 0;
}

int sf_grant_extend(const struct snowflake_extend *extend)
{
	spin_lock(&sf_gen.lock);
	return sf_grant_finish("extend", sf_core_extend(&sf_gen.core, extend));
}

int sf_grant_revoke(struct snowflake_revoke *revoke)
{
	int err;

	spin_lock(&sf_gen.lock);
	err = sf_core_revoke(&sf_gen.core, revoke);
	if (!err)
		sf_generator_new_serial();
	return sf_grant_finish("revoke", err);
}

/* The kernel calls this in a cloned or restored VM, but only after the VM has resumed. */
static int sf_grant_vmfork(struct notifier_block *block, unsigned long action, void *data)
{
	spin_lock(&sf_gen.lock);
	sf_core_clone(&sf_gen.core);
	sf_generator_new_serial();
	sf_grant_finish("clone", 0);
	return NOTIFY_OK;
}

static struct notifier_block sf_vmfork_notifier = { .notifier_call = sf_grant_vmfork };

int __init sf_grant_init(void)
{
	struct snowflake_set set = {
		.generation = get_random_u64(),
		.not_after_ms = SNOWFLAKE_NO_END,
		.dc = sf_params.dc,
		.worker = sf_params.worker,
	};
	s64 load_ms = sf_now_ms();
	int err;

	/* The module that was unloaded just now may have issued ids in this millisecond. */
	while (sf_now_ms() == load_ms)
		usleep_range(USEC_PER_MSEC, 2 * USEC_PER_MSEC);

	sf_gen.core.generation = set.generation;
	err = register_random_vmfork_notifier(&sf_vmfork_notifier);
	if (err || !sf_params.slot_given)
		return err;
	err = sf_grant_set(&set);
	if (err)
		sf_grant_exit();
	return err;
}

void sf_grant_exit(void)
{
	struct sf_slot *slot, *next;

	unregister_random_vmfork_notifier(&sf_vmfork_notifier);
	list_for_each_entry_safe(slot, next, &sf_slots, node)
		kfree(slot);
}
