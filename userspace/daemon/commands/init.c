// SPDX-License-Identifier: MIT
/* snowflaked init: creates a store. */
#include <stdio.h>

#include "common/file.h"
#include "daemon/lease/lease.h"
#include "daemon/privileges.h"
#include "header.h"

/* Repeating init is no error, so that a package or a playbook may; asking for more is. */
static int accept_existing(const struct store_header *wanted, bool chosen)
{
	struct store_header found = admin_header();

	if (chosen && !header_same_layout(wanted, &found))
		die("store %s exists with the layout and epoch %s, not %s", store_name(store),
		    LAYOUT_TEXT(&found), LAYOUT_TEXT(wanted));
	if (admin_change(&found).floor_ms > found.floor_ms)
		die("store %s exists with an earlier floor, %s; to start slots later, use 'snowflaked delay' with the same option",
		    store_name(store), TIME_TEXT(found.floor_ms));
	printf("store %s already exists: layout %s, floor %s\n", store_name(store),
	       LAYOUT_TEXT(&found), TIME_TEXT(found.floor_ms));
	admin_print_id();
	header_write_memo(&found);
	return EXIT_SUCCESS;
}

/* An init that was interrupted leaves unused records and no header, and may be repeated. */
static void refuse_old_records(const struct store_header *header)
{
	struct census census = header_census(store, header);
	struct store_memo memo;

	if (census.used || census.outside || (census.inside && !store_memo(store, &memo)))
		die("store %s has the records of an earlier init, but no header; run 'snowflaked repair --header', or name an empty store",
		    store_name(store));
}

static void check_time_field(const struct change *change)
{
	const struct store_header *header = &change->header;

	if (max64(change->now_ms - header->epoch_ms, 0) >> header->time_bits)
		die("the time field of the layout %s ran out at %s; check its epoch, and the clock",
		    LAYOUT_TEXT(header), TIME_TEXT(header->epoch_ms + (1LL << header->time_bits)));
	if (change->now_ms < header->epoch_ms && change->floor_ms == CHANGE_NO_FLOOR)
		die("the clock, %s, is before the epoch; correct it or give --floor",
		    TIME_TEXT(change->now_ms));
}

int init_command(void)
{
	const char *folder = store_directory(store);
	struct store_header header, found;
	bool chosen = header_choose_layout(&header);
	enum store_result result;
	struct change change;
	struct record first;
	int64_t floor_ms;
	int err;

	/* Refuse a bad floor before making the folder, if the layout of the id is known. */
	if (chosen)
		admin_change(&header);
	err = folder && !config.store_id ? privileges_make_folder(folder) : 0;
	if (err)
		die("cannot set up %s: %s", folder, file_strerror(err));
	privileges_drop();
	if (store_header(store, &found) != STORE_MISSING)
		return accept_existing(&header, chosen);
	if (config.store_id)
		die("store %s is missing (%s), and store_id names one that exists; " REMEDY_WRONG_STORE
		    ". If it is lost, see 'snowflaked repair --header', or unset store_id to make a new one",
		    store_name(store), store_message(store));

	change = admin_change(&header);
	check_time_field(&change);
	refuse_old_records(&header);
	change_init(&change, &first);
	result = first.state ? store_fill(store, &change.header, &first) : STORE_OK;
	result = result ?: store_init(store, &change.header);
	if (result == STORE_CONFLICT)
		return accept_existing(&header, chosen);
	if (result)
		admin_store_failed("create it");
	header_write_memo(&change.header);
	admin_header();

	floor_ms = record_next_start(&first, &change.header);
	printf("created store %s: layout %s%s, floor %s\n", store_name(store), LAYOUT_TEXT(&header),
	       chosen ? "" : " (the default; no module is loaded)", TIME_TEXT(floor_ms));
	if (floor_ms > snowflake_now_ms())
		printf("no id is issued before the floor, which is %s from now\n",
		       DURATION_TEXT(floor_ms - snowflake_now_ms()));
	admin_print_id();
	return EXIT_SUCCESS;
}
