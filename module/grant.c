// SPDX-License-Identifier: GPL-2.0
/* Changes of the grant: by ioctl, by the parameters at load, and when the VM is cloned. */
#include <linux/delay.h>
#include <linux/hashtable.h>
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
	struct hlist_node node;
	u32 dc;
	u32 worker;
	s64 last_ms; /* its newest millisecond when it was last left */
};

/* Guarded by sf_gen.lock. */
static DEFINE_HASHTABLE(sf_slots, 8);

/* An sf_remember_fn. A new slot uses up the memory at @spare, if there is any. */
static s64 sf_slot_remember(void *spare, u32 dc, u32 worker, s64 ms)
{
	u64 key = (u64)dc << 32 | worker;
	struct sf_slot *slot;

	lockdep_assert_held(&sf_gen.lock);
	hash_for_each_possible(sf_slots, slot, node, key)
		if (slot->dc == dc && slot->worker == worker)
			break;
	if (!slot) {
		swap(slot, *(struct sf_slot **)spare);
		if (!slot)
			return -ENOMEM;
		*slot = (struct sf_slot){ .dc = dc, .worker = worker };
		hash_add(sf_slots, &slot->node, key);
	}
	slot->last_ms = max(slot->last_ms, ms);
	return slot->last_ms;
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

static int sf_grant_try_set(struct snowflake_set *set, struct sf_slot **spare)
{
	int err;

	spin_lock(&sf_gen.lock);
	err = sf_core_set(&sf_gen.core, set, sf_slot_remember, spare);
	if (!err) {
		sf_gen.had_grant = true;
		sf_generator_new_serial();
	}
	return sf_grant_finish(set->flags & SNOWFLAKE_SET_REWIND ? "rewind" : "set", err);
}

int sf_grant_set(struct snowflake_set *set)
{
	struct sf_slot *spare = NULL;
	int err = sf_grant_try_set(set, &spare);

	/* Only a request that has passed every check, for a new slot, gets this far. */
	if (err == -ENOMEM) {
		spare = kmalloc(sizeof(*spare), GFP_KERNEL);
		err = sf_grant_try_set(set, &spare);
		kfree(spare);
	}
	if (err)
		return err;

	pr_info_ratelimited("granted dc=%u worker=%u not_before_ms=%lld not_after_ms=%lld%s\n",
			    set->dc, set->worker, set->not_before_ms, set->not_after_ms,
			    set->flags & SNOWFLAKE_SET_REWIND ? " with a rewind" : "");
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
	struct hlist_node *next;
	struct sf_slot *slot;
	int bucket;

	unregister_random_vmfork_notifier(&sf_vmfork_notifier);
	hash_for_each_safe(sf_slots, bucket, next, slot, node) kfree(slot);
}
