// SPDX-License-Identifier: MIT
/*
 * A long list is written a block at a time, as the client reads it, so a client that does not read
 * ties up little memory. No JSON library is used: it would allocate for each id.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "id_list.h"

/* 1,000 Snowflake ids fit in one. */
#define BLOCK_SIZE (24 * 1024)

#define HEAD "{\"ids\": ["
#define TAIL "]}\n"

#define DECIMAL_MAX 20
/* Two quotes, a comma and a space. */
#define PUNCTUATION 4

struct decimal {
	uint64_t value;
	char *first;
	char digits[DECIMAL_MAX];
};

struct id_list {
	struct params params;
	uint64_t *ids;
	unsigned int written;
	uint64_t size;
	struct decimal last;
};

/* Most ids of a batch are one more than the last, and then most digits stay as they are. */
static char *put_decimal(char *out, struct decimal *last, uint64_t value)
{
	char *end = last->digits + DECIMAL_MAX;

	if (last->first && value == last->value + 1 && end[-1] != '9') {
		end[-1]++;
	} else {
		uint64_t rest = value;

		last->first = end;
		do {
			*--last->first = '0' + rest % 10;
			rest /= 10;
		} while (rest);
	}
	last->value = value;
	return mempcpy(out, last->first, end - last->first);
}

static int put_uid(char **out, enum id_type type)
{
	uint8_t id[SNOWFLAKE_UID_SIZE];
	int err;

	if (type == ID_ULID)
		err = snowflake_ulid(id);
	else
		err = type == ID_UUID7 ? snowflake_uuid7(id) : snowflake_uuid4(id);
	if (err)
		return err;
	*out += type == ID_ULID ? snowflake_format_ulid(id, *out) : snowflake_format_uuid(id, *out);
	return 0;
}

static int put_id(char **out, struct id_list *list)
{
	int err = 0;

	*out = list->written ? mempcpy(*out, ", ", 2) : mempcpy(*out, HEAD, strlen(HEAD));
	if (list->params.strings)
		*(*out)++ = '"';
	if (list->ids)
		*out = put_decimal(*out, &list->last, list->ids[list->written]);
	else
		err = put_uid(out, list->params.type);
	if (list->params.strings)
		*(*out)++ = '"';
	if (++list->written == list->params.count)
		*out = mempcpy(*out, TAIL, strlen(TAIL));
	return err;
}

/* Writes ids until none is left or @enough bytes are written. Returns the bytes, or an errno. */
static ssize_t put_ids(char *block, size_t enough, struct id_list *list)
{
	char *out = block;

	while (list->written < list->params.count && (size_t)(out - block) < enough) {
		int err = put_id(&out, list);

		if (err)
			return err;
	}
	return out - block;
}

static ssize_t next_block(void *data, uint64_t sent, char *block, size_t room)
{
	const size_t margin = sizeof(HEAD TAIL) + SNOWFLAKE_TEXT_SIZE + PUNCTUATION;
	struct id_list *list = data;
	ssize_t size = put_ids(block, room < list->size - sent ? room - margin : room, list);

	if (size < 0)
		return MHD_CONTENT_READER_END_WITH_ERROR;
	return size;
}

static void free_list(void *data)
{
	struct id_list *list = data;

	free(list->ids);
	free(list);
}

static uint64_t total_digits(const uint64_t *ids, unsigned int count)
{
	uint64_t total = 0, limit = 10, digits = 1;

	for (unsigned int i = 0; i < count; i++) {
		/* After a rewind, an id can be smaller than the one before it. */
		if (i && ids[i] < ids[i - 1]) {
			limit = 10;
			digits = 1;
		}
		/* Ids have 63 bits, so the limit does not overflow. */
		for (; ids[i] >= limit; limit *= 10)
			digits++;
		total += digits;
	}
	return total;
}

static int stream(const struct id_list *start, struct MHD_Response **response)
{
	const struct params *params = &start->params;
	char text[SNOWFLAKE_TEXT_SIZE], *end = text;
	/* One trial gives the length, and shows a failure while it can still be a 503. */
	int err = start->ids ? 0 : put_uid(&end, params->type);
	struct id_list *list = err ? NULL : malloc(sizeof(*list));

	if (!list) {
		free(start->ids);
		return err ? err : -ENOMEM;
	}
	*list = *start;
	list->size = strlen(HEAD TAIL) - 2 + params->count * (params->strings ? 4UL : 2UL);
	list->size += list->ids ? total_digits(list->ids, params->count) :
				  params->count * (uint64_t)(end - text);
	*response = MHD_create_response_from_callback(list->size, BLOCK_SIZE, next_block, list,
						      free_list);
	if (!*response)
		free_list(list);
	*response = response_type(*response, "application/json");
	return 0;
}

int id_list_response(const struct params *params, uint64_t *ids, struct MHD_Response **response)
{
	size_t each = (ids ? DECIMAL_MAX : SNOWFLAKE_TEXT_SIZE) + PUNCTUATION;
	size_t most = sizeof(HEAD TAIL) + params->count * each;
	struct id_list list = { .params = *params, .ids = ids };
	ssize_t size;
	char *body;

	if (most > BLOCK_SIZE)
		return stream(&list, response);

	body = malloc(most);
	size = body ? put_ids(body, most, &list) : -ENOMEM;
	free(ids);
	if (size < 0) {
		free(body);
		return size;
	}
	*response = response_text("application/json", body, size);
	return 0;
}
