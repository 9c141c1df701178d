// SPDX-License-Identifier: MIT
/* snowflaked repair: replaces records that are missing or corrupt. */
#include <stdio.h>

#include "admin.h"

static bool repair_slot(struct slot slot, const void *context)
{
	const struct record *fresh = context;
	struct record record;
	uint64_t version = STORE_NO_VERSION;
	enum store_result result = store_get(store, slot, &record, &version);

	if (result == STORE_OK) {
		printf("dc %u worker %u is intact\n", slot.dc, slot.worker);
		return true;
	}
	if (result == STORE_MISSING)
		version = STORE_NO_VERSION;
	/* A record of a newer format comes with no version, and must be left alone. */
	else if (result != STORE_CORRUPT || version == STORE_NO_VERSION)
		admin_store_failed("read the record");
	if (store_swap(store, slot, fresh, &version))
		admin_store_failed("repair the record");
	printf("dc %u worker %u is repaired, and free from %s\n", slot.dc, slot.worker,
	       TIME_TEXT(fresh->tenure.end_ms));
	return true;
}

int repair_command(const struct arguments *args)
{
	struct store_header header = admin_header();
	struct record record = { 0 };

	/* The lost record may have covered a window that began just now. */
	record.tenure.start_ms = admin_floor(args, &header, snowflake_now_ms() + config.window);
	record_release(&record, record.tenure.start_ms);
	return admin_each_slot(args, &header, repair_slot, &record);
}
