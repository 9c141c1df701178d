// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "find.h"

/* Logs are full of Unix microseconds. These are the years 2014 to 2039. */
#define FIRST_MICROSECOND UINT64_C(1400000000000000)
#define LAST_MICROSECOND  UINT64_C(2200000000000000)
#define ULID_LENGTH	  26
#define UUID_LENGTH	  36

/* The sites whose ids have a built-in layout. Their URLs show ids in decimal. */
static const struct {
	const char *host, *layout;
} sites[] = {
	{ "discord.com/", "discord" },
	{ "discordapp.com/", "discord" },
	{ "discordapp.net/", "discord" },
	{ "instagram.com/", "instagram" },
	{ "mastodon.social/", "mastodon" },
	{ "twitter.com/", "twitter" },
	{ "x.com/", "twitter" },
};

static bool is_word(char c)
{
	return is_digit(c) || is_letter(c);
}

static bool is_one_of(char c, const char *set)
{
	return c && strchr(set, c);
}

bool find_may_cut_after(char c)
{
	return !is_word(c) && !(c & 0x80) && !is_one_of(c, "-_.%\\\033[;");
}

/* The length of an escape whose letters and digits belong to no word: %2F, \n or a colour. */
static size_t escape_length(struct span text)
{
	const char *at = text.at;
	size_t length = span_length(text);

	if (*at == '%' && length > 2 &&
	    ((at[1] == '2' && is_word(at[2])) || (is_one_of(at[1], "0357") && is_letter(at[2])) ||
	     (at[1] == '4' && at[2] == '0')))
		return 3;
	if (*at == '\\' && length > 1 && is_one_of(at[1], "nrt"))
		return 2;
	if (!snowflake_span_take(&text, "\033["))
		return 0;
	while (text.at < text.end && (is_digit(*text.at) || *text.at == ';'))
		text.at++;
	return snowflake_span_take(&text, "m") ? (size_t)(text.at - at) : 0;
}

/* Checks the word at @found, and widens it to a UUID's other groups or a number's sign. */
static bool is_id(const struct decoder *decoder, const char *text, size_t length,
		  struct found *found)
{
	size_t start = found->start, end = found->end, size = end - start;
	size_t uuid_end = start + UUID_LENGTH;
	struct id_bits *bits = &found->bits;

	if (size == 8 && uuid_end <= length && text[end] == '-' && is_word(text[uuid_end - 1]) &&
	    (uuid_end == length || !is_word(text[uuid_end])) &&
	    !decoder_parse(decoder, text + start, UUID_LENGTH, bits, NULL) && bits->kind) {
		found->end = uuid_end;
		return true;
	}
	if (size == ULID_LENGTH)
		return !decoder_parse(decoder, text + start, size, bits, NULL) && bits->kind;
	if (size < 9 || size > 21 || decoder->kind)
		return false;
	if (decoder->encoding == SNOWFLAKE_ENCODING_DEC) {
		/* No address in hex, and neither side of a fraction. */
		if (size < 15 || text[start + 1] == 'x' ||
		    (start > 1 && text[start - 1] == '.' && is_digit(text[start - 2])) ||
		    (end + 1 < length && text[end] == '.' && is_digit(text[end + 1])))
			return false;
		/* The literals of Java and JavaScript. */
		size -= is_one_of(text[end - 1], "Ln");
	}
	if (decoder_parse(decoder, text + start, size, bits, NULL) || bits->id < SMALLEST_ID ||
	    (bits->id >= FIRST_MICROSECOND && bits->id <= LAST_MICROSECOND))
		return false;
	/* The hyphen of "order-1" is no sign. */
	if (!start || text[start - 1] != '-' ||
	    (start > 1 && !find_may_cut_after(text[start - 2]) &&
	     !is_one_of(text[start - 2], "[;")))
		return true;
	found->start--;
	return !decoder_parse(decoder, text + start - 1, size + 1, bits, NULL);
}

