/* SPDX-License-Identifier: MIT */
/*
 * Ids, ULIDs and UUIDs as the tools take them from people. Nothing here prints or exits. Errors are
 * those of snowflake_parse_id(), and a @cause may be NULL.
 */
#ifndef COMMON_DECODER_H
#define COMMON_DECODER_H

#include <stdbool.h>

#include <libsnowflake.h>

enum layout_origin {
	LAYOUT_GIVEN,
	LAYOUT_FROM_VARIABLE,
	LAYOUT_FROM_SOURCE,
	/* Twitter's, for want of any other. */
	LAYOUT_ASSUMED,
};

/* How to read ids. Start with zeroes, and call decoder_set_layout(). */
struct decoder {
	struct snowflake_layout layout;
	enum layout_origin origin;
	/* A ULID or UUID accepts nothing else; SNOWFLAKE_KIND_SNOWFLAKE goes by the shape. */
	enum snowflake_kind kind;
	unsigned int encoding;
	/* The layout was "all": use decoder_readings(). */
	bool all;
};

/* The bits of an id, before a layout gives them a meaning. */
struct id_bits {
	enum snowflake_kind kind;
	uint64_t id;
	uint8_t bytes[SNOWFLAKE_UID_SIZE];
	/* The layout of the site in whose URL it stood, or NULL. */
	const char *site_layout;
};

/*
 * @text is what snowflake_parse_layout() takes, "ulid", "uuid" or "all". NULL stands for
 * $SNOWFLAKE_LAYOUT, else the source's layout, else Twitter's.
 */
int decoder_set_layout(struct decoder *decoder, const char *text, struct snowflake_cause *cause);

/* @text must be one id and no more. In a layout of 64 bits it may be negative. */
int decoder_parse(const struct decoder *decoder, const char *text, size_t length,
		  struct id_bits *bits, struct snowflake_cause *cause);

/* The layout is the one that was given, else that of the id's site, else the default. */
int decoder_decode(const struct decoder *decoder, const struct id_bits *bits,
		   struct snowflake_decoded *decoded, struct snowflake_cause *cause);

static inline bool site_decides(const struct decoder *decoder, const struct id_bits *bits)
{
	return bits->site_layout && decoder->origin != LAYOUT_GIVEN;
}

/* The time is after 2009 and the layout's first day, and at most a day ahead. */
bool decoder_is_plausible(const struct decoder *decoder, const struct snowflake_decoded *decoded);

#define MAX_READINGS 8

struct reading {
	struct snowflake_decoded decoded;
	bool plausible;
};

/*
 * The id under each built-in layout that holds it, the plausible readings first. A ULID or UUID
 * has one reading. Returns their number.
 */
size_t decoder_readings(const struct id_bits *bits, struct reading readings[MAX_READINGS]);

#endif /* COMMON_DECODER_H */
