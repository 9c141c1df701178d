// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <string.h>

#include "admin.h"
#include "daemon/privileges.h"

void admin_store_failed(const char *doing)
{
	die("store %s: cannot %s: %s", store_name(store), doing, store_message(store));
}

struct store_header admin_header(void)
{
	struct store_header header;
	enum store_result result;

	privileges_drop();
	result = store_header(store, &header);
	if (result == STORE_MISSING)
		die("store %s is missing (%s); if it is new, run 'snowflaked init'",
		    store_name(store), store_message(store));
	if (result)
		admin_store_failed("read the header");
	return header;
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

int64_t admin_floor(const struct arguments *args, const struct store_header *header,
		    int64_t otherwise_ms)
{
	struct snowflake_cause cause;
	int64_t ms = otherwise_ms;

	if (args->floor && args->after_id)
		die_usage("give --floor or --after-id, not both");
	if (args->floor && snowflake_parse_time(args->floor, &ms, &cause))
		die_usage("--floor: %s", cause.text);
	if (args->after_id) {
		admin_id(args->after_id, header, &ms);
		ms++;
	}
	if (ms < 0 || ms > RECORD_TIME_MAX || max64(ms - header->epoch_ms, 0) >> header->time_bits)
		die("no id of the layout %s is as late as %s", LAYOUT_TEXT(header), TIME_TEXT(ms));
	return ms;
}

static bool take_number(const char **text, unsigned int bits, uint32_t *number)
{
	unsigned long value;
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	value = strtoul(*text, &end, 10);
	*text = end;
	*number = value;
	return !(value >> bits);
}

uint32_t admin_dc(const struct arguments *args, const struct store_header *header)
{
	const char *text = args->dc;
	uint32_t dc = max64(config.dc, 0);

	if (!text && config.dc == CONFIG_UNSET && header->dc_bits)
		die_usage("give --dc, or set dc in the configuration");
	if (text ? !take_number(&text, header->dc_bits, &dc) || *text : dc >> header->dc_bits)
		die_usage("dc must be a number from 0 to %u", (1U << header->dc_bits) - 1);
	return dc;
}

/* "4", "0-7", "1,3,8-11". */
static bool mark_workers(const char *text, unsigned int bits, bool *marked)
{
	uint32_t first, last;

	do {
		if (!take_number(&text, bits, &first))
			return false;
		last = first;
		if (*text == '-') {
			text++;
			if (!take_number(&text, bits, &last) || last < first)
				return false;
		}
		memset(marked + first, true, last - first + 1);
	} while (*text++ == ',');
	return !text[-1];
}

int admin_each_slot(const struct arguments *args, const struct store_header *header,
		    bool (*change)(struct slot slot, const void *context), const void *context)
{
	static bool marked[1 << RECORD_SLOT_BITS];
	struct slot slot = { .dc = admin_dc(args, header) };
	uint32_t count = 1U << header->worker_bits;
	int status = EXIT_SUCCESS;

	for (char **word = args->words; *word; word++) {
		if (!mark_workers(*word, header->worker_bits, marked))
			die_usage("'%s' is not a list of workers from 0 to %u, such as 0-3,7",
				  *word, count - 1);
	}
	for (; slot.worker < count; slot.worker++) {
		if (marked[slot.worker] && !change(slot, context))
			status = EXIT_FAILURE;
	}
	return status;
}
