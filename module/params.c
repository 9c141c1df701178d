// SPDX-License-Identifier: GPL-2.0
/* The module parameters. */
#include <linux/fs.h>
#include <linux/kernel.h>
#include <linux/moduleparam.h>
#include <linux/printk.h>
#include <linux/sysfs.h>

#include "generator.h"
#include "params.h"

struct sf_params sf_params;

struct sf_param {
	u32 *value;
	u32 max;
	bool given;
};

static struct sf_param sf_dc = { &sf_params.dc, U32_MAX };
static struct sf_param sf_worker = { &sf_params.worker, U32_MAX };
static struct sf_param sf_major = { &sf_params.major, CHRDEV_MAJOR_MAX - 1 };
static struct sf_param sf_max_wait = { &sf_gen.core.max_wait_ms, SF_LARGEST_MAX_WAIT_MS };
static struct sf_param sf_max_ahead = { &sf_gen.core.max_ahead_ms, SF_LARGEST_MAX_AHEAD_MS };
static struct sf_param sf_seq_spread = { &sf_gen.core.seq_spread, U32_MAX };

/* A load fails on a bad value, but a kernel with the driver built in boots on without it. */
static const char *sf_refused;

static int sf_param_note(const struct kernel_param *kp, int err)
{
	if (err)
		sf_refused = kp->name;
	return err;
}

static int sf_epoch_set(const char *text, const struct kernel_param *kp)
{
	return sf_param_note(kp, param_set_ullong(text, kp));
}

static int sf_width_set(const char *text, const struct kernel_param *kp)
{
	return sf_param_note(kp, param_set_uint(text, kp));
}

static const struct kernel_param_ops sf_epoch_ops = { .set = sf_epoch_set,
						      .get = param_get_ullong };
static const struct kernel_param_ops sf_width_ops = { .set = sf_width_set, .get = param_get_uint };

/* Decimal only: the stock parser would put host 010 on the slot of host 8. */
static int sf_param_set(const char *text, const struct kernel_param *kp)
{
	struct sf_param *param = kp->arg;
	u32 value;

	if (kstrtou32(text, 10, &value) || value > param->max) {
		pr_err("%s must be a decimal number, %u at most\n", kp->name, param->max);
		return sf_param_note(kp, -EINVAL);
	}
	spin_lock(&sf_gen.lock);
	WRITE_ONCE(*param->value, value);
	spin_unlock(&sf_gen.lock);
	param->given = true;
	return 0;
}

static int sf_param_get(char *buf, const struct kernel_param *kp)
{
	const struct sf_param *param = kp->arg;

	return scnprintf(buf, PAGE_SIZE, "%u\n", *param->value);
}

static const struct kernel_param_ops sf_param_ops = {
	.set = sf_param_set,
	.get = sf_param_get,
};

/* Not in sysfs, where they would go stale with the next grant. */
module_param_cb(dc, &sf_param_ops, &sf_dc, 0);
MODULE_PARM_DESC(dc, "data centre of a grant made at load (default: no grant)");
module_param_cb(worker, &sf_param_ops, &sf_worker, 0);
MODULE_PARM_DESC(worker, "worker id of a grant made at load (default: no grant)");

module_param_cb(epoch_ms, &sf_epoch_ops, &sf_gen.core.layout.epoch_ms, 0444);
MODULE_PARM_DESC(epoch_ms, "Unix millisecond of a zero time field (default: 1288834974657)");
module_param_cb(time_bits, &sf_width_ops, &sf_gen.core.layout.time_bits, 0444);
MODULE_PARM_DESC(time_bits, "width of the time field (default: 41)");
module_param_cb(dc_bits, &sf_width_ops, &sf_gen.core.layout.dc_bits, 0444);
MODULE_PARM_DESC(dc_bits, "width of the dc field (default: 5)");
module_param_cb(worker_bits, &sf_width_ops, &sf_gen.core.layout.worker_bits, 0444);
MODULE_PARM_DESC(worker_bits, "width of the worker field (default: 5)");
module_param_cb(seq_bits, &sf_width_ops, &sf_gen.core.layout.seq_bits, 0444);
MODULE_PARM_DESC(seq_bits, "width of the sequence field (default: 12)");

module_param_cb(max_wait_ms, &sf_param_ops, &sf_max_wait, 0644);
MODULE_PARM_DESC(max_wait_ms, "largest clock rollback that a read waits out (default: 10)");
module_param_cb(max_ahead_ms, &sf_param_ops, &sf_max_ahead, 0644);
MODULE_PARM_DESC(max_ahead_ms, "largest clock rollback through which ids go on (default: 0)");
module_param_cb(seq_spread, &sf_param_ops, &sf_seq_spread, 0644);
MODULE_PARM_DESC(seq_spread, "cycle each millisecond's first sequence through 0..N-1 (default: 0)");
module_param_cb(major, &sf_param_ops, &sf_major, 0444);
MODULE_PARM_DESC(major, "major device number (default: 0, dynamic)");

static bool __init sf_param_fits(const char *name, struct sf_param *param, u32 max)
{
	param->max = max;
	if (*param->value <= max)
		return true;
	pr_err("%s=%u does not fit the layout, which allows %u at most\n", name, *param->value,
	       max);
	return false;
}

int __init sf_params_check(void)
{
	const struct sf_layout *layout = &sf_gen.core.layout;
	const char *fault = sf_layout_fault(layout);

	if (sf_refused) {
		pr_err("not started, since %s has a bad value\n", sf_refused);
		return -EINVAL;
	}
	if (fault) {
		pr_err("%s\n", fault);
		return -EINVAL;
	}
	if (!sf_param_fits("dc", &sf_dc, sf_field_max(layout->dc_bits)) ||
	    !sf_param_fits("worker", &sf_worker, sf_field_max(layout->worker_bits)) ||
	    !sf_param_fits("seq_spread", &sf_seq_spread, 1U << layout->seq_bits))
		return -EINVAL;

	/* A default for either half of the slot could put two hosts on the same one. */
	if (sf_dc.given && !sf_worker.given && layout->worker_bits) {
		pr_err("dc is given, but worker is not\n");
		return -EINVAL;
	}
	if (sf_worker.given && !sf_dc.given && layout->dc_bits) {
		pr_err("worker is given, but dc is not\n");
		return -EINVAL;
	}
	if (sf_epoch_looks_like_seconds(layout->epoch_ms))
		pr_warn("epoch_ms=%llu is in 1970 and looks like seconds; in milliseconds it is %llu000. Change it only if no id has been stored yet\n",
			layout->epoch_ms, layout->epoch_ms);
	sf_params.slot_given = sf_dc.given || sf_worker.given;
	return 0;
}
