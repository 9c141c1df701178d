// SPDX-License-Identifier: MIT
#include <string.h>

#include "common/log.h"
#include "common/snapshot.h"
#include "twin.h"

static const char *const usual_sources[] = { "/dev/snowflake", "shm:/run/snowflake/ids" };

/* Dc 1, worker 4 of one layout has the bits of worker 36 in another. */
static uint64_t slot_bits(const struct snowflake_info *info, uint32_t dc, uint32_t worker)
{
	return ((uint64_t)dc << info->worker_bits | worker) << info->seq_bits;
}

/* Whatever its layout is: SNOWFLAKE_LAYOUT speaks of our own source. */
static bool look_at(const char *name, struct snowflake_info *info)
{
	const char *layout = getenv("SNOWFLAKE_LAYOUT");
	char *kept = layout ? must(strdup(layout)) : NULL;
	struct snowflake *sf;
	int err;

	unsetenv("SNOWFLAKE_LAYOUT");
	err = snowflake_open_source(&sf, name, 0, NULL);
	if (!err)
		err = snowflake_get_info(sf, info, sizeof(*info));
	snowflake_close(sf);
	if (kept)
		setenv("SNOWFLAKE_LAYOUT", kept, 1);
	free(kept);
	return !err;
}

bool find_twin(const struct snowflake_info *info, uint32_t dc, uint32_t worker,
	       struct advice *advice)
{
	for (size_t i = 0; i < ARRAY_SIZE(usual_sources); i++) {
		const char *name = usual_sources[i];
		struct snowflake_info its;

		/* Generations start at random, so an equal one is our own under another name. */
		if (!look_at(name, &its) || its.generation == info->generation ||
		    !has_grant(&its) ||
		    slot_bits(&its, its.dc, its.worker) != slot_bits(info, dc, worker))
			continue;
		*advice = advise(
			TEXT("%s has this slot too, as dc %u, worker %u, and two generators on one slot repeat ids",
			     name, its.dc, its.worker),
			TEXT("use that source, choose another slot, or end its grant with 'SNOWFLAKE_DEVICE=%s %s'",
			     name,
			     grant_is_leased(&its) ? "snowflaked release" : "snowflakectl revoke"));
		return true;
	}
	return false;
}
