// SPDX-License-Identifier: MIT
/* The stored values: whatever decodes is safe to print, and encodes to the same text. */
#include <stdio.h>

#include "../../userspace/daemon/record/codec.h"
#include "fuzz.h"

static void check_tenure(const struct tenure *tenure)
{
	assert(memchr(tenure->host, 0, sizeof(tenure->host)));
	for (const char *at = tenure->host; *at; at++)
		assert(*at >= ' ' && *at <= '~');
	assert(tenure->start_ms >= 0 && tenure->start_ms <= RECORD_TIME_MAX);
	assert(tenure->end_ms >= 0 && tenure->end_ms <= RECORD_TIME_MAX);
}

static void decode(const char *text, size_t len)
{
	const struct slot slot = { 1, 4 };
	char again[CODEC_SIZE];
	struct store_header header;
	char *terminated = strndup(text, len);
	struct store_identity identity;
	struct store_memo memo;
	struct record record;

	assert(terminated);
	codec_salvage_record(terminated, &record);
	check_tenure(&record.tenure);
	free(terminated);
	if (!codec_decode_identity(text, len, &identity))
		assert(codec_encode_identity(again, &identity) == len && !memcmp(again, text, len));
	if (!codec_decode_memo(text, len, &memo))
		assert(codec_encode_memo(again, &memo) == len && !memcmp(again, text, len));
	if (!codec_decode_header(text, len, &header)) {
		assert(header.dc_bits + header.worker_bits <= RECORD_SLOT_BITS);
		assert(codec_encode_header(again, &header) == len && !memcmp(again, text, len));
	}
	if (!codec_decode_record(text, len, slot, &record)) {
		assert(record.state <= RECORD_RESERVED && record.history_len <= RECORD_HISTORY);
		check_tenure(&record.tenure);
		for (unsigned int i = 0; i < record.history_len; i++)
			check_tenure(&record.history[i]);
		assert(codec_encode_record(again, slot, &record) == len);
		assert(!memcmp(again, text, len));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size_t room = size + sizeof("crc32 01234567\n");
	char *sealed = malloc(room);

	assert(sealed);
	decode((const char *)data, size);

	/* No mutation would get past the checksum. */
	memcpy(sealed, data, size);
	snprintf(sealed + size, room - size, "crc32 %08x\n", codec_crc32(sealed, size));
	decode(sealed, room - 1);
	free(sealed);
	return 0;
}
