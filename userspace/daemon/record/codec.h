/* SPDX-License-Identifier: MIT */
/* Headers and records as the text that every store keeps; docs/protocol.md has the format. */
#ifndef SNOWFLAKED_STORE_CODEC_H
#define SNOWFLAKED_STORE_CODEC_H

#include <stddef.h>

#include "record.h"

/* Room for the longest text and a NUL. */
#define CODEC_SIZE 4096

enum codec_error {
	CODEC_OK,
	CODEC_EMPTY,
	CODEC_FOREIGN,
	CODEC_NEWER,
	CODEC_CHECKSUM,
	CODEC_MALFORMED,
	CODEC_MISPLACED,
};

/* These return the length, or 0 for a value that the format cannot hold. */
size_t codec_encode_header(char text[CODEC_SIZE], const struct store_header *header);
size_t codec_encode_identity(char text[CODEC_SIZE], const struct store_identity *identity);
size_t codec_encode_memo(char text[CODEC_SIZE], const struct store_memo *memo);
size_t codec_encode_record(char text[CODEC_SIZE], struct slot slot, const struct record *record);

/* @text may be any bytes. The output is untouched unless the result is CODEC_OK. */
enum codec_error codec_decode_header(const char *text, size_t len, struct store_header *header);
enum codec_error codec_decode_identity(const char *text, size_t len,
				       struct store_identity *identity);
enum codec_error codec_decode_memo(const char *text, size_t len, struct store_memo *memo);
enum codec_error codec_decode_record(const char *text, size_t len, struct slot slot,
				     struct record *record);

/*
 * Reads the state and the tenure, if their lines are whole, from a corrupt record
 * that ends in a NUL. The rest of @record is zero. None of it can be trusted.
 */
void codec_salvage_record(const char *text, struct record *record);

/* Finishes a sentence that starts with the name of the value. */
const char *codec_strerror(enum codec_error error);

/* The CRC-32 of zlib and Ethernet. */
uint32_t codec_crc32(const char *data, size_t len);

#endif /* SNOWFLAKED_STORE_CODEC_H */
