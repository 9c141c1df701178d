// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>

#include "json.h"

static unsigned int depth;
static bool has_members;

/* The length of the well-formed UTF-8 sequence of 2 to 4 bytes at @at, or 0. */
static size_t utf8_length(const unsigned char *at)
{
	size_t length = *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : 2;
	unsigned char low = *at == 0xe0 ? 0xa0 : *at == 0xf0 ? 0x90 : 0x80;
	unsigned char high = *at == 0xed ? 0x9f : *at == 0xf4 ? 0x8f : 0xbf;

	if (*at < 0xc2 || *at > 0xf4 || at[1] < low || at[1] > high)
		return 0;
	for (size_t i = 2; i < length; i++)
		if ((at[i] & 0xc0) != 0x80)
			return 0;
	return length;
}

static void put_string(const char *text)
{
	putchar_unlocked('"');
	for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
		size_t length = utf8_length(at);

		if (length)
			at += fwrite(at, length, 1, stdout) * (length - 1);
		else if (*at == '"' || *at == '\\')
			printf("\\%c", *at);
		else if (*at < ' ' || *at > '~')
			printf("\\u%04x", *at < 0x80 ? *at : 0xfffd);
		else
			putchar_unlocked(*at);
	}
	putchar_unlocked('"');
}

static void put_key(const char *key)
{
	if (depth && has_members)
		putchar_unlocked(',');
	has_members = true;
	if (key) {
		put_string(key);
		putchar_unlocked(':');
	}
}

void jsonl_open(const char *key, char bracket)
{
	put_key(key);
	putchar_unlocked(bracket);
	has_members = false;
	depth++;
}

void jsonl_close(char bracket)
{
	putchar_unlocked(bracket);
	has_members = true;
	if (!--depth)
		putchar_unlocked('\n');
}

void jsonl_string(const char *key, const char *text)
{
	put_key(key);
	if (text)
		put_string(text);
	else
		fputs("null", stdout);
}

void jsonl_int(const char *key, int64_t value)
{
	put_key(key);
	printf("%" PRId64, value);
}

void jsonl_int_if(bool known, const char *key, int64_t value)
{
	if (known)
		jsonl_int(key, value);
	else
		jsonl_string(key, NULL);
}

void jsonl_uint(const char *key, uint64_t value)
{
	put_key(key);
	printf("%" PRIu64, value);
}

void jsonl_bool(const char *key, bool value)
{
	put_key(key);
	fputs(value ? "true" : "false", stdout);
}
