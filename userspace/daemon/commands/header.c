// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "base/fields.h"
#include "common/snapshot.h"
#include "daemon/identity.h"
#include "daemon/privileges.h"
#include "header.h"

static struct store_header parse_layout(const char *option, const char *text)
{
	struct snowflake_layout layout;
	struct snowflake_cause cause;
	struct sf_layout bits;
	const char *fault;

	if (snowflake_parse_layout(text, &layout, &cause))
		die_usage("%s: %s", option, cause.text);
	fault = to_generator_layout(&layout, &bits);
	if (fault)
		die_usage("%s: the module cannot make ids of the layout %s: %s", option,
			  layout.name, fault);
	if (layout.field_count == 3 && !strcmp(layout.fields[1].name, "dc")) {
		bits.dc_bits = bits.worker_bits;
		bits.worker_bits = 0;
	}
	return (struct store_header){ bits.epoch_ms,	0,
				      bits.time_bits,	bits.dc_bits,
				      bits.worker_bits, bits.seq_bits };
}

bool header_choose_layout(struct store_header *header)
{
	const char *variable = getenv("SNOWFLAKE_LAYOUT");
	struct snapshot module;
	int err = 0;

	if (args.layout) {
		*header = parse_layout("--layout", args.layout);
	} else {
		*header = parse_layout("SNOWFLAKE_LAYOUT",
				       variable && *variable ? variable : "twitter");
		err = snapshot_take(&module);
		if (!err)
			*header = header_from_info(&module.info);
	}
	if (err && !is_missing(err))
		die("cannot read the layout from %s: %s; or give --layout", snowflake_device_path(),
		    snowflake_strerror(err));
	if (header->dc_bits + header->worker_bits > RECORD_SLOT_BITS)
		die("the layout %s has more than %d bits of dc and worker, the most that a store holds",
		    LAYOUT_TEXT(header), RECORD_SLOT_BITS);
	return !err || (variable && *variable);
}

static void count(void *context, struct slot slot, const struct record *record,
		  UNUSED uint64_t version)
{
	struct census *census = context;
	uint32_t dcs = 1U << census->layout.dc_bits, workers = 1U << census->layout.worker_bits;

	census->inside += slot.dc < dcs && slot.worker < workers;
	census->outside += slot.dc >= dcs || slot.worker >= workers;
	census->has_last_dc |= slot.dc == dcs - 1;
	census->has_last_worker |= slot.worker == workers - 1;
	census->awaited += record && record_is_awaited(record);
	census->closed += record && record_is_closed(record);
	census->used += !record || record->state == RECORD_HELD ||
			record->state == RECORD_RESERVED || record_last_used(record);
}

struct census header_census(struct store *of, const struct store_header *layout)
{
	struct census census = { .layout = *layout };

	/* One dc more than the layout has, to notice a store that was made for a larger one. */
	for (uint32_t dc = 0; dc <= 1U << layout->dc_bits; dc++) {
		if (store_list(of, dc, count, &census))
			die("store %s: cannot list the slots: %s", store_name(of),
			    store_message(of));
	}
	return census;
}

void header_write_memo(const struct store_header *header)
{
	const struct store_memo memo = { .header = *header };

	if (store_raise_memo(store, &memo))
		log_line(LOG_WARNING, "store %s: cannot write the memo, which repair reads: %s",
			 store_name(store), store_message(store));
}

/* The stage of a lost identity shows in the records. A successor that is unknown matches no store. */
static void repair_identity(const struct store_header *header)
{
	enum store_result result = store_identity(store, &identity);
	struct census census;

	if (!result)
		return;
	if (result != STORE_MISSING && result != STORE_CORRUPT)
		admin_store_failed("read its id");
	census = header_census(store, header);
	identity = identity_make(config.store_id);
	if (census.closed)
		identity.stage = census.awaited ? STAGE_ARRIVING : STAGE_LEAVING;
	memcpy(identity.successor, identity.place, STORE_ID_SIZE);
	if (store_swap_identity(store, NULL, &identity))
		admin_store_failed("repair its id");
	admin_print_id();
}

int header_repair(void)
{
	struct store_header header, found;
	bool chosen = header_choose_layout(&header);
	enum store_result result;
	struct store_memo memo;
	struct census census;
	struct change change;

	privileges_drop();
	if (!store_identity(store, &identity))
		admin_check_id();
	if (!store_header(store, &found)) {
		printf("the header is intact: layout %s\n", LAYOUT_TEXT(&found));
		repair_identity(&found);
		return EXIT_SUCCESS;
	}
	result = store_memo(store, &memo);
	if (result == STORE_UNAVAILABLE)
		admin_store_failed("read the memo");
	if (!result && args.layout && !header_same_layout(&header, &memo.header))
		die("store %s was made with the layout and epoch %s, not %s; leave out --layout",
		    store_name(store), LAYOUT_TEXT(&memo.header), LAYOUT_TEXT(&header));
	if (result && !chosen)
		die("store %s has no copy of its header; run this on a host of the fleet with the module loaded, or give --layout",
		    store_name(store));

	change = admin_change(result ? &header : &memo.header);
	header = change.header;
	header.floor_ms = max64(result ? change.now_ms : header.floor_ms, change.floor_ms);
	census = header_census(store, &header);
	if (!census.inside)
		die("store %s has no records either; if it is new, run 'snowflaked init'",
		    store_name(store));
	if (census.outside || (result && !(census.has_last_dc && census.has_last_worker)))
		die("the records of store %s are not those of the layout %s; give the layout that its hosts use",
		    store_name(store), LAYOUT_TEXT(&header));
	if (store_repair_header(store, &header))
		admin_store_failed("repair the header");
	header_write_memo(&header);
	printf("the header is repaired%s: layout %s, floor %s\n", result ? "" : " from its copy",
	       LAYOUT_TEXT(&header), TIME_TEXT(header.floor_ms));
	repair_identity(&header);
	return EXIT_SUCCESS;
}
