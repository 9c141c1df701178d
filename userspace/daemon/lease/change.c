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

/* Frees the slot from @end_ms on, and marks the time until then as never granted. */
static void add_delay(const struct change *change, struct record *record, const char *whose,
		      const char *mark, int64_t end_ms)
{
	const struct record before = *record;
	char name[RECORD_HOST_SIZE];

	snprintf(name, sizeof(name), "%.*s%s", (int)(sizeof(name) - sizeof(RECORD_DELAYED)), whose,
		 mark);
	record_begin(record, &change->header, RECORD_RELEASED, name);
	record->tenure.end_ms = max64(record->tenure.end_ms, end_ms);
	/* See cut_delays(). */
	if (before.state == RECORD_RELEASED)
		memcpy(record->token, before.token, sizeof(record->token));
}

static bool can_undo(const struct tenure *tenure, bool force)
{
	return record_is_delay(tenure->host) && (force || !record_is_issued(tenure->host));
}

/* How far back the delays that lead up to the current tenure can be taken. */
static int64_t undo_limit_before(const struct record *record, bool force)
{
	int64_t ms = record->tenure.start_ms;

	for (const struct tenure *tenure = record->history;
	     tenure < record->history + record->history_len && tenure->end_ms == ms &&
	     can_undo(tenure, force);
	     tenure++)
		ms = tenure->start_ms;
	return ms;
}

/* Nothing from there on was ever granted, or without @force, said to have ids. */
static int64_t undo_limit(const struct record *record, bool force)
{
	const struct tenure *tenure = &record->tenure;

	/* Only a delay gives a reservation an end. */
	if (record->state != RECORD_RESERVED && tenure->end_ms > tenure->start_ms &&
	    !can_undo(tenure, force))
		return tenure->end_ms;
	return undo_limit_before(record, force);
}

/* Makes the record end at @ms, which is no earlier than undo_limit(). */
static void cut_delays(struct record *record, int64_t ms)
{
	struct tenure *history = record->history;

	while (record->history_len && history->start_ms >= ms)
		memmove(history, history + 1, --record->history_len * sizeof(*history));
	if (record->history_len)
		history->end_ms = min64(history->end_ms, ms);
	record->tenure.start_ms = min64(record->tenure.start_ms, ms);
	record->tenure.end_ms = ms;
	/* A host that waits for the delay must claim again. The token stays, to tell it why. */
	if (record->state == RECORD_HELD && !record_is_repaired(record))
		record->state = RECORD_RELEASED;
}

/* A reservation stays, and the end does not fall. */
static void delay_until(const struct change *change, struct record *record, const char *whose,
			int64_t ms)
{
	struct tenure *tenure = &record->tenure;

	if (record->state == RECORD_RESERVED ||
	    (record->state == RECORD_RELEASED && can_undo(tenure, false)))
		tenure->end_ms = max64(tenure->end_ms, ms);
	else if (record->state == RECORD_HELD || ms > record_next_start(record, &change->header))
		add_delay(change, record, whose, RECORD_DELAYED, ms);
}

/* Rule 15. Time up to the floor that is a plain delay already becomes issued too. */
static void delay_to_floor(const struct change *change, struct record *record, const char *whose)
{
	const struct tenure last = record->tenure;
	bool reserved = record->state == RECORD_RESERVED;
	int64_t limit_ms = undo_limit(record, false);

	if (change->issued && change->floor_ms > max64(limit_ms, change->header.floor_ms)) {
		if (limit_ms < last.end_ms)
			cut_delays(record, limit_ms);
		add_delay(change, record, reserved ? last.host : whose, RECORD_ISSUED,
			  change->floor_ms);
		if (reserved)
			record_begin(record, &change->header, RECORD_RESERVED, last.host);
	}
	delay_until(change, record, whose, max64(change->floor_ms, last.end_ms));
}

void change_init(struct change *change, struct record *record)
{
	bool given = change->floor_ms != CHANGE_NO_FLOOR;

	*record = (struct record){ 0 };
	/* The header never changes, so a floor that may need taking back becomes a delay. */
	change->header.floor_ms = given && !is_far(change) ? change->floor_ms : change->now_ms;
	if (is_far(change))
		delay_to_floor(change, record, CHANGE_DEFAULT_NAME);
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

enum change_result change_apply(struct change *change, change_fn *apply, struct record *record)
{
	if (record_is_awaited(record))
		return refusal(change, "has yet to come from the old store; change it there");
	if (record_is_closed(record))
		return refusal(change, "has moved to %s; change it there", record->tenure.host);
	return apply(change, record);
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
	enum change_result held = check_holder(change, record);
	const struct record before = *record;

	/* A live holder may still issue ids anywhere in its tenure, or give all of it back. */
	if (held != CHANGE_NONE) {
		int64_t start_ms =
			change->issued ? undo_limit_before(record, false) : record->tenure.start_ms;

		return start_ms >= change->floor_ms ? CHANGE_NONE : held;
	}
	delay_to_floor(change, record, CHANGE_DEFAULT_NAME);
	/* An earlier attempt may be visible and not yet durable, so a delay is written again. */
	if (record->state == RECORD_RESERVED || record_is_delay(record->tenure.host))
		return CHANGE_MADE;
	return record_equal(record, &before) ? CHANGE_NONE : CHANGE_MADE;
}

enum change_result change_unreserve(struct change *change, struct record *record)
{
	bool given = change->floor_ms != CHANGE_NO_FLOOR;
	struct tenure reserved = record->tenure;
	int64_t end_ms = max64(reserved.end_ms, given ? change->floor_ms : change->now_ms + 1);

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
	record_release(record, max64(reserved.start_ms, min64(end_ms, change->now_ms + 1)));
	delay_until(change, record, reserved.host, end_ms);
	delay_to_floor(change, record, reserved.host);
	return CHANGE_MADE;
}

int64_t change_issued_until(const struct record *record)
{
	int64_t ms = undo_limit(record, false);

	return ms > undo_limit(record, true) ? ms : 0;
}

enum change_result change_undelay(struct change *change, struct record *record)
{
	int64_t ms = change->floor_ms == CHANGE_NO_FLOOR ? change->now_ms + 1 : change->floor_ms;
	enum change_result result = CHANGE_NONE;

	ms = max64(ms, undo_limit(record, change->force));
	if (ms < record->tenure.end_ms) {
		cut_delays(record, ms);
		result = CHANGE_MADE;
	}
	/* A host that is using the slot is past an id that is past. */
	if (!change->issued || (record->state == RECORD_HELD && change->floor_ms <= change->now_ms))
		return result;
	if (result == CHANGE_NONE)
		return change_delay(change, record);
	delay_to_floor(change, record, CHANGE_DEFAULT_NAME);
	return result;
}
