// SPDX-License-Identifier: MIT
/* snowflaked reserve: keeps slots for generators that are not ours, and gives them back. */
#include <stdio.h>
#include <string.h>

#include "admin.h"

#define ATTEMPTS 5

struct request {
	struct store_header header;
	const char *name; /* NULL to give back */
	int64_t floor_ms;
	bool floor_given;
};

enum verdict {
	REFUSED,
	UNCHANGED,
	CHANGED
};

static enum verdict reserve(const struct request *request, struct slot slot, struct record *record)
{
	const struct tenure *tenure = &record->tenure;

	if (record->state == RECORD_RESERVED) {
		/* Written again, since an earlier attempt may be visible and not yet durable. */
		if (!strcmp(tenure->host, request->name))
			return CHANGED;
		log_line(LOG_ERR, "dc %u worker %u is already reserved for %s", slot.dc,
			 slot.worker, tenure->host);
		return REFUSED;
	}
	if (record->state == RECORD_HELD && tenure->end_ms > snowflake_now_ms()) {
		log_line(LOG_ERR, "dc %u worker %u is held by %s until %s; release it there first",
			 slot.dc, slot.worker, tenure->host, TIME_TEXT(tenure->end_ms));
		return REFUSED;
	}
	record_begin(record, &request->header, RECORD_RESERVED, request->name);
	return CHANGED;
}

static enum verdict give_back(const struct request *request, struct slot slot,
			      struct record *record)
{
	if (record->state == RECORD_HELD) {
		log_line(LOG_ERR, "dc %u worker %u is not reserved, but held by %s", slot.dc,
			 slot.worker, record->tenure.host);
		return REFUSED;
	}
	if (record->state != RECORD_RESERVED) {
		if (!request->floor_given)
			return UNCHANGED;
		record_begin(record, &request->header, RECORD_RESERVED, "another generator");
	}
	record_release(record, max64(record->tenure.end_ms, request->floor_ms));
	return CHANGED;
}

static bool change_slot(struct slot slot, const void *context)
{
	const struct request *request = context;
	enum store_result result = STORE_CONFLICT;
	struct record record;
	uint64_t version;

	for (int i = 0; i < ATTEMPTS && (result == STORE_CONFLICT || result == STORE_UNKNOWN);
	     i++) {
		enum verdict verdict;

		if (store_get(store, slot, &record, &version))
			admin_store_failed("read a record");
		verdict = (request->name ? reserve : give_back)(request, slot, &record);
		if (verdict == REFUSED)
			return false;
		result = verdict == CHANGED ? store_swap(store, slot, &record, &version) : STORE_OK;
	}
	if (result)
		admin_store_failed("write a record");

	printf("dc %u worker %u is %s%s from %s\n", slot.dc, slot.worker,
	       request->name ? "reserved for " : "free", request->name ? request->name : "",
	       TIME_TEXT(record_next_start(&record, &request->header)));
	return true;
}

int reserve_command(const struct arguments *args)
{
	struct request request = { .floor_given = args->floor || args->after_id };

	if (args->undo && args->name)
		die_usage("--for does not go with --undo");
	if (!args->undo && request.floor_given)
		die_usage("--floor and --after-id go with --undo");
	if (!args->undo)
		request.name = args->name ? args->name : "another generator";
	if (request.name && !config_is_host_name(request.name))
		die_usage("--for takes 1 to %d printable ASCII characters", RECORD_HOST_SIZE - 1);

	request.header = admin_header();
	request.floor_ms = admin_floor(args, &request.header, snowflake_now_ms() + 1);
	return admin_each_slot(args, &request.header, change_slot, &request);
}
