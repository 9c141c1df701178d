// SPDX-License-Identifier: MIT
/* Seeded properties of times, layouts and encodings. */
#include <inttypes.h>
#include <time.h>

#include <kselftest_harness.h>
#include <libsnowflake.h>

#include "seeded.h"

#define ROUNDS	   20000
#define YEAR_10000 253402300800000

TEST(every_encoding)
{
	for (unsigned int encoding = 0; snowflake_encoding_name(encoding); encoding++) {
		for (int i = 0; i < ROUNDS; i++) {
			char text[SNOWFLAKE_TEXT_SIZE];
			uint64_t id = any_id(), back = ~id;
			size_t length = snowflake_format_id(id, encoding, text);

			ASSERT_EQ(strlen(text), length);
			ASSERT_EQ(0, snowflake_parse_id(text, length, encoding, &back, NULL));
			ASSERT_EQ(id, back);
		}
	}
}

TEST(fixed_widths_sort_as_the_ids_do)
{
	for (int i = 0; i < ROUNDS; i++) {
		unsigned int encoding = i % 2 ? SNOWFLAKE_ENCODING_HEX : SNOWFLAKE_ENCODING_BASE32;
		char a_text[SNOWFLAKE_TEXT_SIZE], b_text[SNOWFLAKE_TEXT_SIZE];
		uint64_t a = any_id(), b = any_id();

		snowflake_format_id(a, encoding, a_text);
		snowflake_format_id(b, encoding, b_text);
		ASSERT_EQ(a < b, strcmp(a_text, b_text) < 0);
	}
}

TEST(ulids_and_uuids)
{
	struct snowflake_layout layout;

	ASSERT_EQ(0, snowflake_parse_layout("twitter", &layout, NULL));
	for (int i = 0; i < ROUNDS; i++) {
		uint64_t words[2] = { any(), any() };
		const uint8_t *bytes = (const uint8_t *)words;
		struct snowflake_decoded decoded;
		char text[SNOWFLAKE_TEXT_SIZE];
		size_t length =
			(i % 2 ? snowflake_format_ulid : snowflake_format_uuid)(bytes, text);
		unsigned int top = 128;

		ASSERT_EQ(0, snowflake_decode(text, length, &layout, 0, &decoded, NULL));
		ASSERT_EQ(0, memcmp(bytes, decoded.bytes, 16));
		ASSERT_STREQ(text, decoded.text);
		for (unsigned int j = 0; j < decoded.part_count; j++) {
			top -= decoded.parts[j].field.bits;
			ASSERT_EQ(top, decoded.parts[j].field.shift);
		}
		ASSERT_EQ(0, top);
	}
}

TEST(times_agree_with_libc)
{
	for (int i = 0; i < ROUNDS; i++) {
		int64_t ms = below(sizeof(time_t) == 8 ? YEAR_10000 : 1LL << 40), back;
		char ours[SNOWFLAKE_TIME_SIZE], theirs[64];
		time_t seconds = ms / 1000;
		size_t length = strftime(theirs, sizeof(theirs), "%FT%T", gmtime(&seconds));

		sprintf(theirs + length, ".%03dZ", (int)(ms % 1000));
		ASSERT_STREQ(theirs, snowflake_format_time(ms, ours));
		ASSERT_EQ(0, snowflake_parse_time(ours, &back, NULL));
		ASSERT_EQ(ms, back);
	}
}

TEST(extreme_times)
{
	char text[SNOWFLAKE_TIME_SIZE];

	EXPECT_STREQ("1969-12-31T23:59:59.999Z", snowflake_format_time(-1, text));
	EXPECT_STREQ("+010000-01-01T00:00:00.000Z", snowflake_format_time(YEAR_10000, text));
	EXPECT_STREQ("+292278994-08-17T07:12:55.807Z", snowflake_format_time(INT64_MAX, text));
	EXPECT_STREQ("-292275055-05-16T16:47:04.192Z", snowflake_format_time(INT64_MIN, text));
}

