/* SPDX-License-Identifier: MIT */
/* Ids as text. */
#ifndef LIBSNOWFLAKE_ENCODING_H
#define LIBSNOWFLAKE_ENCODING_H

#include <libsnowflake/api.h>
#include <libsnowflake/cause.h>

LIBSNOWFLAKE_BEGIN

/* Holds any id, ULID or UUID, with its NUL. */
#define SNOWFLAKE_TEXT_SIZE 40

enum snowflake_encoding {
	/* Input may also be hex after "0x". */
	SNOWFLAKE_ENCODING_DEC = 0,
	/* 16 digits. */
	SNOWFLAKE_ENCODING_HEX = 1,
	/* Crockford's alphabet, 13 digits, so that the text sorts as the ids do. */
	SNOWFLAKE_ENCODING_BASE32 = 2,
	SNOWFLAKE_ENCODING_BASE36 = 3,
	/* Flickr's alphabet. Letter case matters. */
	SNOWFLAKE_ENCODING_BASE58 = 4,
	/* Lower case only. */
	SNOWFLAKE_ENCODING_ZBASE32 = 5,
};

/* "dec", "hex", "base32", "base36", "base58", "zbase32", then NULL. */
const char *snowflake_encoding_name(unsigned int encoding);

/* One of those names, in either case. -EINVAL. */
int snowflake_parse_encoding(const char *text, unsigned int *encoding,
			     struct snowflake_cause *cause);

/* Each returns the length of the text, or 0 for an unknown encoding. */
size_t snowflake_format_id(uint64_t id, unsigned int encoding, char buf[SNOWFLAKE_TEXT_SIZE]);
size_t snowflake_format_ulid(const uint8_t bytes[16], char buf[SNOWFLAKE_TEXT_SIZE]);
size_t snowflake_format_uuid(const uint8_t bytes[16], char buf[SNOWFLAKE_TEXT_SIZE]);

/*
 * These take @length bytes of UTF-8 as people paste them: blanks, quotes, a
 * BOM and a trailing comma are ignored, and so are braces and "urn:uuid:" on a
 * UUID. -ENOMSG if nothing else is there, -EOVERFLOW if the value is too large,
 * -EINVAL otherwise. @bytes are in network order.
 */
int snowflake_parse_id(const char *text, size_t length, unsigned int encoding, uint64_t *id,
		       struct snowflake_cause *cause);
int snowflake_parse_ulid(const char *text, size_t length, uint8_t bytes[16],
			 struct snowflake_cause *cause);
int snowflake_parse_uuid(const char *text, size_t length, uint8_t bytes[16],
			 struct snowflake_cause *cause);

LIBSNOWFLAKE_END

#endif /* LIBSNOWFLAKE_ENCODING_H */
