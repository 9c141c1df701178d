// SPDX-License-Identifier: MIT
#include <string.h>

#include "log.h"
#include "programs/loans.h"
#include "snapshot.h"

int snapshot_read(struct snowflake *sf, struct snapshot *snapshot)
{
	int err = snowflake_get_info(sf, &snapshot->info, sizeof(snapshot->info));
	struct loan_usage usage;

	snapshot->lendable = snowflake_loan_usage(sf, &usage) ? 0 : usage.lendable;
	return err ?: snowflake_get_stats(sf, &snapshot->stats, sizeof(snapshot->stats));
}

int snapshot_take(struct snapshot *snapshot)
{
	struct snowflake *sf;
	int err = snowflake_open(&sf, 0) ?: snapshot_read(sf, snapshot);

	snowflake_close(sf);
	if (err)
		memset(snapshot, 0, sizeof(*snapshot));
	return err;
}

struct snowflake_info must_get_info(struct snowflake *sf)
{
	struct snowflake_info info;
	int err = snowflake_get_info(sf, &info, sizeof(info));

	if (err)
		die("cannot read the generator's state: %s", snowflake_strerror(err));
	return info;
}

bool grant_is_leased(const struct snowflake_info *info)
{
	static const uint8_t manual[SNOWFLAKE_TOKEN_SIZE];

	return memcmp(info->token, manual, sizeof(manual)) != 0;
}
