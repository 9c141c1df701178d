// SPDX-License-Identifier: MIT
/* Taking ids, ULIDs and UUIDs apart. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/fields.h"
#include "base/text.h"

/* UUID versions 1 and 6 count 100 ns from 1582-10-15. */
#define GREGORIAN_EPOCH_MS INT64_C(-12219292800000)

#define FIELD(name, shift, bits, role)                      \
	{                                                   \
		name, shift, bits, SNOWFLAKE_ROLE_##role, 0 \
	}
#define VERSION FIELD("version", 76, 4, FORMAT)
#define VARIANT FIELD("variant", 62, 2, FORMAT)

/* Each list ends with the field that holds bit 0. */
static const struct snowflake_field ulid_fields[] = {
	FIELD("timestamp", 80, 48, TIME),
	FIELD("random", 0, 80, RANDOM),
};

static const struct snowflake_field uuid1_fields[] = {
	FIELD("time_low", 96, 32, TIME),
	FIELD("time_mid", 80, 16, TIME),
	VERSION,
	FIELD("time_high", 64, 12, TIME),
	VARIANT,
	FIELD("clock_seq", 48, 14, SEQUENCE),
	FIELD("node", 0, 48, SLOT),
};

static const struct snowflake_field uuid4_fields[] = {
	FIELD("random_a", 80, 48, RANDOM), VERSION, FIELD("random_b", 64, 12, RANDOM), VARIANT,
	FIELD("random_c", 0, 62, RANDOM),
};

static const struct snowflake_field uuid6_fields[] = {
	FIELD("time_high", 96, 32, TIME),
	FIELD("time_mid", 80, 16, TIME),
	VERSION,
	FIELD("time_low", 64, 12, TIME),
	VARIANT,
	FIELD("clock_seq", 48, 14, SEQUENCE),
	FIELD("node", 0, 48, SLOT),
};

static const struct snowflake_field uuid7_fields[] = {
	FIELD("timestamp", 80, 48, TIME), VERSION, FIELD("rand_a", 64, 12, RANDOM), VARIANT,
	FIELD("rand_b", 0, 62, RANDOM),
};

static const struct snowflake_field other_version_fields[] = {
	FIELD("data_a", 80, 48, RANDOM), VERSION, FIELD("data_b", 64, 12, RANDOM), VARIANT,
	FIELD("data_c", 0, 62, RANDOM),
};

static const struct snowflake_field other_variant_fields[] = {
	FIELD("data", 0, 128, RANDOM),
};

static void add_part(struct snowflake_decoded *decoded, struct snowflake_field field)
{
	struct snowflake_part *part = &decoded->parts[decoded->part_count++];

	part->field = field;
	part->value = decoded->id >> field.shift & low_bits(field.bits);
	snowflake_format_id(part->value, SNOWFLAKE_ENCODING_DEC, part->text);
}

static void add_node(struct snowflake_decoded *decoded, const struct snowflake_layout *layout)
{
	const struct snowflake_field *dc = &layout->fields[1], *worker = &layout->fields[2];
	struct snowflake_field node = FIELD("node", worker->shift, dc->bits + worker->bits, FOLDED);

	if (layout->field_count == 4 && !strcmp(dc->name, "dc") &&
	    !strcmp(worker->name, "worker") && strcmp(layout->fields[3].name, node.name) != 0)
		add_part(decoded, node);
}

int snowflake_decode_id(uint64_t id, const struct snowflake_layout *layout,
			struct snowflake_decoded *decoded, struct snowflake_cause *cause)
{
	uint8_t used = layout_bits(layout);
	int64_t unix_ms;
	int err = snowflake_id_time(layout, id, &unix_ms, cause);

	if (err)
		return err;
	*decoded = (struct snowflake_decoded){ .unix_ms = unix_ms, .id = id, .bits = 64 };
	memcpy(decoded->layout, layout->name, sizeof(decoded->layout));
	if (used == 63)
		add_part(decoded, (struct snowflake_field)FIELD("sign", 63, 1, UNUSED));
	else if (used < 63)
		add_part(decoded, (struct snowflake_field)FIELD("unused", used, 64 - used, UNUSED));
	for (unsigned int i = 0; i < layout->field_count; i++)
		add_part(decoded, layout->fields[i]);
	add_node(decoded, layout);
	snowflake_format_id(id, SNOWFLAKE_ENCODING_DEC, decoded->text);
	return 0;
}