TEST(durations)
{
	static const char *const bad[] = {
		"", "10", "s", "1.5s", "-1s", "1M", "1w", "1s2", "1sec"
	};
	char text[SNOWFLAKE_TIME_SIZE];
	int64_t ms;

	EXPECT_STREQ("0 ms", snowflake_format_duration(0, text));
	EXPECT_STREQ("999 ms", snowflake_format_duration(999, text));
	EXPECT_STREQ("-1.8 s", snowflake_format_duration(-1899, text));
	EXPECT_STREQ("1 min", snowflake_format_duration(60999, text));
	EXPECT_STREQ("50 d 2 h", snowflake_format_duration(4327200000, text));
	EXPECT_STREQ("-292271023 y 16 d", snowflake_format_duration(INT64_MIN, text));

	ASSERT_EQ(0, snowflake_parse_duration(" 1d 1h30m5s7ms ", &ms, NULL));
	EXPECT_EQ(91805007, ms);
	EXPECT_EQ(-EOVERFLOW, snowflake_parse_duration("999999999999999d", &ms, NULL));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		EXPECT_EQ(-EINVAL, snowflake_parse_duration(bad[i], &ms, NULL));
}

static void any_layout_text(char *text)
{
	unsigned int count = 2 + below(7), left = 64, time_bits = 1 + below(44);
	bool named = count > 4 || below(2);

	text += sprintf(text, "%s%ux%dms", named ? "time:" : "", time_bits, 1 + (int)below(20));
	left -= time_bits;
	for (unsigned int i = 1; i < count; i++) {
		unsigned int bits = below(left + 1);

		text += named ? sprintf(text, ",longest_name_f%u:%u", i, bits) :
				sprintf(text, ",%u", bits);
		left -= bits;
	}
	sprintf(text, "@@%" PRIu64, below(4000000000));
}

/* Builds an id from random fields, and expects to get them back. */
static void check_layout(struct __test_metadata *_metadata, const char *name)
{
	uint64_t values[SNOWFLAKE_MAX_FIELDS], id = 0, low, high;
	struct snowflake_layout layout, again;
	struct snowflake_decoded decoded;
	unsigned int used = 0, time = 0, encoding = below(6);
	char text[SNOWFLAKE_TEXT_SIZE];
	int64_t ms;

	ASSERT_EQ(0, snowflake_parse_layout(name, &layout, NULL));
	ASSERT_EQ(0, snowflake_parse_layout(layout.name, &again, NULL));
	ASSERT_EQ(0, memcmp(&layout, &again, sizeof(layout)));
	for (unsigned int i = 0; i < layout.field_count; i++) {
		values[i] = below(1ULL << layout.fields[i].bits);
		id = id << layout.fields[i].bits | values[i];
		used += layout.fields[i].bits;
		time = layout.fields[i].role == SNOWFLAKE_ROLE_TIME ? i : time;
	}

	ASSERT_EQ(0, snowflake_decode(text, snowflake_format_id(id, encoding, text), &layout,
				      encoding, &decoded, NULL));
	ASSERT_EQ(layout.epoch_ms + (int64_t)values[time] * layout.tick_ms, decoded.unix_ms);
	for (unsigned int i = 0; i < layout.field_count; i++)
		ASSERT_EQ(values[i], decoded.parts[i + (used < 64)].value);
	if (used < 64)
		ASSERT_EQ(-EOVERFLOW,
			  snowflake_decode_id(id | 1ULL << used, &layout, &decoded, NULL));

	if (time) {
		ASSERT_EQ(-EINVAL, snowflake_bounds(&layout, 0, INT64_MAX, &low, &high, NULL));
		return;
	}
	/* The bounds of an instant hold its ids, and no others. */
	ASSERT_EQ(0,
		  snowflake_bounds(&layout, decoded.unix_ms, decoded.unix_ms, &low, &high, NULL));
	ASSERT_TRUE(low <= id && id <= high);
	ASSERT_EQ(1ULL << layout.fields[0].shift, high - low + 1);
	ASSERT_EQ(0, snowflake_id_time(&layout, low, &ms, NULL));
	ASSERT_EQ(decoded.unix_ms, ms);
	ASSERT_EQ(0, snowflake_id_time(&layout, high, &ms, NULL));
	ASSERT_EQ(decoded.unix_ms, ms);
}

TEST(every_built_in_layout)
{
	struct snowflake_layout layout;

	for (size_t i = 0; snowflake_layout_name(i); i++) {
		ASSERT_EQ(0, snowflake_parse_layout(snowflake_layout_name(i), &layout, NULL));
		ASSERT_STREQ(snowflake_layout_name(i), layout.name);
		for (int round = 0; round < ROUNDS / 10; round++)
			check_layout(_metadata, layout.name);
	}
}

TEST(custom_layouts)
{
	char text[256];

	for (int i = 0; i < ROUNDS; i++) {
		any_layout_text(text);
		check_layout(_metadata, text);
	}
}

TEST_HARNESS_MAIN
