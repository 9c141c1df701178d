// SPDX-License-Identifier: MIT
#include <string.h>

#include "admin.h"
#include "daemon/identity.h"
#include "daemon/lease/lease.h"
#include "daemon/privileges.h"

struct store_identity identity;

void admin_store_failed(const char *doing)
{
	die("store %s: cannot %s: %s", store_name(store), doing, store_message(store));
}

void admin_check_id(void)
{
	if (config.store_id && strcmp(config.store_id, identity.id) != 0)
		die("the id of store %s is %s, not %s; %s", store_name(store),
		    *identity.id ? identity.id : "missing", config.store_id,
		    *identity.id ? REMEDY_WRONG_STORE : REMEDY_NO_ID);
}

static struct store_header read_header(bool give_id)
{
	struct store_header header;
	enum store_result result;

	privileges_drop();
	result = store_header(store, &header) ?: identity_read(store, give_id, &identity);
	if (result == STORE_MISSING)
		die("store %s is missing (%s); %s", store_name(store), store_message(store),
		    config.store_id ? REMEDY_WRONG_STORE : REMEDY_MISSING_STORE);
	if (result == STORE_CORRUPT)
		die("store %s: %s; see 'snowflaked repair --header'", store_name(store),
		    store_message(store));
	if (result)
		admin_store_failed("read the header");
	admin_check_id();
	return header;
}

struct store_header admin_header(void)
{
	return read_header(!config.store_id);
}

struct store_header admin_look(void)
{
	return read_header(false);
}

void admin_print_id(void)
{
	if (*identity.id)
		printf("store id %s\n", identity.id);
}

uint64_t admin_id(const char *text, const struct store_header *header, int64_t *ms)
{
	unsigned int shift = header->dc_bits + header->worker_bits + header->seq_bits;
	struct snowflake_cause cause;
	uint64_t id;

	if (snowflake_parse_id(text, strlen(text), SNOWFLAKE_ENCODING_DEC, &id, &cause))
		die_usage("'%s' is not an id: %s", text, cause.text);
	if (id >> shift >> header->time_bits)
		die("%s is too large for the layout %s", text, LAYOUT_TEXT(header));
	*ms = header->epoch_ms + (int64_t)(id >> shift);
	return id;
}

static int64_t parse_floor(const struct store_header *header)
{
	struct snowflake_cause cause;
	int64_t ms;

	if (args.floor && args.after_id)
		die_usage("give --floor or --after-id, not both");
	if (args.after_id) {
		admin_id(args.after_id, header, &ms);
		ms++;
	} else if (!args.floor) {
		return CHANGE_NO_FLOOR;
	} else if (snowflake_parse_time(args.floor, &ms, &cause)) {
		die_usage("--floor: %s", cause.text);
	}
	if (ms < 0 || ms > RECORD_TIME_MAX || max64(ms - header->epoch_ms, 0) >> header->time_bits)
		die("no id of the layout %s is as late as %s", LAYOUT_TEXT(header), TIME_TEXT(ms));
	return ms;
}

struct change admin_change(const struct store_header *header)
{
	struct change change = {
		.header = *header,
		.stage = identity.stage,
		.floor_ms = parse_floor(header),
		.issued = args.after_id,
		.name = args.name,
		.force = args.force,
	};

	change.now_ms = snowflake_now_ms();
	if (args.name && (!config_is_host_name(args.name) || record_is_delay(args.name)))
		die_usage(
			"--for takes 1 to %d printable ASCII characters, not ending in '%s' or '%s'",
			RECORD_HOST_SIZE - 1, RECORD_DELAYED, RECORD_ISSUED);
	if (!change_check_floor(&change))
		die("%s", change.why);
	return change;
}

static bool take_number(struct span *text, unsigned int bits, int64_t *number)
{
	return snowflake_span_number(text, number) && !(*number >> bits);
}

uint32_t admin_dc(const struct store_header *header)
{
	int64_t dc = args.dc ? span_decimal(span_of(args.dc), INT32_MAX) : max64(config.dc, 0);

	if (!args.dc && config.dc == CONFIG_UNSET && header->dc_bits)
		die_usage("give --dc, or set dc in the configuration");
	if (dc >> header->dc_bits)
		die_usage("dc must be a number from 0 to %u", (1U << header->dc_bits) - 1);
	return dc;
}

/* "4", "0-7", "1,3,8-11". */
static bool mark_workers(struct span text, unsigned int bits, bool *marked)
{
	int64_t first, last;

	do {
		if (!take_number(&text, bits, &first))
			return false;
		last = first;
		if (snowflake_span_take(&text, "-") &&
		    (!take_number(&text, bits, &last) || last < first))
			return false;
		memset(marked + first, true, last - first + 1);
	} while (snowflake_span_take(&text, ","));
	return !span_length(text);
}

struct slot *admin_slots(const struct store_header *header, size_t *count)
{
	static struct slot slots[1 << RECORD_SLOT_BITS];
	static bool marked[1 << RECORD_SLOT_BITS];
	uint32_t dc = admin_dc(header), workers = 1U << header->worker_bits;

	for (char **word = args.words; *word; word++) {
		if (!mark_workers(span_of(*word), header->worker_bits, marked))
			die_usage("'%s' is not a list of workers from 0 to %u, such as 0-3,7",
				  *word, workers - 1);
	}
	*count = 0;
	for (uint32_t worker = 0; worker < workers; worker++) {
		if (marked[worker])
			slots[(*count)++] = (struct slot){ dc, worker };
	}
	return slots;
}
