// SPDX-License-Identifier: MIT
/* snowflaked check: whether run would accept the configuration and the store. It writes nothing. */
#include <stdio.h>

#include "common/snapshot.h"
#include "daemon/lease/lease.h"
#include "daemon/lease/token.h"
#include "header.h"

static struct record read_record(struct slot slot)
{
	struct record record;
	uint64_t version;

	if (store_get(store, slot, &record, &version))
		admin_store_failed("read the slot's record");
	return record;
}

static void check_grant(const struct snowflake_info *info)
{
	if (token_is_foreign(info->token, &identity) &&
	    !token_same(info->token, read_record((struct slot){ info->dc, info->worker }).token))
		die("this host's grant came from another store than %s; " REMEDY_WRONG_STORE,
		    store_name(store));
}

static void check_slot(struct slot slot)
{
	const struct record record = read_record(slot);

	if (record_is_awaited(&record))
		printf("dc %u worker %u has yet to come from the old store\n", slot.dc,
		       slot.worker);
	else if (record_is_closed(&record))
		die("dc %u worker %u has moved to %s; " REMEDY_MOVED, slot.dc, slot.worker,
		    record.tenure.host);
	else if (record.state == RECORD_RESERVED)
		die("dc %u worker %u is reserved for %s; configure another worker", slot.dc,
		    slot.worker, record.tenure.host);
}

int check_command(void)
{
	struct store_header ours, header;
	/* run makes a shm: file with the default layout, but a module may be loaded with any. */
	bool known =
		header_choose_layout(&ours) || snowflake_source_kind(NULL) == SNOWFLAKE_SOURCE_SHM;
	struct snapshot module;
	struct slot slot;

	/* With no module, it is all zero. */
	snapshot_take(&module);
	header = admin_look();
	if (known && !header_same_layout(&ours, &header))
		die("this host's layout and epoch are %s, but those of store %s are %s",
		    LAYOUT_TEXT(&ours), store_name(store), LAYOUT_TEXT(&header));
	slot = setup_slot(&header);
	check_grant(&module.info);
	if (slot.worker != LEASE_AUTO)
		check_slot(slot);
	if (identity.stage == STAGE_LEAVING)
		log_line(LOG_WARNING,
			 "store %s is being replaced by 'snowflaked migrate'; " REMEDY_MOVED,
			 store_name(store));

	printf("store %s is fit for this host: layout %s%s\n", store_name(store),
	       LAYOUT_TEXT(&header), known ? "" : " (not compared; no module is loaded)");
	admin_print_id();
	if (!*identity.id)
		printf("it has no id yet; 'snowflaked slots' gives it one\n");
	return EXIT_SUCCESS;
}
