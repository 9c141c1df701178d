// SPDX-License-Identifier: MIT
/*
 * A value has exactly one text. Decoding therefore reads leniently, encodes
 * what it read, and accepts only if that gives back the same bytes.
 */
#include "base/text.h"
#include "codec.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FORMAT	       1
#define HEADER_MAGIC   "snowflake-header "
#define IDENTITY_MAGIC "snowflake-identity "
#define MEMO_MAGIC     "snowflake-memo "
#define RECORD_MAGIC   "snowflake-record "
#define CHECKSUM_LINE  "crc32 %08" PRIx32 "\n"
#define CHECKSUM_LEN   (sizeof("crc32 01234567\n") - 1)

_Static_assert((RECORD_HISTORY + 1) * (RECORD_HOST_SIZE + 48) + 256 < CODEC_SIZE,
	       "the longest record must fit");

static const char *const state_names[] = {
	[RECORD_UNUSED] = "unused",
	[RECORD_HELD] = "held",
	[RECORD_RELEASED] = "released",
	[RECORD_RESERVED] = "reserved",
};

static const char *const stage_names[] = {
	[STAGE_WHOLE] = "whole",
	[STAGE_ARRIVING] = "arriving",
	[STAGE_LEAVING] = "leaving",
};

uint32_t codec_crc32(const char *data, size_t len)
{
	uint32_t crc = UINT32_MAX;

	while (len--) {
		crc ^= (unsigned char)*data++;
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	}
	return ~crc;
}

static bool valid_time(int64_t ms)
{
	return ms >= 0 && ms <= RECORD_TIME_MAX;
}

static bool valid_tenure(const struct tenure *tenure)
{
	return (!*tenure->host || is_name(tenure->host, RECORD_HOST_SIZE - 1)) &&
	       valid_time(tenure->start_ms) && valid_time(tenure->end_ms);
}

static bool valid_record(const struct record *record)
{
	if ((unsigned int)record->state > RECORD_RESERVED || record->history_len > RECORD_HISTORY)
		return false;
	for (unsigned int i = 0; i < record->history_len; i++) {
		if (!valid_tenure(&record->history[i]))
			return false;
	}
	return valid_tenure(&record->tenure) && valid_time(record->renew_ms) &&
	       record->booted_ms >= -RECORD_TIME_MAX && record->booted_ms <= RECORD_TIME_MAX;
}

static bool valid_header(const struct store_header *header)
{
	int slot_bits = header->dc_bits + header->worker_bits;

	return valid_time(header->epoch_ms) && valid_time(header->floor_ms) && header->time_bits &&
	       slot_bits <= RECORD_SLOT_BITS &&
	       header->time_bits + slot_bits + header->seq_bits <= 63;
}

static bool valid_id(const char *id)
{
	return strspn(id, "0123456789abcdef") == STORE_ID_SIZE - 1;
}

static void __printf(3, 4) put(char *text, size_t *len, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	*len += vsnprintf(text + *len, CODEC_SIZE - *len, fmt, args);
	va_end(args);
}

static void put_tenure(char *text, size_t *len, const char *name, const struct tenure *tenure)
{
	put(text, len, "%s %" PRId64 " %" PRId64 " \"%s\"\n", name, tenure->start_ms,
	    tenure->end_ms, tenure->host);
}

static void put_header(char *text, size_t *len, const char *magic,
		       const struct store_header *header)
{
	put(text, len, "%s%d\n", magic, FORMAT);
	put(text, len, "epoch_ms %" PRId64 "\n", header->epoch_ms);
	put(text, len, "floor_ms %" PRId64 "\n", header->floor_ms);
	put(text, len, "bits %u %u %u %u\n", header->time_bits, header->dc_bits,
	    header->worker_bits, header->seq_bits);
}

size_t codec_encode_header(char text[CODEC_SIZE], const struct store_header *header)
{
	size_t len = 0;

	if (!valid_header(header))
		return 0;
	put_header(text, &len, HEADER_MAGIC, header);
	put(text, &len, CHECKSUM_LINE, codec_crc32(text, len));
	return len;
}

size_t codec_encode_identity(char text[CODEC_SIZE], const struct store_identity *identity)
{
	bool leaving = identity->stage == STAGE_LEAVING;
	size_t len = 0;

	if (!valid_id(identity->id) || !valid_id(identity->place) ||
	    (leaving && !valid_id(identity->successor)))
		return 0;
	put(text, &len, IDENTITY_MAGIC "%d\n", FORMAT);
	put(text, &len, "id %s\nplace %s\n", identity->id, identity->place);
	put(text, &len, "stage %s\n", stage_names[identity->stage]);
	if (leaving)
		put(text, &len, "successor %s\n", identity->successor);
	put(text, &len, CHECKSUM_LINE, codec_crc32(text, len));
	return len;
}

