// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/fields.h"
#include "base/text.h"
#include "decoder.h"

#define DAY_MS	     INT64_C(86400000)
#define YEAR_2010_MS INT64_C(1262304000000)

int decoder_set_layout(struct decoder *decoder, const char *text, struct snowflake_cause *cause)
{
	const char *variable = secure_getenv("SNOWFLAKE_LAYOUT");
	struct span name;

	decoder->origin = text ? LAYOUT_GIVEN : LAYOUT_FROM_VARIABLE;
	decoder->kind = SNOWFLAKE_KIND_SNOWFLAKE;
	decoder->all = false;
	if (!text && !(variable && *variable)) {
		decoder->origin = snowflake_default_layout(&decoder->layout) > 0 ?
					  LAYOUT_FROM_SOURCE :
					  LAYOUT_ASSUMED;
		return 0;
	}
	text = text ?: variable;
	name = snowflake_span_trim(text, strlen(text));
	if (snowflake_span_is(name, "ulid"))
		decoder->kind = SNOWFLAKE_KIND_ULID;
	else if (snowflake_span_is(name, "uuid"))
		decoder->kind = SNOWFLAKE_KIND_UUID;
	else if (snowflake_span_is(name, "all"))
		decoder->all = true;
	else
		return snowflake_parse_layout(text, &decoder->layout, cause);
	/* Any layout that holds all 64 bits. */
	return snowflake_parse_layout("discord", &decoder->layout, cause);
}

/* A signed column shows the top bit as a minus. */
static int parse_number(const struct decoder *decoder, struct span text, uint64_t *id,
			struct snowflake_cause *cause)
{
	struct span digits = text;
	int err;

	if (layout_bits(&decoder->layout) < 64 || decoder->encoding != SNOWFLAKE_ENCODING_DEC ||
	    !snowflake_span_take(&digits, "-") || digits.at == digits.end || !is_digit(*digits.at))
		return snowflake_parse_id(text.at, span_length(text), decoder->encoding, id, cause);
	err = snowflake_parse_id(digits.at, span_length(digits), decoder->encoding, id, cause);
	if (err)
		return err;
	if (*id > 1ULL << 63)
		return refuse(cause, EOVERFLOW, "too far below zero for 64 bits");
	*id = -*id;
	return 0;
}

int decoder_parse(const struct decoder *decoder, const char *text, size_t length,
		  struct id_bits *bits, struct snowflake_cause *cause)
{
	struct span span = snowflake_span_trim(text, length);
	enum snowflake_kind shape = snowflake_kind_by_shape(span);

	*bits = (struct id_bits){ .kind = decoder->kind ?: shape };
	/* The same 128 bits may be written either way: databases keep ULIDs in uuid columns. */
	switch (shape ?: decoder->kind) {
	case SNOWFLAKE_KIND_ULID:
		return snowflake_parse_ulid(text, length, bits->bytes, cause);
	case SNOWFLAKE_KIND_UUID:
		return snowflake_parse_uuid(text, length, bits->bytes, cause);
	default:
		return parse_number(decoder, span, &bits->id, cause);
	}
}

int decoder_decode(const struct decoder *decoder, const struct id_bits *bits,
		   struct snowflake_decoded *decoded, struct snowflake_cause *cause)
{
	const struct snowflake_layout *layout = &decoder->layout;
	struct snowflake_layout of_site;

	if (site_decides(decoder, bits) &&
	    !snowflake_parse_layout(bits->site_layout, &of_site, NULL))
		layout = &of_site;
	if (bits->kind == SNOWFLAKE_KIND_ULID)
		snowflake_decode_ulid(bits->bytes, decoded);
	else if (bits->kind == SNOWFLAKE_KIND_UUID)
		snowflake_decode_uuid(bits->bytes, decoded);
	else
		return snowflake_decode_id(bits->id, layout, decoded, cause);
	return 0;
}

bool decoder_is_plausible(const struct decoder *decoder, const struct snowflake_decoded *decoded)
{
	int64_t ms = decoded->unix_ms;

	return ms == SNOWFLAKE_NO_TIME ||
	       (ms >= YEAR_2010_MS && ms <= snowflake_now_ms() + DAY_MS &&
		(decoded->bits != 64 || ms >= decoder->layout.epoch_ms + DAY_MS));
}

size_t decoder_readings(const struct id_bits *bits, struct reading readings[MAX_READINGS])
{
	size_t layouts = bits->kind == SNOWFLAKE_KIND_SNOWFLAKE ? MAX_READINGS : 1;
	size_t count = 0, plausible = 0;
	struct decoder decoder = { .origin = LAYOUT_GIVEN };

	for (size_t i = 0; i < layouts && snowflake_layout_name(i); i++) {
		struct reading reading;
		size_t place;

		snowflake_parse_layout(snowflake_layout_name(i), &decoder.layout, NULL);
		if (decoder_decode(&decoder, bits, &reading.decoded, NULL))
			continue;
		reading.plausible = decoder_is_plausible(&decoder, &reading.decoded);
		place = reading.plausible ? plausible++ : count;
		memmove(&readings[place + 1], &readings[place],
			(count++ - place) * sizeof(reading));
		readings[place] = reading;
	}
	return count;
}
