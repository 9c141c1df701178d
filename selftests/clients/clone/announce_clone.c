// SPDX-License-Identifier: GPL-2.0
/*
 * Tells the kernel that its VM was cloned, as the vmgenid driver does. A real
 * snapshot would need a guest with none of the host's folders, and so no JVM.
 */
#include <linux/module.h>
#include <linux/random.h>

/* The address of add_vmfork_randomness(), which is not exported. */
static unsigned long at;
module_param(at, ulong, 0);

static int __init announce_init(void)
{
	static const u8 generation[16] = { 1 };

	((void (*)(const void *, size_t))at)(generation, sizeof(generation));
	return 0;
}
module_init(announce_init);

static void __exit announce_exit(void)
{
}
module_exit(announce_exit);

MODULE_DESCRIPTION("Announces a VM clone, for tests");
MODULE_LICENSE("GPL");
