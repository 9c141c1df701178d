// SPDX-License-Identifier: MIT
/* snowflaked repair: gathers the evidence, and replaces records that are missing or corrupt. */
#include <stdio.h>

#include "admin.h"
#include "common/snapshot.h"
#include "daemon/lease/repair.h"
#include "header.h"

/* Clocks that agree this well are not worth a warning. */
#define BEHIND_MS 2000

struct plan {
	struct evidence evidence;
	struct record record;
	uint64_t version;
	int64_t safe_ms;
	bool intact;
};

static void visit(void *evidence, struct slot slot, const struct record *record,
		  UNUSED uint64_t version)
{
	if (record)
		evidence_add_record(evidence, slot, record);
}

static struct evidence survey_store(const struct store_header *header, bool *window_known)
{
	struct store_memo memo = { 0 };
	struct evidence evidence = { 0 };

	if (store_memo(store, &memo) == STORE_UNAVAILABLE)
		admin_store_failed("read the memo");
	*window_known = memo.window_ms;
	evidence.window_ms = max64(memo.window_ms, config.window);
	for (uint32_t dc = 0; dc < 1U << header->dc_bits; dc++) {
		if (store_list(store, dc, visit, &evidence))
			admin_store_failed("list the slots");
	}
	return evidence;
}

static void make_plan(struct change *change, struct slot slot, const struct snowflake_info *info,
		      struct plan *plan)
{
	enum store_result result = store_get(store, slot, &plan->record, &plan->version);
	struct store_remains remains;
	/* With --force, the admin says that the old store of a migration is gone. */
	bool abandoned = !result && record_is_awaited(&plan->record) && change->force;

	plan->intact = !result && !abandoned;
	if (plan->intact)
		return;
	change->stage = abandoned ? STAGE_WHOLE : identity.stage;
	if (result == STORE_MISSING)
		plan->version = STORE_NO_VERSION;
	/* A record of a newer format comes with no version, and must be left alone. */
	else if (result && (result != STORE_CORRUPT || plan->version == STORE_NO_VERSION))
		admin_store_failed("read the record");
	/* The record was lost before now, so its last renewal was too. */
	change->now_ms = snowflake_now_ms();
	remains = store_remains(store);
	evidence_add_remains(&plan->evidence, &remains);
	evidence_add_module(&plan->evidence, slot, info);
	plan->safe_ms = repair_floor(change, &plan->evidence);
	if (repair_record(change, &plan->evidence, &plan->record) == CHANGE_REFUSED)
		die("dc %u worker %u %s", slot.dc, slot.worker, change->why);
}

static void warn(const struct change *change, struct slot slot, const struct plan *plan)
{
	const struct evidence *evidence = &plan->evidence;

	if (change->now_ms < evidence->passed_ms - BEHIND_MS)
		log_line(LOG_WARNING, "this host's clock is %s behind %s, %s; check it",
			 DURATION_TEXT(evidence->passed_ms - change->now_ms), evidence->witness,
			 TIME_TEXT(evidence->passed_ms));
	if (plan->record.tenure.start_ms < plan->safe_ms)
		log_line(
			LOG_WARNING,
			"dc %u worker %u may have been granted up to %s, which is after the floor that you gave; if a host still has that grant, ids can repeat. 'snowflaked delay' raises the floor",
			slot.dc, slot.worker, TIME_TEXT(plan->safe_ms));
	if (plan->record.state != RECORD_RESERVED && !evidence->remains.state &&
	    !evidence->held_here)
		log_line(
			LOG_WARNING,
			"if dc %u worker %u was reserved for another generator, that is lost: run 'snowflaked reserve' again now",
			slot.dc, slot.worker);
}

static void carry_out(const struct change *change, struct slot slot, struct plan *plan)
{
	const struct tenure *tenure = &plan->record.tenure;

	if (plan->intact) {
		printf("dc %u worker %u is intact\n", slot.dc, slot.worker);
		if (change->floor_ms > record_next_start(&plan->record, &change->header))
			log_line(
				LOG_WARNING,
				"dc %u worker %u did not get the floor; 'snowflaked delay' gives it one",
				slot.dc, slot.worker);
		return;
	}
	if (store_swap(store, slot, NULL, &plan->record, &plan->version))
		admin_store_failed("repair the record");
	printf("dc %u worker %u is repaired, and ", slot.dc, slot.worker);
	if (record_is_closed(&plan->record)) {
		printf("closed until 'snowflaked migrate' runs again; it is then ");
		record_reopen(&plan->record);
	}
	if (plan->record.state == RECORD_RESERVED)
		printf("reserved for %s\n", tenure->host);
	else
		printf("free from %s\n", TIME_TEXT(tenure->end_ms));
	warn(change, slot, plan);
}

static int repair_records(void)
{
	struct store_header header = admin_header();
	struct change change = admin_change(&header);
	bool window_known, repaired = false;
	size_t count;
	struct slot *slots = admin_slots(&header, &count);
	struct plan *plans = must(calloc(count, sizeof(*plans)));
	const struct evidence evidence = survey_store(&header, &window_known);
	struct snapshot module;

	/* A host with no module has no evidence of its own, and the snapshot is then all zero. */
	snapshot_take(&module);
	for (size_t i = 0; i < count; i++) {
		plans[i].evidence = evidence;
		make_plan(&change, slots[i], &module.info, &plans[i]);
	}
	for (size_t i = 0; i < count; i++) {
		carry_out(&change, slots[i], &plans[i]);
		repaired |= !plans[i].intact;
	}
	if (repaired && !window_known && !store_directory(store))
		log_line(
			LOG_WARNING,
			"the store does not say which windows its hosts use, so this host's, %s, was assumed; if one has a longer window, run 'snowflaked delay' on these slots",
			DURATION_TEXT(config.window));
	free(plans);
	return EXIT_SUCCESS;
}

int repair_command(void)
{
	if (args.header && (args.dc || args.name))
		die_usage("--dc and --for do not go with --header");
	if (!args.header && args.layout)
		die_usage("--layout goes with --header");
	return args.header ? header_repair() : repair_records();
}
