// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "backend.h"

enum store_result call_fail(struct call *call, enum store_result result, const char *format, ...)
{
	char raw[STORE_MESSAGE_SIZE];
	size_t len = 0;

	FORMAT_INTO(raw, format);

	/* Servers and libraries write much of this, and it must stay one line of a log. */
	for (const char *at = raw; *at; at++) {
		if ((unsigned char)*at > ' ' && *at != 0x7f)
			call->message[len++] = *at;
		else if (len && call->message[len - 1] != ' ')
			call->message[len++] = ' ';
	}
	if (len && call->message[len - 1] == ' ')
		len--;
	call->message[len] = 0;
	return result;
}

void call_gather(struct call *call, char causes[STORE_MESSAGE_SIZE])
{
	if (*causes)
		call_fail(call, STORE_UNAVAILABLE, "%s; %s", causes, call->message);
	memcpy(causes, call->message, STORE_MESSAGE_SIZE);
}

struct value *call_add(struct call *call, const char *key, const char *text, size_t len,
		       uint64_t version)
{
	struct value *value;

	/* Nothing this long decodes, and its start is enough to say why. */
	len = min64(len, CODEC_SIZE);
	value = must(calloc(1, sizeof(*value) + len + 1));
	if (strlen(key) < sizeof(value->key))
		memcpy(value->key, key, strlen(key) + 1);
	if (len)
		memcpy(value->text, text, len);
	value->len = len;
	value->version = version;
	value->next = call->values;
	call->values = value;
	return value;
}

bool call_may_replace(const struct call *call, const char *current, size_t len)
{
	return !*call->replaced ||
	       (len == strlen(call->replaced) && !memcmp(current, call->replaced, len));
}

void call_clear(struct call *call)
{
	while (call->values) {
		struct value *value = call->values;

		call->values = value->next;
		free(value);
	}
}

int call_time_left(const struct call *call)
{
	return min64(max64(call->deadline_ms - monotonic_ms(), 0), INT32_MAX);
}

int64_t call_share(const struct call *call, size_t untried)
{
	return call->deadline_ms - (untried ? call_time_left(call) / 2 : 0);
}

uint64_t next_version(uint64_t version)
{
	uint64_t now_us = clock_read_ns(CLOCK_REALTIME) / 1000;
	uint16_t step;

	if (getrandom(&step, sizeof(step), GRND_NONBLOCK) < 0)
		step = monotonic_ns();
	/* 0 means no record, and 1 a damaged file. */
	return (version > now_us ? version : now_us) + step + 2;
}
