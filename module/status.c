// SPDX-License-Identifier: GPL-2.0
/* What the ioctls and sysfs report: the core's view, and what only the module knows. */
#include "compat.h"
#include "core/state.h"
#include "generator.h"
#include "percpu.h"
#include "status.h"

void sf_status_info(struct snowflake_info *info)
{
	spin_lock(&sf_gen.lock);
	sf_core_info(&sf_gen.core, sf_now_ms(), info);
	sf_generator_unlock(info->now_ms);
	if (SF_NOTICES_CLONES)
		info->features |= SNOWFLAKE_FEATURE_VMFORK;
}

void sf_status_stats(struct snowflake_stats *stats)
{
	spin_lock(&sf_gen.lock);
	sf_core_stats(&sf_gen.core, stats);
	spin_unlock(&sf_gen.lock);
	stats->ids_issued += sf_percpu_ids_issued();
}
