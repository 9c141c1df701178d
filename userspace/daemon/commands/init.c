// SPDX-License-Identifier: MIT
/* snowflaked init: creates a store. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "admin.h"
#include "common/snapshot.h"
#include "daemon/privileges.h"

static struct store_header parse_layout(const char *text)
{
	const struct snowflake_field *fields, *last;
	struct snowflake_layout layout;
	struct snowflake_cause cause;
	struct store_header header = { 0 };
	unsigned int slot_fields;

	if (snowflake_parse_layout(text, &layout, &cause))
		die_usage("--layout: %s", cause.text);
	fields = layout.fields;
	last = &fields[layout.field_count - 1];
	slot_fields = layout.field_count - 2;
	if (layout.tick_ms != 1 || slot_fields > 2 || last->role != SNOWFLAKE_ROLE_SEQUENCE ||
	    fields->shift + fields->bits > 63)
		die_usage("--layout: the module cannot make ids of the layout %s", layout.name);

	header.epoch_ms = layout.epoch_ms;
	header.time_bits = fields->bits;
	header.seq_bits = last->bits;
	if (slot_fields == 2 || !strcmp(fields[1].name, "dc"))
		header.dc_bits = fields[1].bits;
	header.worker_bits = fields->shift - header.seq_bits - header.dc_bits;
	return header;
}

/* False if the layout is only the default, for want of a module and of --layout. */
static bool choose_layout(const struct arguments *args, struct store_header *header)
{
	struct snapshot module;
	int err;

	*header = parse_layout(args->layout ? args->layout : "twitter");
	if (args->layout)
		return true;
	err = snapshot_take(&module);
	if (!err)
		*header = header_from_info(&module.info);
	if (err && err != -ENOENT && err != -ENXIO && err != -ENODEV)
		die("cannot read the layout from %s: %s; or give --layout", snowflake_device_path(),
		    snowflake_strerror(err));
	return !err;
}

/* Repeating init is no error, so that a package or a playbook may; asking for more is. */
static int accept_existing(const struct arguments *args, const struct store_header *wanted,
			   bool chosen)
{
	struct store_header found;

	if (store_header(store, &found))
		admin_store_failed("read the header");
	if (chosen && !header_same_layout(wanted, &found))
		die("store %s exists with the layout and epoch %s, not %s", store_name(store),
		    LAYOUT_TEXT(&found), LAYOUT_TEXT(wanted));
	if ((args->floor || args->after_id) && admin_floor(args, &found, 0) > found.floor_ms)
		die("store %s exists with an earlier floor, %s; to start slots later, use 'snowflaked reserve --undo' with the same option",
		    store_name(store), TIME_TEXT(found.floor_ms));
	printf("store %s already exists: layout %s, floor %s\n", store_name(store),
	       LAYOUT_TEXT(&found), TIME_TEXT(found.floor_ms));
	return EXIT_SUCCESS;
}

int init_command(const struct arguments *args)
{
	const char *folder = store_directory(store);
	enum store_result result;
	struct store_header header;
	bool chosen = choose_layout(args, &header);
	int err;

	if (header.dc_bits + header.worker_bits > RECORD_SLOT_BITS)
		die("the layout %s has more than %d bits of dc and worker, the most that a store holds",
		    LAYOUT_TEXT(&header), RECORD_SLOT_BITS);
	header.floor_ms = admin_floor(args, &header, snowflake_now_ms());
	if (header.floor_ms < header.epoch_ms && !args->floor)
		die("the clock, %s, is before the epoch; correct it or give --floor",
		    TIME_TEXT(header.floor_ms));

	err = folder ? privileges_make_folder(folder) : 0;
	if (err)
		die("cannot set up %s: %s", folder, strerror(-err));
	privileges_drop();

	result = store_init(store, &header);
	if (result == STORE_CONFLICT)
		return accept_existing(args, &header, chosen);
	if (result)
		admin_store_failed("create it");
	printf("created store %s: layout %s%s, floor %s\n", store_name(store), LAYOUT_TEXT(&header),
	       chosen ? "" : " (the default; no module is loaded)", TIME_TEXT(header.floor_ms));
	if (header.floor_ms > snowflake_now_ms())
		printf("no id is issued before the floor, which is %s from now\n",
		       DURATION_TEXT(header.floor_ms - snowflake_now_ms()));
	return EXIT_SUCCESS;
}
