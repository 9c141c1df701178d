// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "common/snapshot.h"
#include "cycle.h"
#include "repair.h"

/* A file's time may be rounded down. */
#define FILE_TIME_SLACK_MS 1000

static void add_time(struct evidence *evidence, int64_t ms, const char *witness)
{
	evidence->latest_ms = max64(evidence->latest_ms, ms);
	if (ms <= evidence->passed_ms)
		return;
	evidence->passed_ms = ms;
	snprintf(evidence->witness, sizeof(evidence->witness), "%s", witness);
}

void evidence_add_record(struct evidence *evidence, struct slot slot, const struct record *record)
{
	struct record open = *record;
	const struct tenure *used;

	if (record_is_closed(record))
		record_reopen(&open);
	used = record_last_used(&open);
	if (!used)
		return;
	add_time(evidence, record_passed_ms(&open, evidence->window_ms),
		 TEXT("the record of dc %u worker %u", slot.dc, slot.worker));
	/* Its holder's window may be much shorter than the longest. */
	evidence->latest_ms = max64(evidence->latest_ms, used->end_ms);
}

void evidence_add_module(struct evidence *evidence, struct slot slot,
			 const struct snowflake_info *info)
{
	add_time(evidence, info->last_ms, "this host's newest id");
	if (!grant_is_leased(info) || info->dc != slot.dc || info->worker != slot.worker)
		return;
	evidence->held_here = true;
	evidence->end_ms = max64(evidence->end_ms, info->not_after_ms);
}

void evidence_add_remains(struct evidence *evidence, const struct store_remains *remains)
{
	evidence->remains = remains->record;
	evidence->end_ms = max64(evidence->end_ms, remains->record.tenure.end_ms);
	add_time(evidence, record_passed_ms(&remains->record, evidence->window_ms),
		 "what is left of the record");
	add_time(evidence, remains->written_ms, "the time at which the store last wrote it");
	evidence->latest_ms = max64(evidence->latest_ms, remains->written_ms + FILE_TIME_SLACK_MS);
}

int64_t repair_floor(const struct change *change, const struct evidence *evidence)
{
	int64_t ms = max64(change->now_ms, evidence->latest_ms) + evidence->window_ms;

	return min64(max64(ms, evidence->end_ms), RECORD_TIME_MAX);
}

/* -1 for a floor that the admin must look at first. */
static int64_t choose_floor(const struct change *change, const struct evidence *evidence)
{
	int64_t safe_ms = repair_floor(change, evidence);
	bool far = safe_ms > change->now_ms + 2 * evidence->window_ms + CHANGE_FAR_MS;

	if (change->floor_ms == CHANGE_NO_FLOOR)
		return far && !change->force ? -1 : safe_ms;
	if (!change->issued || change->force)
		return min64(safe_ms, change->floor_ms);
	/* An id says how far ids went, and not how far a grant in force goes. */
	return far ? change->now_ms + evidence->window_ms : safe_ms;
}

static void make_record(const struct change *change, const struct evidence *evidence,
			int64_t floor_ms, struct record *record)
{
	const struct record *remains = &evidence->remains;
	struct store_header header = change->header;
	struct tenure *given = &record->tenure;
	const char *name = change->name;

	*record = (struct record){ .state = RECORD_RELEASED };
	header.floor_ms = max64(header.floor_ms, floor_ms);
	/* Either kind of floor stands for what the lost record covered, so no plain undo lifts it. */
	if (change->issued || change->floor_ms > floor_ms) {
		snprintf(given->host, sizeof(given->host), "%s",
			 change->issued ? REPAIR_NAMED_ID : REPAIR_HOST RECORD_ISSUED);
		given->start_ms = min64(floor_ms, change->floor_ms - 1);
		given->end_ms = change->floor_ms;
	}

	if (!name && remains->state == RECORD_RESERVED)
		name = *remains->tenure.host ? remains->tenure.host : CHANGE_DEFAULT_NAME;
	if (name) {
		record_begin(record, &header, RECORD_RESERVED, name);
		return;
	}
	/* Held, so that others watch it first, and a host that still runs on it can go on. */
	record_begin(record, &header, RECORD_HELD, REPAIR_HOST);
	record->renew_ms = renewal_interval_ms(evidence->window_ms);
	/* No holder has booted, so this field is free to say when the repair was made. */
	record->booted_ms = change->now_ms;
}

int64_t repair_named_ms(const struct record *repaired)
{
	const struct tenure *given = repaired->history;

	return repaired->history_len && !strcmp(given->host, REPAIR_NAMED_ID) ? given->end_ms : 0;
}

enum change_result repair_record(struct change *change, const struct evidence *evidence,
				 struct record *record)
{
	int64_t floor_ms = choose_floor(change, evidence);

	if (floor_ms < 0) {
		floor_ms = repair_floor(change, evidence);
		snprintf(
			change->why, sizeof(change->why),
			"would have no ids until %s, by the evidence of %s. If this host's clock is wrong, correct it; else give --after-id with the slot's largest id, or accept that date with --force",
			TIME_TEXT(floor_ms),
			floor_ms == evidence->end_ms ? "its last grant" : evidence->witness);
		return CHANGE_REFUSED;
	}
	make_record(change, evidence, floor_ms, record);
	/* Rule 14: the lost record may have been closed, with the slot in use in the other store. */
	if (change->stage != STAGE_WHOLE)
		record_close(record, change->stage == STAGE_ARRIVING ? RECORD_AWAITED :
								       RECORD_MOVED "the new URL");
	return CHANGE_MADE;
}
