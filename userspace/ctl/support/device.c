// SPDX-License-Identifier: MIT
#include "common/advice.h"
#include "common/log.h"
#include "device.h"

struct snowflake *open_device(unsigned int flags)
{
	struct advice advice;
	struct snowflake *sf;
	int err = snowflake_open(&sf, flags);

	if (err) {
		explain_open(err, flags, &advice);
		die("%s; %s", advice.problem, advice.remedy);
	}
	return sf;
}

void read_info(struct snowflake *sf, struct snowflake_info *info)
{
	int err = snowflake_get_info(sf, info, sizeof(*info));

	if (err)
		die("cannot read the state: %s", snowflake_strerror(err));
}
