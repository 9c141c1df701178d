/* SPDX-License-Identifier: MIT */
/* What the parsers share. They avoid <ctype.h>, which follows the caller's locale. */
#ifndef SNOWFLAKE_TEXT_H
#define SNOWFLAKE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "libsnowflake/decode.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

/* The bytes from @at up to @end. */
struct span {
	const char *at, *end;
};

static inline size_t span_length(struct span span)
{
	return (size_t)(span.end - span.at);
}

static inline size_t span_count(struct span span, char c)
{
	size_t count = 0;

	for (; span.at < span.end; span.at++)
		count += *span.at == c;
	return count;
}

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline char to_lower(char c)
{
	return c >= 'A' && c <= 'Z' ? (char)(c | 0x20) : c;
}

static inline bool is_letter(char c)
{
	return to_lower(c) >= 'a' && to_lower(c) <= 'z';
}

static inline bool is_printable(char c)
{
	return c >= ' ' && c <= '~';
}

/* Whether @text is 1 to @max printable characters. */
static inline bool is_name(const char *text, size_t max)
{
	size_t length = 0;

	while (length < max && is_printable(text[length]))
		length++;
	return length && !text[length];
}

/* For text from elsewhere, which must not steer a terminal or forge a line. Returns @text. */
static inline char *make_printable(char *text)
{
	for (char *at = text; *at; at++)
		*at = is_printable(*at) ? *at : '?';
	return text;
}

static inline uint64_t low_bits(unsigned int count)
{
	return count < 64 ? (1ULL << count) - 1 : UINT64_MAX;
}

static inline struct span span_of(const char *text)
{
	return (struct span){ text, text + strlen(text) };
}

/* Drops the blanks, quotes and trailing comma that come along with pasted text. */
struct span snowflake_span_trim(const char *text, size_t length);

/* Steps over @word, in either case, if the span starts with it. */
bool snowflake_span_take(struct span *span, const char *word);
bool snowflake_span_is(struct span span, const char *word);

/* Steps over digits and returns how many. The value sticks at INT64_MAX. */
size_t snowflake_span_number(struct span *span, int64_t *value);

/* The value of a span that is digits and nothing else, if that is at most @max; else -1. */
static inline int64_t span_decimal(struct span span, int64_t max)
{
	int64_t value;

	return snowflake_span_number(&span, &value) && span.at == span.end && value <= max ? value :
											     -1;
}

/* Near misses count, so that a refusal can say what a ULID or UUID should look like. */
enum snowflake_kind snowflake_kind_by_shape(struct span span);

void snowflake_explain(struct snowflake_cause *cause, const char *format, ...)
	__attribute__((format(printf, 2, 3), cold));

/* Says that the character at @at is no digit of @alphabet. */
void snowflake_explain_char(struct snowflake_cause *cause, struct span span, const char *at,
			    const char *alphabet);

#define refuse(cause, err, ...) (snowflake_explain(cause, __VA_ARGS__), -(err))

#endif /* SNOWFLAKE_TEXT_H */
