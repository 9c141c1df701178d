// SPDX-License-Identifier: MIT
/* Trimming pasted text, and saying what is wrong with it. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "text.h"

/* With the no-break, thin and zero-width spaces, direction marks and BOM of web pages. */
/* NOLINTBEGIN(misc-misleading-bidirectional) */
static const char *const blanks[] = {
	" ",	  "\t",	    "\r",     "\n",	"\v",	  "\f",	    "\u00a0", "\u2009", "\u200b",
	"\u200e", "\u200f", "\u202a", "\u202c", "\u202f", "\u2060", "\u3000", "\ufeff",
};
/* NOLINTEND(misc-misleading-bidirectional) */

/* The last two are how a spreadsheet marks a number as text: ="1" and '1. */
static const char *const quotes[][2] = {
	{ "\"", "\"" },		{ "'", "'" },	 { "`", "`" }, { "\u201c", "\u201d" },
	{ "\u2018", "\u2019" }, { "=\"", "\"" }, { "'", "" },
};

bool snowflake_span_take(struct span *span, const char *word)
{
	const char *at = span->at;

	for (; *word; word++, at++)
		if (at == span->end || to_lower(*at) != to_lower(*word))
			return false;
	span->at = at;
	return true;
}

bool snowflake_span_is(struct span span, const char *word)
{
	return snowflake_span_take(&span, word) && span.at == span.end;
}

static bool take_last(struct span *span, const char *word)
{
	size_t length = strlen(word);

	if (span_length(*span) < length || memcmp(span->end - length, word, length) != 0)
		return false;
	span->end -= length;
	return true;
}

static bool is_bare(struct span span)
{
	return span.at == span.end || ((is_digit(*span.at) || is_letter(*span.at)) &&
				       (is_digit(span.end[-1]) || is_letter(span.end[-1])));
}

static void trim_blanks(struct span *span)
{
	for (size_t i = 0; i < ARRAY_SIZE(blanks) && !is_bare(*span);) {
		if (snowflake_span_take(span, blanks[i]) || take_last(span, blanks[i]))
			i = 0;
		else
			i++;
	}
}

struct span snowflake_span_trim(const char *text, size_t length)
{
	struct span span = { text, text + length };

	trim_blanks(&span);
	if (is_bare(span))
		return span;
	while (take_last(&span, ",") || take_last(&span, ";"))
		trim_blanks(&span);
	for (size_t i = 0; i < ARRAY_SIZE(quotes); i++) {
		struct span inner = span;

		if (snowflake_span_take(&inner, quotes[i][0]) && take_last(&inner, quotes[i][1])) {
			trim_blanks(&inner);
			return inner;
		}
	}
	return span;
}

size_t snowflake_span_number(struct span *span, int64_t *value)
{
	size_t count = 0;

	for (*value = 0; span->at < span->end && is_digit(*span->at); span->at++, count++)
		if (__builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, *span->at - '0', value))
			*value = INT64_MAX;
	return count;
}

void snowflake_explain(struct snowflake_cause *cause, const char *format, ...)
{
	va_list args;

	if (!cause)
		return;
	va_start(args, format);
	vsnprintf(cause->text, sizeof(cause->text), format, args);
	va_end(args);
}

void snowflake_explain_char(struct snowflake_cause *cause, struct span span, const char *at,
			    const char *alphabet)
{
	size_t position = (size_t)(at - span.at) + 1;
	unsigned char c = (unsigned char)*at;

	if (is_printable(*at))
		snowflake_explain(cause, "character %zu, '%c', is not %s", position, c, alphabet);
	else
		snowflake_explain(cause, "character %zu, byte 0x%02x, is not %s", position, c,
				  alphabet);
}
