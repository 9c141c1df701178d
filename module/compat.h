/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What differs between kernels. Kbuild sets SF_HAVE_* from the headers. Each
 * stand-in has the name of the real thing, so a probe that misses fails the build.
 */
#ifndef _SNOWFLAKE_COMPAT_H
#define _SNOWFLAKE_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/notifier.h>
#include <linux/random.h>

/* Since Linux 6.2. */
#ifdef SF_HAVE_CONST_DEVNODE
#define SF_DEVNODE_CONST const
#else
#define SF_DEVNODE_CONST
#endif

/* Since Linux 6.13. */
#ifndef SF_HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

/* Since Linux 5.18. */
#ifdef SF_HAVE_VMFORK_NOTIFIER
#define SF_NOTICES_CLONES IS_ENABLED(CONFIG_VMGENID)
#else
#define SF_NOTICES_CLONES 0

static inline int register_random_vmfork_notifier(struct notifier_block *block)
{
	return 0;
}

static inline int unregister_random_vmfork_notifier(struct notifier_block *block)
{
	return 0;
}
#endif

#endif /* _SNOWFLAKE_COMPAT_H */
