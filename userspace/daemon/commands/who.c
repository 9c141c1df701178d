// SPDX-License-Identifier: MIT
/* snowflaked who: the host that held an id's slot at its time. */
#include <inttypes.h>
#include <stdio.h>

#include "admin.h"
#include "common/json.h"

static const char *why_nobody(const struct store_header *header, const struct record *record,
			      int64_t ms)
{
	if (record_is_closed(record))
		return "the slot is in another store; ask there";
	if (ms < header->floor_ms)
		return "that is before the store's floor";
	if (ms >= record->tenure.end_ms)
		return "no lease has reached that time, so it is not from this fleet's snowflaked";
	return "the slot's history does not go back that far";
}

static bool tell(const struct store_header *header, const char *text, bool json)
{
	const struct tenure *tenure;
	struct record record;
	uint64_t version;
	int64_t ms;
	uint64_t id = admin_id(text, header, &ms);
	uint64_t node = id >> header->seq_bits;
	struct slot slot = {
		.dc = node >> header->worker_bits & ((1U << header->dc_bits) - 1),
		.worker = node & ((1U << header->worker_bits) - 1),
	};

	if (store_get(store, slot, &record, &version))
		admin_store_failed("read the slot's record");
	tenure = record_tenure_at(&record, ms);
	if (!tenure) {
		log_line(LOG_ERR, "%" PRIu64 ": no known holder of dc %u worker %u at %s: %s", id,
			 slot.dc, slot.worker, TIME_TEXT(ms), why_nobody(header, &record, ms));
		return false;
	}
	if (!json) {
		printf("%" PRIu64 "  dc %u worker %u  %s  %s\n", id, slot.dc, slot.worker,
		       TIME_TEXT(ms), tenure->host);
		return true;
	}
	jsonl_open(NULL, '{');
	jsonl_string("id", TEXT("%" PRIu64, id));
	jsonl_int("dc", slot.dc);
	jsonl_int("worker", slot.worker);
	jsonl_int("unix_ms", ms);
	jsonl_string("host", tenure->host);
	jsonl_close('}');
	return true;
}

int who_command(void)
{
	struct store_header header = admin_header();
	int status = EXIT_SUCCESS;

	for (char **word = args.words; *word; word++) {
		if (!tell(&header, *word, args.json))
			status = EXIT_FAILURE;
	}
	return status;
}
