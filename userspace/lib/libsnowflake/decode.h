/* SPDX-License-Identifier: MIT */
/* Taking ids, ULIDs and UUIDs apart. It needs no device. */
#ifndef LIBSNOWFLAKE_DECODE_H
#define LIBSNOWFLAKE_DECODE_H

#include <libsnowflake/encoding.h>
#include <libsnowflake/layout.h>

LIBSNOWFLAKE_BEGIN

enum snowflake_kind {
	SNOWFLAKE_KIND_SNOWFLAKE = 0,
	SNOWFLAKE_KIND_ULID = 1,
	SNOWFLAKE_KIND_UUID = 2,
};

/* The unix_ms of a UUID that holds no time: all but versions 1, 6 and 7. */
#define SNOWFLAKE_NO_TIME INT64_MIN

struct snowflake_part {
	struct snowflake_field field;
	/*
	 * The value for people: decimal, or "0x" and hex for a UUID's node and
	 * for random bits. Write a value of over 53 bits to JSON as this string.
	 */
	char text[SNOWFLAKE_TEXT_SIZE];
	uint32_t pad;
	/* The low 64 bits of the value. */
	uint64_t value;
};

/**
 * struct snowflake_decoded - an id and its parts
 * @text: the id in decimal, the ULID in upper case or the UUID in lower case
 * @layout: the layout's name, "ulid", "uuid7" and so on, or "uuid" if it has no version
 * @unix_ms: when it was made, or SNOWFLAKE_NO_TIME
 * @id: a 64-bit id, else 0
 * @bytes: a ULID or UUID, else zeroes
 * @kind: enum snowflake_kind
 * @bits: 64 or 128
 * @part_count: how many of @parts are filled
 * @pad: zero
 * @parts: from high to low, covering each bit once; then any SNOWFLAKE_ROLE_FOLDED
 * @reserved: zero
 */
struct snowflake_decoded {
	char text[SNOWFLAKE_TEXT_SIZE];
	char layout[208];
	int64_t unix_ms;
	uint64_t id;
	uint8_t bytes[16];
	uint32_t kind;
	uint32_t bits;
	uint32_t part_count;
	uint32_t pad;
	struct snowflake_part parts[SNOWFLAKE_MAX_FIELDS + 2];
	uint64_t reserved[4];
};

/*
 * Decodes pasted text. ULIDs and UUIDs are known by their shape; anything else
 * is an id in @encoding and @layout. Input and errors as for snowflake_parse_id().
 */
int snowflake_decode(const char *text, size_t length, const struct snowflake_layout *layout,
		     unsigned int encoding, struct snowflake_decoded *decoded,
		     struct snowflake_cause *cause);

/* The same for values. -EOVERFLOW if @id has bits that the layout lacks. */
int snowflake_decode_id(uint64_t id, const struct snowflake_layout *layout,
			struct snowflake_decoded *decoded, struct snowflake_cause *cause);
void snowflake_decode_ulid(const uint8_t bytes[16], struct snowflake_decoded *decoded);
void snowflake_decode_uuid(const uint8_t bytes[16], struct snowflake_decoded *decoded);

LIBSNOWFLAKE_END

#endif /* LIBSNOWFLAKE_DECODE_H */
