// SPDX-License-Identifier: MIT
/* snowflaked reserve and delay: read each record, apply a function of change.h, and swap. */
#include <poll.h>
#include <stdio.h>

#include "admin.h"
#include "base/clock.h"

#define ATTEMPTS 5

struct target {
	struct slot slot;
	uint64_t watched_version;
};

struct attempt {
	struct record before, after;
	uint64_t version;
};

static void read_record(struct slot slot, struct record *record, uint64_t *version)
{
	if (store_get(store, slot, record, version))
		admin_store_failed("read a record");
}

static void print_outcome(const struct change *change, struct slot slot,
			  const struct record *before, const struct record *after)
{
	const struct tenure *tenure = &after->tenure;

	printf("dc %u worker %u is ", slot.dc, slot.worker);
	if (after->state == RECORD_RESERVED || after->state == RECORD_HELD)
		printf("%s %s from %s", after->state == RECORD_HELD ? "held by" : "reserved for",
		       tenure->host, TIME_TEXT(tenure->start_ms));
	else
		printf("free from %s", TIME_TEXT(record_next_start(after, &change->header)));
	if (after->state == RECORD_RESERVED && tenure->end_ms > tenure->start_ms)
		printf(", and delayed until %s", TIME_TEXT(tenure->end_ms));
	if (before->state == RECORD_RESERVED && after->state != RECORD_RESERVED)
		printf(", and no longer reserved for %s", before->tenure.host);
	if (args.undo && change_issued_until(after) > max64(change->now_ms + 1, change->floor_ms))
		printf("; ids were said to exist up to %s, and only 'delay --undo --force' goes below",
		       TIME_TEXT(change_issued_until(after)));
	putchar('\n');
}

static enum change_result try_slot(struct change *change, change_fn *apply,
				   const struct target *target, struct attempt *attempt)
{
	read_record(target->slot, &attempt->before, &attempt->version);
	attempt->after = attempt->before;
	change->watched = attempt->version == target->watched_version;
	return change_apply(change, apply, &attempt->after);
}

static void change_slot(struct change *change, change_fn *apply, const struct target *target)
{
	enum store_result result = STORE_CONFLICT;
	struct slot slot = target->slot;
	struct attempt attempt;
	bool unsure = false;

	for (int i = 0; i < ATTEMPTS && (result == STORE_CONFLICT || result == STORE_UNKNOWN);
	     i++) {
		enum change_result outcome = try_slot(change, apply, target, &attempt);

		if (outcome == CHANGE_REFUSED || outcome == CHANGE_WATCH)
			die("dc %u worker %u %s", slot.dc, slot.worker, change->why);
		/* A write that can be read back may still not be durable, so it is made again. */
		if (outcome == CHANGE_NONE && (!unsure || attempt.after.state == RECORD_HELD))
			result = STORE_OK;
		else
			result = store_swap(store, slot, &attempt.before, &attempt.after,
					    &attempt.version);
		unsure |= result == STORE_UNKNOWN;
	}
	if (result)
		admin_store_failed("write a record");
	print_outcome(change, slot, &attempt.before, &attempt.after);
}

/*
 * Tries the change on every slot, and writes nothing. Returns -1 after a refusal, or
 * else how long to watch held slots. Once @watched, a holder that renewed is a refusal.
 */
static int64_t trial(struct change *change, change_fn *apply, struct target *targets, size_t count,
		     bool watched)
{
	int64_t watch_ms = 0;
	bool refused = false;

	for (struct target *target = targets; target < targets + count; target++) {
		struct attempt attempt;
		enum change_result outcome = try_slot(change, apply, target, &attempt);

		if (outcome == CHANGE_WATCH && !watched) {
			target->watched_version = attempt.version;
			watch_ms = max64(watch_ms, change_watch_ms(&attempt.before) + 1);
		} else if (outcome == CHANGE_WATCH || outcome == CHANGE_REFUSED) {
			log_line(LOG_ERR, "dc %u worker %u %s", target->slot.dc,
				 target->slot.worker, change->why);
			refused = true;
		}
	}
	return refused ? -1 : watch_ms;
}

static int change_slots(change_fn *apply)
{
	struct store_header header = admin_header();
	struct change change = admin_change(&header);
	size_t count;
	struct slot *slots = admin_slots(&header, &count);
	struct target *targets = must(calloc(count, sizeof(*targets)));
	int64_t watch_ms;

	for (size_t i = 0; i < count; i++) {
		struct record record;
		uint64_t version;

		targets[i].slot = slots[i];
		read_record(slots[i], &record, &version);
		change_survey(&change, &record);
	}
	watch_ms = trial(&change, apply, targets, count, false);
	if (watch_ms > 0) {
		int64_t until_ms = boottime_ms() + watch_ms;

		log_line(LOG_NOTICE,
			 "a slot was not released; watching for %s in case its holder still runs",
			 DURATION_TEXT(watch_ms));
		while (boottime_ms() < until_ms)
			poll(NULL, 0, 100);
		watch_ms = trial(&change, apply, targets, count, true);
	}
	if (watch_ms && count > 1)
		log_line(LOG_ERR, "no slot was changed");
	for (size_t i = 0; i < count && !watch_ms; i++)
		change_slot(&change, apply, &targets[i]);
	free(targets);
	return watch_ms ? EXIT_FAILURE : EXIT_SUCCESS;
}

int reserve_command(void)
{
	if (args.undo && args.name)
		die_usage("--for does not go with --undo");
	if (!args.undo && (args.floor || args.after_id || args.force))
		die_usage("--floor, --after-id and --force go with --undo");
	return change_slots(args.undo ? change_unreserve : change_reserve);
}

int delay_command(void)
{
	if (!args.undo && !args.floor && !args.after_id)
		die_usage("delay needs --floor or --after-id");
	return change_slots(args.undo ? change_undelay : change_delay);
}
