// SPDX-License-Identifier: MIT
/* Ids, ULIDs and UUIDs to text and back. */
#include <errno.h>
#include <string.h>

#include "base/decimal.h"
#include "libsnowflake/encoding.h"

#define ULID_LENGTH 26

static const struct encoding {
	const char *name, *digits, *digit_noun;
	uint8_t base, width;
	bool any_case;
} encodings[] = {
	[SNOWFLAKE_ENCODING_DEC] = { "dec", "0123456789", "a decimal digit", 10, 1, false },
	[SNOWFLAKE_ENCODING_HEX] = { "hex", "0123456789abcdef", "a hex digit", 16, 16, true },
	[SNOWFLAKE_ENCODING_BASE32] = { "base32", "0123456789ABCDEFGHJKMNPQRSTVWXYZ",
					"in base32, which has no I, L, O or U", 32, 13, true },
	[SNOWFLAKE_ENCODING_BASE36] = { "base36", "0123456789abcdefghijklmnopqrstuvwxyz",
					"in base36", 36, 1, true },
	[SNOWFLAKE_ENCODING_BASE58] = { "base58",
					"123456789abcdefghijkmnopqrstuvwxyzABCDEFGHJKLMNPQRSTUVWXYZ",
					"in base58, which has no 0, I, O or l", 58, 1, false },
	[SNOWFLAKE_ENCODING_ZBASE32] = { "zbase32", "ybndrfg8ejkmcpqxot1uwisza345h769",
					 "in zbase32, which is lower case and has no 0, 2, l or v",
					 32, 1, false },
};

const char *snowflake_encoding_name(unsigned int encoding)
{
	return encoding < ARRAY_SIZE(encodings) ? encodings[encoding].name : NULL;
}

int snowflake_parse_encoding(const char *text, unsigned int *encoding,
			     struct snowflake_cause *cause)
{
	struct span span = snowflake_span_trim(text, strlen(text));

	for (unsigned int i = 0; i < ARRAY_SIZE(encodings); i++) {
		if (snowflake_span_is(span, encodings[i].name)) {
			*encoding = i;
			return 0;
		}
	}
	return refuse(cause, EINVAL,
		      "unknown encoding; choose dec, hex, base32, base36, base58 or zbase32");
}

/* -1 if @c is no digit. */
static int digit_value(unsigned int encoding, char c)
{
	const struct encoding *code = &encodings[encoding];
	const char *found = memchr(code->digits, c, code->base);

	if (!found && code->any_case && is_letter(c))
		found = memchr(code->digits, c ^ 0x20, code->base);
	return found ? (int)(found - code->digits) : -1;
}

size_t snowflake_format_id(uint64_t id, unsigned int encoding, char buf[SNOWFLAKE_TEXT_SIZE])
{
	char digits[20], *end = digits + sizeof(digits), *at = end;
	const struct encoding *code;

	*buf = '\0';
	if (encoding >= ARRAY_SIZE(encodings))
		return 0;
	code = &encodings[encoding];
	/* A constant divisor becomes a multiplication. */
	for (; id && encoding == SNOWFLAKE_ENCODING_DEC; id /= 10)
		*--at = (char)('0' + id % 10);
	for (; id || end - at < code->width; id /= code->base)
		*--at = code->digits[id % code->base];
	memcpy(buf, at, (size_t)(end - at));
	buf[end - at] = '\0';
	return (size_t)(end - at);
}

/* Floating point holds 15 to 17 digits of an id's 19: 2.1364E+18, 2,1364E+18, 1.0, 1e18. */
static bool is_float(struct span span)
{
	int64_t ignored;
	bool point, sign;

	if (!snowflake_span_number(&span, &ignored))
		return false;
	if (snowflake_span_take(&span, ",")) {
		snowflake_span_number(&span, &ignored);
		if (span.at == span.end)
			return false;
		point = true;
	} else {
		point = snowflake_span_take(&span, ".") && snowflake_span_number(&span, &ignored);
	}
	if (span.at == span.end)
		return point;
	if (!snowflake_span_take(&span, "e"))
		return false;
	sign = snowflake_span_take(&span, "+");
	return snowflake_span_number(&span, &ignored) && span.at == span.end &&
	       (point || sign || ignored < 100);
}

static int refuse_digit(struct span span, const char *at, unsigned int encoding,
			struct snowflake_cause *cause)
{
	struct span rest = span;

	if ((snowflake_span_take(&rest, "-") || snowflake_span_take(&rest, "\u2212")) &&
	    rest.at < rest.end && digit_value(encoding, *rest.at) >= 0)
		return refuse(cause, EINVAL, "an id cannot be negative");
	if (is_float(span))
		return refuse(cause, EINVAL, "%s; export the ids again as text",
			      "its digits were lost when it was saved as a floating-point number");
	if (at > span.at && *at && strchr(" \t,;", *at))
		return refuse(cause, EINVAL,
			      "character %zu is a separator; give one id at a time, ungrouped",
			      (size_t)(at - span.at) + 1);
	for (rest = span; rest.at < rest.end && (is_digit(*rest.at) || is_letter(*rest.at));)
		rest.at++;
	if (encoding == SNOWFLAKE_ENCODING_DEC && rest.at == rest.end)
		snowflake_explain_char(cause, span, at,
				       "a decimal digit; name the encoding if it is another");
	else
		snowflake_explain_char(cause, span, at, encodings[encoding].digit_noun);
	return -EINVAL;
}

