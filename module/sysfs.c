// SPDX-License-Identifier: GPL-2.0
/* /sys/class/snowflake/snowflake/: the fields of the info and stats ioctls, one a file. */
#include <linux/device.h>

#include "core/state.h"
#include "nodes.h"
#include "status.h"

static struct snowflake_info sf_info(void)
{
	struct snowflake_info info;

	sf_status_info(&info);
	return info;
}

static struct snowflake_stats sf_stats(void)
{
	struct snowflake_stats stats;

	sf_status_stats(&stats);
	return stats;
}

/* 0 is a real dc and a real worker, so "none" is -1. */
static struct snowflake_info sf_slot(void)
{
	struct snowflake_info info = sf_info();

	if (!(info.flags & SNOWFLAKE_INFO_GRANTED)) {
		info.dc = -1;
		info.worker = -1;
	}
	return info;
}

#define SF_SHOW(name, format, value)                                                             \
	static ssize_t name##_show(struct device *dev, struct device_attribute *attr, char *buf) \
	{                                                                                        \
		return sysfs_emit(buf, format, value);                                           \
	}                                                                                        \
	static DEVICE_ATTR_RO(name)

#define SF_INFO(name) SF_SHOW(name, "%lld\n", (s64)sf_info().name)
#define SF_STAT(name) SF_SHOW(name, "%llu\n", sf_stats().name)

SF_SHOW(state, "%s\n", sf_state_name(sf_info().state));
SF_SHOW(dc, "%d\n", (int)sf_slot().dc);
SF_SHOW(worker, "%d\n", (int)sf_slot().worker);
SF_INFO(epoch_ms);
SF_INFO(time_bits);
SF_INFO(dc_bits);
SF_INFO(worker_bits);
SF_INFO(seq_bits);
SF_INFO(last_ms);
SF_INFO(not_before_ms);
SF_INFO(not_after_ms);

static struct attribute *sf_info_attrs[] = {
	&dev_attr_state.attr,	      &dev_attr_dc.attr,	   &dev_attr_worker.attr,
	&dev_attr_epoch_ms.attr,      &dev_attr_time_bits.attr,	   &dev_attr_dc_bits.attr,
	&dev_attr_worker_bits.attr,   &dev_attr_seq_bits.attr,	   &dev_attr_last_ms.attr,
	&dev_attr_not_before_ms.attr, &dev_attr_not_after_ms.attr, NULL,
};

SF_STAT(ids_issued);
SF_STAT(ids_ahead);
SF_STAT(clock_rollbacks);
SF_STAT(sequence_overflows);
SF_STAT(waits);
SF_STAT(wait_ns);
SF_STAT(refused_cloned);
SF_STAT(refused_unconfigured);
SF_STAT(refused_out_of_range);
SF_STAT(refused_expired);
SF_STAT(refused_clock_behind);

static struct attribute *sf_stats_attrs[] = {
	&dev_attr_ids_issued.attr,
	&dev_attr_ids_ahead.attr,
	&dev_attr_clock_rollbacks.attr,
	&dev_attr_sequence_overflows.attr,
	&dev_attr_waits.attr,
	&dev_attr_wait_ns.attr,
	&dev_attr_refused_cloned.attr,
	&dev_attr_refused_unconfigured.attr,
	&dev_attr_refused_out_of_range.attr,
	&dev_attr_refused_expired.attr,
	&dev_attr_refused_clock_behind.attr,
	NULL,
};

static const struct attribute_group sf_info_group = { .attrs = sf_info_attrs };
static const struct attribute_group sf_stats_group = { .name = "stats", .attrs = sf_stats_attrs };

const struct attribute_group *sf_sysfs_groups[] = { &sf_info_group, &sf_stats_group, NULL };