/* At most 64 bits of a 128-bit value. */
static uint64_t extract(const uint8_t bytes[16], unsigned int shift, unsigned int bits)
{
	uint64_t value = 0;

	for (unsigned int bit = shift + bits; bit-- > shift;)
		value = value << 1 | (bytes[15 - bit / 8] >> bit % 8 & 1);
	return value;
}

static void split_wide(const uint8_t bytes[16], unsigned int kind,
		       const struct snowflake_field *field, struct snowflake_decoded *decoded)
{
	struct snowflake_decoded out = { .unix_ms = SNOWFLAKE_NO_TIME, .kind = kind, .bits = 128 };

	memcpy(out.bytes, bytes, sizeof(out.bytes));
	do {
		struct snowflake_part *part = &out.parts[out.part_count++];
		unsigned int low = field->bits < 64 ? field->bits : 64, high = field->bits - low;

		part->field = *field;
		part->value = extract(bytes, field->shift, low);
		if (high)
			snprintf(part->text, sizeof(part->text), "0x%0*" PRIx64 "%016" PRIx64,
				 (int)(high / 4 % 17), extract(bytes, field->shift + low, high),
				 part->value);
		else if (field->role == SNOWFLAKE_ROLE_RANDOM || field->role == SNOWFLAKE_ROLE_SLOT)
			snprintf(part->text, sizeof(part->text), "0x%0*" PRIx64, (int)(low + 3) / 4,
				 part->value);
		else
			snprintf(part->text, sizeof(part->text), "%" PRIu64, part->value);
	} while (field++->shift);
	*decoded = out;
}

void snowflake_decode_ulid(const uint8_t bytes[16], struct snowflake_decoded *decoded)
{
	split_wide(bytes, SNOWFLAKE_KIND_ULID, ulid_fields, decoded);
	decoded->unix_ms = (int64_t)decoded->parts->value;
	snprintf(decoded->layout, sizeof(decoded->layout), "ulid");
	snowflake_format_ulid(decoded->bytes, decoded->text);
}

void snowflake_decode_uuid(const uint8_t bytes[16], struct snowflake_decoded *decoded)
{
	static const struct snowflake_field *const by_version[16] = {
		[0] = other_variant_fields, [1] = uuid1_fields, [4] = uuid4_fields,
		[6] = uuid6_fields,	    [7] = uuid7_fields,
	};
	/* Only RFC 9562's variant has versions. */
	unsigned int version = bytes[8] >> 6 == 2 ? bytes[6] >> 4 : 0;
	const struct snowflake_part *parts = decoded->parts;
	uint64_t ticks;

	split_wide(bytes, SNOWFLAKE_KIND_UUID, by_version[version] ?: other_version_fields,
		   decoded);
	snprintf(decoded->layout, sizeof(decoded->layout), "uuid%.0u", version);
	snowflake_format_uuid(decoded->bytes, decoded->text);
	if (version == 7) {
		decoded->unix_ms = (int64_t)parts[0].value;
	} else if (version == 1 || version == 6) {
		ticks = version == 1 ?
				parts[3].value << 48 | parts[1].value << 32 | parts[0].value :
				parts[0].value << 28 | parts[1].value << 12 | parts[3].value;
		decoded->unix_ms = GREGORIAN_EPOCH_MS + (int64_t)(ticks / 10000);
	}
}

int snowflake_decode(const char *text, size_t length, const struct snowflake_layout *layout,
		     unsigned int encoding, struct snowflake_decoded *decoded,
		     struct snowflake_cause *cause)
{
	uint8_t bytes[16];
	uint64_t id;
	int err;

	switch (snowflake_kind_by_shape(snowflake_span_trim(text, length))) {
	case SNOWFLAKE_KIND_ULID:
		err = snowflake_parse_ulid(text, length, bytes, cause);
		if (!err)
			snowflake_decode_ulid(bytes, decoded);
		return err;
	case SNOWFLAKE_KIND_UUID:
		err = snowflake_parse_uuid(text, length, bytes, cause);
		if (!err)
			snowflake_decode_uuid(bytes, decoded);
		return err;
	default:
		err = snowflake_parse_id(text, length, encoding, &id, cause);
		return err ?: snowflake_decode_id(id, layout, decoded, cause);
	}
}