int snowflake_parse_id(const char *text, size_t length, unsigned int encoding, uint64_t *id,
		       struct snowflake_cause *cause)
{
	struct span span = snowflake_span_trim(text, length), digits = span;
	bool overflow = false;
	uint64_t value = 0;

	if (encoding >= ARRAY_SIZE(encodings))
		return refuse(cause, EINVAL, "unknown encoding");
	if (span.at == span.end)
		return refuse(cause, ENOMSG, "there is no id");
	if (encoding <= SNOWFLAKE_ENCODING_HEX && span_length(span) > 2 &&
	    snowflake_span_take(&digits, "0x"))
		encoding = SNOWFLAKE_ENCODING_HEX;

	if (encoding == SNOWFLAKE_ENCODING_DEC && plain_decimal(digits, id))
		return 0;
	for (; digits.at < digits.end; digits.at++) {
		int digit = digit_value(encoding, *digits.at);

		if (digit < 0)
			return refuse_digit(span, digits.at, encoding, cause);
		overflow |= __builtin_mul_overflow(value, encodings[encoding].base, &value);
		overflow |= __builtin_add_overflow(value, digit, &value);
	}
	if (overflow)
		return refuse(cause, EOVERFLOW, "too large for 64 bits");
	*id = value;
	return 0;
}

/* A ULID's 26 digits hold 130 bits, so digit @i starts 2 bits before bit 5 * @i. */
size_t snowflake_format_ulid(const uint8_t bytes[16], char buf[SNOWFLAKE_TEXT_SIZE])
{
	unsigned int pending = 0, count = 2;

	for (size_t i = 0; i < ULID_LENGTH; i++) {
		if (count < 5) {
			pending = pending << 8 | *bytes++;
			count += 8;
		}
		count -= 5;
		buf[i] = encodings[SNOWFLAKE_ENCODING_BASE32].digits[pending >> count & 31];
	}
	buf[ULID_LENGTH] = '\0';
	return ULID_LENGTH;
}

int snowflake_parse_ulid(const char *text, size_t length, uint8_t bytes[16],
			 struct snowflake_cause *cause)
{
	struct span span = snowflake_span_trim(text, length);
	unsigned int pending = 0;
	int count = -2;

	if (span.at == span.end)
		return refuse(cause, ENOMSG, "there is no ULID");
	for (const char *at = span.at; at < span.end; at++) {
		if (digit_value(SNOWFLAKE_ENCODING_BASE32, *at) < 0) {
			snowflake_explain_char(cause, span, at,
					       "in a ULID's alphabet, which has no I, L, O or U");
			return -EINVAL;
		}
	}
	if (span_length(span) != ULID_LENGTH)
		return refuse(cause, EINVAL, "a ULID has 26 characters, and this has %zu",
			      span_length(span));
	if (*span.at > '7')
		return refuse(cause, EOVERFLOW, "too large: a ULID starts with 0 to 7, not '%c'",
			      *span.at);
	for (; span.at < span.end; span.at++) {
		pending = pending << 5 |
			  (unsigned int)digit_value(SNOWFLAKE_ENCODING_BASE32, *span.at);
		count += 5;
		if (count >= 8) {
			count -= 8;
			*bytes++ = (uint8_t)(pending >> count);
		}
	}
	return 0;
}

static bool hyphen_before(size_t byte)
{
	return byte == 4 || byte == 6 || byte == 8 || byte == 10;
}

size_t snowflake_format_uuid(const uint8_t bytes[16], char buf[SNOWFLAKE_TEXT_SIZE])
{
	const char *digits = encodings[SNOWFLAKE_ENCODING_HEX].digits;
	size_t length = 0;

	for (size_t i = 0; i < 16; i++) {
		if (hyphen_before(i))
			buf[length++] = '-';
		buf[length++] = digits[bytes[i] >> 4];
		buf[length++] = digits[bytes[i] & 15];
	}
	buf[length] = '\0';
	return length;
}

int snowflake_parse_uuid(const char *text, size_t length, uint8_t bytes[16],
			 struct snowflake_cause *cause)
{
	struct span span = snowflake_span_trim(text, length);
	size_t digits = 0, hyphens = 0;
	uint8_t value[16] = { 0 };

	if (span.at == span.end)
		return refuse(cause, ENOMSG, "there is no UUID");
	if (*span.at == '{' && span.end[-1] == '}')
		span = (struct span){ span.at + 1, span.end - 1 };
	snowflake_span_take(&span, "urn:uuid:");

	for (const char *at = span.at; at < span.end; at++) {
		int digit = digit_value(SNOWFLAKE_ENCODING_HEX, *at);

		if (*at == '-') {
			hyphens++;
			continue;
		}
		if (digit < 0) {
			snowflake_explain_char(cause, span, at, "a hex digit of a UUID");
			return -EINVAL;
		}
		if (digits < 32)
			value[digits / 2] |= (uint8_t)(digits % 2 ? digit : digit << 4);
		digits++;
	}
	if (digits != 32)
		return refuse(cause, EINVAL, "a UUID has 32 hex digits, and this has %zu", digits);
	if (hyphens && (hyphens != 4 || span.at[8] != '-' || span.at[13] != '-' ||
			span.at[18] != '-' || span.at[23] != '-'))
		return refuse(cause, EINVAL, "a UUID's digits come in groups of 8-4-4-4-12");
	memcpy(bytes, value, sizeof(value));
	return 0;
}