size_t codec_encode_memo(char text[CODEC_SIZE], const struct store_memo *memo)
{
	size_t len = 0;

	if (!valid_header(&memo->header) || !valid_time(memo->window_ms))
		return 0;
	put_header(text, &len, MEMO_MAGIC, &memo->header);
	put(text, &len, "window_ms %" PRId64 "\n", memo->window_ms);
	put(text, &len, CHECKSUM_LINE, codec_crc32(text, len));
	return len;
}

size_t codec_encode_record(char text[CODEC_SIZE], struct slot slot, const struct record *record)
{
	size_t len = 0;

	if (!valid_record(record))
		return 0;
	put(text, &len, RECORD_MAGIC "%d\n", FORMAT);
	put(text, &len, "slot %" PRIu32 " %" PRIu32 "\n", slot.dc, slot.worker);
	put(text, &len, "state %s\ntoken ", state_names[record->state]);
	for (size_t i = 0; i < sizeof(record->token); i++)
		put(text, &len, "%02x", record->token[i]);
	put(text, &len, "\nrenew_ms %" PRId64 "\n", record->renew_ms);
	put(text, &len, "booted_ms %" PRId64 "\n", record->booted_ms);
	put_tenure(text, &len, "tenure", &record->tenure);
	for (unsigned int i = 0; i < record->history_len; i++)
		put_tenure(text, &len, "earlier", &record->history[i]);
	put(text, &len, CHECKSUM_LINE, codec_crc32(text, len));
	return len;
}

static bool skip(char **at, const char *word)
{
	if (strncmp(*at, word, strlen(word)) != 0)
		return false;
	*at += strlen(word);
	return true;
}

static int64_t number(char **at, const char *before)
{
	skip(at, before);
	return strtoll(*at, at, 10);
}

static void take_tenure(char **at, struct tenure *tenure)
{
	size_t len;

	tenure->start_ms = number(at, "");
	tenure->end_ms = number(at, "");
	skip(at, " \"");
	len = strcspn(*at, "\n");
	if (len && len <= sizeof(tenure->host))
		memcpy(tenure->host, *at, len - 1);
	*at += len;
}

static void take_token(char **at, uint8_t *token)
{
	skip(at, "\ntoken ");
	if (strnlen(*at, 2 * SNOWFLAKE_TOKEN_SIZE) < 2 * SNOWFLAKE_TOKEN_SIZE)
		return;
	for (int i = 0; i < SNOWFLAKE_TOKEN_SIZE; i++, *at += 2) {
		char pair[] = { (*at)[0], (*at)[1], 0 };

		token[i] = strtoul(pair, NULL, 16);
	}
}

/* Checks the first and the last line, and leaves *@at after the format version in @copy. */
static enum codec_error unwrap(const char *text, size_t len, const char *magic,
			       char copy[CODEC_SIZE], char **at)
{
	size_t kept = len < CODEC_SIZE ? len : CODEC_SIZE - 1;
	char line[CHECKSUM_LEN + 1];
	const char *last;
	bool sealed;

	if (!len)
		return CODEC_EMPTY;
	memcpy(copy, text, kept);
	copy[kept] = 0;
	*at = copy;
	if (!skip(at, magic))
		return CODEC_FOREIGN;
	last = text + len - CHECKSUM_LEN;
	snprintf(line, sizeof(line), CHECKSUM_LINE, codec_crc32(text, len - CHECKSUM_LEN));
	sealed = !memcmp(last, line, CHECKSUM_LEN);
	/* Under a checksum that is wrong, a later format is only a damaged digit. */
	if (number(at, "") > FORMAT && (sealed || memcmp(last, "crc32 ", 6) != 0))
		return CODEC_NEWER;
	return sealed ? CODEC_OK : CODEC_CHECKSUM;
}

static void take_header(char **at, struct store_header *header)
{
	header->epoch_ms = number(at, "\nepoch_ms");
	header->floor_ms = number(at, "\nfloor_ms");
	header->time_bits = number(at, "\nbits");
	header->dc_bits = number(at, "");
	header->worker_bits = number(at, "");
	header->seq_bits = number(at, "");
}

enum codec_error codec_decode_header(const char *text, size_t len, struct store_header *header)
{
	struct store_header found = { 0 };
	char copy[CODEC_SIZE], *at;
	enum codec_error error = unwrap(text, len, HEADER_MAGIC, copy, &at);

