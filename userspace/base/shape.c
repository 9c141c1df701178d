// SPDX-License-Identifier: MIT
/* Telling ULIDs and UUIDs from ids. */
#include "text.h"

enum snowflake_kind snowflake_kind_by_shape(struct span span)
{
	size_t length = span_length(span), digits = 0, letters = 0, hyphens = 0;

	if (length < 23)
		return SNOWFLAKE_KIND_SNOWFLAKE;
	if (*span.at == '{' || snowflake_span_take(&span, "urn:"))
		return SNOWFLAKE_KIND_UUID;
	for (const char *at = span.at; at < span.end; at++) {
		digits += is_digit(*at);
		letters += is_letter(*at);
		hyphens += *at == '-';
	}
	if (hyphens >= 3 && digits && digits + letters + hyphens + 1 >= length &&
	    digits + letters > 20)
		return SNOWFLAKE_KIND_UUID;
	if (digits + letters < length || length > 34)
		return SNOWFLAKE_KIND_SNOWFLAKE;
	if (letters)
		return length < 30 ? SNOWFLAKE_KIND_ULID : SNOWFLAKE_KIND_UUID;
	/*
	 * 26 digits that start with 1 to 7 are more likely an overlong number
	 * than a ULID from after the year 3084, so they are refused as one.
	 */
	if (length == 26 && (*span.at == '0' || *span.at > '7'))
		return SNOWFLAKE_KIND_ULID;
	return SNOWFLAKE_KIND_SNOWFLAKE;
}
