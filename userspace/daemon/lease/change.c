// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "change.h"
#include "pool.h"

#define refusal(change, ...) \
	(snprintf((change)->why, sizeof((change)->why), __VA_ARGS__), CHANGE_REFUSED)

void change_survey(struct change *change, const struct record *record)
{
	change->names_a_free_slot |= record->state != RECORD_RESERVED;
}

static bool is_far(const struct change *change)
{
	return change->floor_ms > change->now_ms + CHANGE_FAR_MS;
}

bool change_check_floor(struct change *change)
{
	if (!is_far(change) || change->force)
		return true;
	snprintf(
		change->why, sizeof(change->why),
		"that would stop ids until %s, which is %s from now. If you gave an id, does it have the store's layout, %s? Check with 'snowflakectl decode --layout all ID'; if the date is right, add --force",
		TIME_TEXT(change->floor_ms), DURATION_TEXT(change->floor_ms - change->now_ms),
		LAYOUT_TEXT(&change->header));
	return false;
}

/* Frees the slot from the floor on, and marks the time until then as never granted. */
static void add_delay(const struct change *change, struct record *record, const char *whose)
{
	char name[RECORD_HOST_SIZE];

	snprintf(name, sizeof(name), "%.*s" RECORD_DELAYED,
		 (int)(sizeof(name) - sizeof(RECORD_DELAYED)), whose);
	record_begin(record, &change->header, RECORD_RELEASED, name);
	record->tenure.end_ms = max64(record->tenure.end_ms, change->floor_ms);
}

void change_init(struct change *change, struct record *record)
{
	bool given = change->floor_ms != CHANGE_NO_FLOOR;

	*record = (struct record){ 0 };
	/* The header never changes, so a floor that may need taking back becomes a delay. */
	change->header.floor_ms = given && !is_far(change) ? change->floor_ms : change->now_ms;
	if (is_far(change))
		add_delay(change, record, CHANGE_DEFAULT_NAME);
}

int64_t change_watch_ms(const struct record *record)
{
	return POOL_MISSED_RENEWALS * record->renew_ms;
}

/* Rule 8 binds an admin too, whose clock may be fast. CHANGE_NONE if the slot may be taken. */
static enum change_result check_holder(struct change *change, const struct record *record)
{
	const struct tenure *tenure = &record->tenure;

	if (record->state != RECORD_HELD)
		return CHANGE_NONE;
	snprintf(change->why, sizeof(change->why),
		 "is held by %s until %s; stop the daemon there and run 'snowflaked release' first",
		 tenure->host, TIME_TEXT(tenure->end_ms));
	if (tenure->end_ms > change->now_ms && !record_is_repaired(record))
		return CHANGE_REFUSED;
	return change->watched ? CHANGE_NONE : CHANGE_WATCH;
}

enum change_result change_reserve(struct change *change, struct record *record)
{
	const char *name = change->name ?: CHANGE_DEFAULT_NAME;
	enum change_result held = check_holder(change, record);

	if (record->state == RECORD_RESERVED) {
		/* Written again, since an earlier attempt may be visible and not yet durable. */
		if (!strcmp(record->tenure.host, name))
			return CHANGE_MADE;
		return refusal(change, "is already reserved for %s", record->tenure.host);
	}
	if (held != CHANGE_NONE)
		return held;
	record_begin(record, &change->header, RECORD_RESERVED, name);
	return CHANGE_MADE;
}

enum change_result change_delay(struct change *change, struct record *record)
{
	struct tenure *tenure = &record->tenure;
	enum change_result held = check_holder(change, record);

	/* A live holder may still issue ids anywhere in its tenure. */
	if (held != CHANGE_NONE)
		return tenure->start_ms >= change->floor_ms ? CHANGE_NONE : held;
	if (record->state == RECORD_RESERVED ||
	    (record->state == RECORD_RELEASED && record_is_delay(tenure->host))) {
		tenure->end_ms = max64(tenure->end_ms, change->floor_ms);
		return CHANGE_MADE;
	}
	if (record->state != RECORD_HELD &&
	    change->floor_ms <= record_next_start(record, &change->header))
		return CHANGE_NONE;
	add_delay(change, record, CHANGE_DEFAULT_NAME);
	return CHANGE_MADE;
}

enum change_result change_unreserve(struct change *change, struct record *record)
{
	bool given = change->floor_ms != CHANGE_NO_FLOOR;
	struct change delay = *change;
	struct tenure reserved = record->tenure;

	if (record->state == RECORD_HELD)
		return refusal(change, "is not reserved, but held by %s", record->tenure.host);
	if (record->state != RECORD_RESERVED)
		return given ? change_delay(change, record) : CHANGE_NONE;
	if (given && change->names_a_free_slot && !change->force)
		return refusal(
			change,
			"is reserved for %s, and other slots named are not. To start slots later and keep reservations, use 'snowflaked delay'; to end this one, name it alone or add --force",
			reserved.host);

	/* The part that is still to come is a delay, so that a wrong floor can be taken back. */
	delay.floor_ms = max64(reserved.end_ms, given ? change->floor_ms : change->now_ms + 1);
	record_release(record, max64(reserved.start_ms, min64(delay.floor_ms, change->now_ms + 1)));
	if (delay.floor_ms > record->tenure.end_ms)
		add_delay(&delay, record, reserved.host);
	return CHANGE_MADE;
}

/* Where the delays at the end of the record begin. Nothing from there on was ever granted. */
static int64_t delayed_since(const struct record *record)
{
	const struct tenure *tenure = &record->tenure;
	int64_t ms = tenure->start_ms;

	if (record_last_used(record) == tenure)
		return tenure->end_ms;
	for (unsigned int i = 0; i < record->history_len; i++) {
		tenure = &record->history[i];
		if (tenure->end_ms != ms || !record_is_delay(tenure->host))
			break;
		ms = tenure->start_ms;
	}
	return ms;
}

enum change_result change_undelay(struct change *change, struct record *record)
{
	int64_t ms = change->floor_ms == CHANGE_NO_FLOOR ? change->now_ms + 1 : change->floor_ms;
	struct tenure *history = record->history;

	ms = max64(ms, delayed_since(record));
	if (ms >= record->tenure.end_ms)
		return CHANGE_NONE;

	while (record->history_len && history->start_ms >= ms)
		memmove(history, history + 1, --record->history_len * sizeof(*history));
	if (record->history_len)
		history->end_ms = min64(history->end_ms, ms);
	record->tenure.start_ms = min64(record->tenure.start_ms, ms);
	record->tenure.end_ms = ms;
	/* A host that waits for the delay must claim again. The token stays, to tell it why. */
	if (record->state == RECORD_HELD && !record_is_repaired(record))
		record->state = RECORD_RELEASED;
	return CHANGE_MADE;
}
