// SPDX-License-Identifier: MIT
/* snowflaked slots: the holder and the time left of each slot. */
#include <stdio.h>
#include <string.h>

#include "admin.h"
#include "common/json.h"

/* All zero for a record that is missing. */
struct row {
	bool found, corrupt;
	bool closed, awaited;
	enum record_state state;
	struct tenure tenure;
};

static struct row rows[1 << RECORD_SLOT_BITS];
static unsigned int unused, moved, damaged;

static void visit(void *context, struct slot slot, const struct record *record,
		  UNUSED uint64_t version)
{
	const struct store_header *header = context;

	if (slot.worker >> header->worker_bits)
		return;
	rows[slot.worker] = record ? (struct row){ true,
						   false,
						   record_is_closed(record),
						   record_is_awaited(record),
						   record->state,
						   record->tenure } :
				     (struct row){ .corrupt = true };
}

static const char *state_name(const struct row *row, int64_t now_ms)
{
	if (!row->found)
		return row->corrupt ? "corrupt" : "missing";
	if (row->closed)
		return row->awaited ? "awaited" : "moved";
	if (row->state == RECORD_HELD)
		return row->tenure.end_ms > now_ms ? "held" : "lapsed";
	if (row->state == RECORD_RESERVED)
		return "reserved";
	return row->state == RECORD_RELEASED ? "released" : "unused";
}

static bool has_end(const struct row *row)
{
	return !row->closed && (row->state == RECORD_HELD || row->state == RECORD_RELEASED);
}

static void print_text(struct slot slot, const struct row *row, int64_t now_ms)
{
	const struct tenure *tenure = &row->tenure;

	printf("%-3u %-6u %-9s %-12s %-24s %s\n", slot.dc, slot.worker, state_name(row, now_ms),
	       has_end(row) && tenure->end_ms > now_ms ? DURATION_TEXT(tenure->end_ms - now_ms) :
							 "-",
	       has_end(row) ? TIME_TEXT(tenure->end_ms) : "-", *tenure->host ? tenure->host : "-");
}

static void print_json(struct slot slot, const struct row *row, int64_t now_ms)
{
	const struct tenure *tenure = &row->tenure;

	jsonl_open(NULL, '{');
	jsonl_int("dc", slot.dc);
	jsonl_int("worker", slot.worker);
	jsonl_string("state", state_name(row, now_ms));
	if (row->state != RECORD_UNUSED && !row->closed) {
		jsonl_string("host", tenure->host);
		jsonl_int("start_ms", tenure->start_ms);
	}
	if (has_end(row)) {
		jsonl_int("end_ms", tenure->end_ms);
		jsonl_int("left_ms", max64(tenure->end_ms - now_ms, 0));
	}
	if (*identity.id)
		jsonl_string("store_id", identity.id);
	jsonl_close('}');
}

static void print_dc(struct store_header *header, uint32_t dc)
{
	uint32_t count = 1U << header->worker_bits;
	int64_t now_ms;

	memset(rows, 0, count * sizeof(*rows));
	if (store_list(store, dc, visit, header))
		admin_store_failed("list the slots");
	now_ms = snowflake_now_ms();
	for (struct slot slot = { .dc = dc }; slot.worker < count; slot.worker++) {
		const struct row *row = &rows[slot.worker];

		damaged += !row->found;
		if (row->found && row->state == RECORD_UNUSED && !args.all)
			unused++;
		else if (row->closed && !row->awaited && !args.all)
			moved++;
		else
			(args.json ? print_json : print_text)(slot, row, now_ms);
	}
}

int slots_command(void)
{
	struct store_header header = admin_header();
	uint32_t first = args.dc ? admin_dc(&header) : 0;
	uint32_t end = args.dc ? first + 1 : 1U << header.dc_bits;

	if (!args.json)
		printf("%-3s %-6s %-9s %-12s %-24s %s\n", "DC", "WORKER", "STATE", "LEFT", "END",
		       "HOST");
	for (uint32_t dc = first; dc < end; dc++)
		print_dc(&header, dc);
	if (!args.json && unused)
		printf("and %u unused\n", unused);
	if (!args.json && moved)
		printf("and %u moved to another store\n", moved);
	if (!args.json)
		admin_print_id();
	if (damaged)
		die("store %s has missing or corrupt records: %u; see 'snowflaked repair'",
		    store_name(store), damaged);
	return EXIT_SUCCESS;
}
