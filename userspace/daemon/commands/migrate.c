// SPDX-License-Identifier: MIT
/* snowflaked migrate: hands each slot that no host holds over to a new store. */
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "common/file.h"
#include "daemon/lease/handover.h"
#include "daemon/lease/pool.h"
#include "daemon/privileges.h"
#include "successor.h"

#define PAUSE_MS 100
/* Without --watch, so many rounds in a row may lose a race or a call to a store. */
#define ATTEMPTS 5

enum progress {
	SLOT_FAILED, /* or not looked at yet */
	SLOT_DAMAGED,
	SLOT_HELD,
	SLOT_WATCHED, /* held, but its window has ended */
	SLOT_MOVED,
	SLOT_KINDS,
};

struct traveller {
	enum progress progress;
	struct pool_entry watch;
};

struct migration {
	struct store *new;
	struct store_header header;
	struct traveller *slots;
	uint32_t size, count[SLOT_KINDS];
	char trouble[2 * STORE_MESSAGE_SIZE]; /* the last that was logged */
};

static enum progress failed(struct migration *migration, struct store *where,
			    enum store_result result, const struct traveller *traveller)
{
	bool damaged = result == STORE_MISSING || result == STORE_CORRUPT;
	const char *text = TEXT("store %s: %s%s", store_name(where), store_message(where),
				damaged ? "; see 'snowflaked repair'" : "");

	if (damaged ? traveller->progress != SLOT_DAMAGED :
		      result != STORE_CONFLICT && strcmp(text, migration->trouble) != 0)
		log_line(LOG_WARNING, "%s", text);
	snprintf(migration->trouble, sizeof(migration->trouble), "%s", text);
	return damaged ? SLOT_DAMAGED : SLOT_FAILED;
}

static enum progress hand_over(struct migration *migration, struct slot slot,
			       struct traveller *traveller)
{
	struct pool_entry *watch = &traveller->watch;
	struct record old, awaited, closed, open;
	uint64_t old_version, new_version;
	int64_t asked_ms = boottime_ms();
	enum store_result result = store_get(migration->new, slot, &awaited, &new_version);

	if (result)
		return failed(migration, migration->new, result, traveller);
	result = store_get(store, slot, &old, &old_version);
	if (result) {
		/* Time in which the store did not answer says nothing about the holders. */
		for (uint32_t i = 0; i < migration->size && result == STORE_UNAVAILABLE; i++)
			migration->slots[i].watch = (struct pool_entry){ 0 };
		return failed(migration, store, result, traveller);
	}
	pool_see(watch, &old, old_version, "");
	pool_judge(watch, asked_ms, boottime_ms());

	switch (handover_judge(&old, &awaited, watch->kind == POOL_LAPSED)) {
	case HANDOVER_DONE:
		return SLOT_MOVED;
	case HANDOVER_HELD:
		return watch->kind == POOL_WATCHED && old.tenure.end_ms <= snowflake_now_ms() ?
			       SLOT_WATCHED :
			       SLOT_HELD;
	case HANDOVER_SPLIT:
		die("dc %u worker %u is open in both stores, so ids may have been repeated. Was store %s restored or repaired? Stop the hosts that still use it",
		    slot.dc, slot.worker, store_name(store));
	case HANDOVER_READY:
		break;
	}
	closed = handover_close(&old, store_name(migration->new));
	result = store_swap(store, slot, &old, &closed, &old_version);
	if (result)
		return failed(migration, store, result, traveller);
	open = handover_open(&closed, &awaited, &migration->header, snowflake_now_ms());
	result = store_swap(migration->new, slot, &awaited, &open, &new_version);
	return result ? failed(migration, migration->new, result, traveller) : SLOT_MOVED;
}

/* A run of failed calls ends the round, since a store is then down. */
static void one_round(struct migration *migration)
{
	unsigned int bits = migration->header.worker_bits;
	unsigned int failures = 0;

	memset(migration->count, 0, sizeof(migration->count));
	for (uint32_t i = 0; i < migration->size; i++) {
		struct traveller *traveller = &migration->slots[i];

		if (traveller->progress != SLOT_MOVED && failures < ATTEMPTS) {
			traveller->progress = hand_over(
				migration, (struct slot){ i >> bits, i & ((1U << bits) - 1) },
				traveller);
			failures = traveller->progress == SLOT_FAILED ? failures + 1 : 0;
		}
		migration->count[traveller->progress]++;
	}
}

static void move_slots(struct migration *migration)
{
	const uint32_t *count = migration->count;
	uint32_t moved = UINT32_MAX;

	for (unsigned int failures = 0;;) {
		int64_t began_ms = boottime_ms();

		one_round(migration);
		if (count[SLOT_MOVED] != moved)
			printf("%u of %u slots have moved to %s\n", count[SLOT_MOVED],
			       migration->size, store_name(migration->new));
		fflush(stdout);
		failures = count[SLOT_FAILED] ? failures + 1 : 0;
		if (count[SLOT_MOVED] == migration->size ||
		    (!args.watch && (failures ? failures == ATTEMPTS : !count[SLOT_WATCHED])))
			return;
		if (moved == UINT32_MAX && count[SLOT_WATCHED])
			log_line(
				LOG_NOTICE,
				"a slot was not released; watching for three renewals in case its holder still runs");
		/* The stores get at least as much rest as work, after the first round. */
		poll(NULL, 0,
		     PAUSE_MS + (count[SLOT_MOVED] == moved ?
					 min64(boottime_ms() - began_ms, 1000) :
					 0));
		moved = count[SLOT_MOVED];
	}
}

int migrate_command(void)
{
	struct migration migration = { 0 };
	const uint32_t *count = migration.count;
	struct store_identity its;
	const char *folder;
	int err;

	if (!args.to)
		die_usage("migrate needs --to URL");
	migration.new = setup_new_store(args.to, args.to_config);
	folder = store_directory(migration.new);
	err = folder ? privileges_make_folder(folder) : 0;
	if (err)
		die("cannot set up %s: %s", folder, file_strerror(err));
	migration.header = admin_header();
	its = successor_appoint(migration.new, &migration.header);
	if (store_directory(store) && !folder)
		log_line(
			LOG_NOTICE,
			"if other hosts of this dc have file stores, keep every worker fixed until all have left them");

	migration.size = 1U << (migration.header.dc_bits + migration.header.worker_bits);
	migration.slots = must(calloc(migration.size, sizeof(*migration.slots)));
	move_slots(&migration);
	free(migration.slots);

	if (count[SLOT_FAILED] || count[SLOT_DAMAGED])
		die("%u slots could not be moved; run this again when the cause above is mended",
		    count[SLOT_FAILED] + count[SLOT_DAMAGED]);
	if (count[SLOT_HELD]) {
		printf("hosts hold the other %u; run this with --watch while you give each host the new URL\n",
		       count[SLOT_HELD]);
	} else {
		successor_finish(migration.new, &its);
		printf("store %s is no longer needed\n", store_name(store));
	}
	admin_print_id();
	store_close(migration.new);
	return EXIT_SUCCESS;
}