	if (error)
		return error;
	take_header(&at, &found);
	if (codec_encode_header(copy, &found) != len || memcmp(copy, text, len) != 0)
		return CODEC_MALFORMED;
	*header = found;
	return CODEC_OK;
}

enum codec_error codec_decode_identity(const char *text, size_t len,
				       struct store_identity *identity)
{
	struct store_identity found = { 0 };
	char copy[CODEC_SIZE], stage[16] = "", *at;
	enum codec_error error = unwrap(text, len, IDENTITY_MAGIC, copy, &at);

	if (error)
		return error;
	if (sscanf(at, " id %32s place %32s stage %15s successor %32s", found.id, found.place,
		   stage, found.successor) < 3)
		return CODEC_MALFORMED;
	while (found.stage < STAGE_LEAVING && strcmp(stage, stage_names[found.stage]) != 0)
		found.stage++;
	if (codec_encode_identity(copy, &found) != len || memcmp(copy, text, len) != 0)
		return CODEC_MALFORMED;
	*identity = found;
	return CODEC_OK;
}

enum codec_error codec_decode_memo(const char *text, size_t len, struct store_memo *memo)
{
	struct store_memo found = { 0 };
	char copy[CODEC_SIZE], *at;
	enum codec_error error = unwrap(text, len, MEMO_MAGIC, copy, &at);

	if (error)
		return error;
	take_header(&at, &found.header);
	found.window_ms = number(&at, "\nwindow_ms");
	if (codec_encode_memo(copy, &found) != len || memcmp(copy, text, len) != 0)
		return CODEC_MALFORMED;
	*memo = found;
	return CODEC_OK;
}

enum codec_error codec_decode_record(const char *text, size_t len, struct slot slot,
				     struct record *record)
{
	struct record found = { 0 };
	char copy[CODEC_SIZE], *at;
	enum codec_error error = unwrap(text, len, RECORD_MAGIC, copy, &at);
	struct slot named;

	if (error)
		return error;
	named.dc = number(&at, "\nslot");
	named.worker = number(&at, "");
	skip(&at, "\nstate ");
	while (found.state < RECORD_RESERVED &&
	       strncmp(at, state_names[found.state], strlen(state_names[found.state])) != 0)
		found.state++;
	skip(&at, state_names[found.state]);
	take_token(&at, found.token);
	found.renew_ms = number(&at, "\nrenew_ms");
	found.booted_ms = number(&at, "\nbooted_ms");
	skip(&at, "\ntenure");
	take_tenure(&at, &found.tenure);
	while (found.history_len < RECORD_HISTORY && skip(&at, "\nearlier"))
		take_tenure(&at, &found.history[found.history_len++]);

	if (codec_encode_record(copy, named, &found) != len || memcmp(copy, text, len) != 0)
		return CODEC_MALFORMED;
	if (named.dc != slot.dc || named.worker != slot.worker)
		return CODEC_MISPLACED;
	*record = found;
	return CODEC_OK;
}

void codec_salvage_record(const char *text, struct record *record)
{
	char *at = strstr(text, "\ntenure "), line[32];

	*record = (struct record){ 0 };
	for (enum record_state state = RECORD_HELD; state <= RECORD_RESERVED; state++) {
		snprintf(line, sizeof(line), "\nstate %s\n", state_names[state]);
		if (strstr(text, line))
			record->state = state;
	}
	if (at && skip(&at, "\ntenure"))
		take_tenure(&at, &record->tenure);
	if (!at || *at != '\n' || !valid_tenure(&record->tenure))
		record->tenure = (struct tenure){ 0 };
	/* Its state and its end say nothing about the slot's use. */
	if (record_is_closed(record))
		*record = (struct record){ 0 };
}

const char *codec_strerror(enum codec_error error)
{
	static const char *const phrases[] = {
		[CODEC_OK] = "is sound",
		[CODEC_EMPTY] = "is corrupt: it is empty",
		[CODEC_FOREIGN] = "is corrupt: it does not start as snowflaked writes it",
		[CODEC_NEWER] = "has a newer format than this release reads: upgrade snowflaked",
		[CODEC_CHECKSUM] =
			"is corrupt: its checksum is wrong, so it was cut short or changed",
		[CODEC_MALFORMED] = "is corrupt: a field is missing, malformed or out of range",
		[CODEC_MISPLACED] = "is corrupt: it is the record of another slot",
	};

	return phrases[error];
}