/* The layout of the site whose name starts at @start, or NULL. A subdomain may come before it. */
static const char *site_at(const char *text, size_t start, size_t length)
{
	struct span rest = { text + start, text + length };

	if (start && is_one_of(text[start - 1], "-_"))
		return NULL;
	if (start > 1 && text[start - 1] == '/' && text[start - 2] != '/')
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(sites); i++)
		if (snowflake_span_take(&rest, sites[i].host))
			return sites[i].layout;
	return NULL;
}

static bool ends_url(char c)
{
	return c <= ' ' || c > '~' || is_one_of(c, "\"'`<>()[]{}|,;");
}

bool find_next(const struct decoder *decoder, const char *text, size_t length, struct found *found)
{
	struct decoder in_url = *decoder;

	in_url.encoding = SNOWFLAKE_ENCODING_DEC;
	for (size_t at = found->end; at < length;) {
		if (!is_word(text[at])) {
			if (found->site_layout && ends_url(text[at]))
				found->site_layout = NULL;
			at += escape_length((struct span){ text + at, text + length }) ?: 1;
			continue;
		}
		found->start = at;
		while (at < length && is_word(text[at]))
			at++;
		found->end = at;
		if (at < length && text[at] == '.' && !found->site_layout)
			found->site_layout = site_at(text, found->start, length);
		if (is_id(found->site_layout ? &in_url : decoder, text, length, found)) {
			found->bits.site_layout = found->bits.kind ? NULL : found->site_layout;
			return true;
		}
	}
	return false;
}

/* Whether this is no attempt at a bare id, so that naming its first wrong digit would mislead. */
static bool is_prose(const char *text, size_t length)
{
	struct span span = snowflake_span_trim(text, length);
	bool words = false, letters = false, marks = false;

	if (snowflake_span_take(&span, "urn:uuid:"))
		return false;
	for (const char *at = span.at; at < span.end; at++) {
		words |= is_word(*at);
		letters |= is_letter(*at);
		marks |= is_one_of(*at, " /:=#@<>[]()|");
	}
	return words ? letters && marks : span_length(span) > 3;
}

int find_alone(const struct decoder *decoder, const char *text, size_t length, struct id_bits *bits,
	       struct snowflake_cause *cause)
{
	int err = decoder_parse(decoder, text, length, bits, cause);
	struct found found = { 0 };

	if (err != -EINVAL || !cause || !is_prose(text, length))
		return err;
	if (find_next(decoder, text, length, &found))
		return refuse(cause, EINVAL, "there is other text around the id %.*s",
			      (int)(found.end - found.start), text + found.start);
	return refuse(cause, EINVAL,
		      "there is no id in this text: no number of 15 to 20 digits, ULID or UUID");
}

static bool is_same(const struct id_bits *a, const struct id_bits *b)
{
	return a->kind == b->kind && a->id == b->id &&
	       !memcmp(a->bytes, b->bytes, sizeof(a->bytes));
}

int find_one(const struct decoder *decoder, const char *text, size_t length, struct id_bits *bits,
	     struct snowflake_cause *cause)
{
	struct found first = { 0 }, other;
	char names[200];
	int err, used;
	bool several = false;

	if (length > SNOWFLAKE_MAX_LINE)
		return refuse(cause, EINVAL, "the text is longer than 64 KiB");
	err = find_alone(decoder, text, length, bits, cause);
	if (err != -EINVAL || !find_next(decoder, text, length, &first))
		return err;

	used = sprintf(names, "%.*s", (int)(first.end - first.start), text + first.start);
	for (other = first; find_next(decoder, text, length, &other);) {
		if (is_same(&first.bits, &other.bits)) {
			first.bits.site_layout = first.bits.site_layout ?: other.bits.site_layout;
			continue;
		}
		several = true;
		if (used + UUID_LENGTH + sizeof(", , ...") > sizeof(names)) {
			sprintf(names + used, ", ...");
			break;
		}
		used += sprintf(names + used, ", %.*s", (int)(other.end - other.start),
				text + other.start);
	}
	if (several)
		return refuse(cause, EINVAL, "there are several ids; give one of %s", names);
	if (first.start && first.end == length && is_one_of(text[first.start - 1], "{[(<\""))
		return refuse(cause, EINVAL,
			      "the '%c' before the id is not closed, so it may be cut short",
			      text[first.start - 1]);
	*bits = first.bits;
	return 0;
}
