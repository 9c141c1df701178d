// SPDX-License-Identifier: MIT
#include <string.h>

#include <jansson.h>

#include "common/util.h"
#include "params.h"

/* The end of the year 9999. */
#define LAST_MS 253402300799999

static const char *const types[] = {
	[ID_SNOWFLAKE] = "snowflake",
	[ID_ULID] = "ulid",
	[ID_UUID7] = "uuid7",
	[ID_UUID4] = "uuid4",
	NULL,
};

static const char *const formats[] = { "number", "string", NULL };

static __printf(3, 4) bool refuse(struct params_error *error, const char *code, const char *format,
				  ...)
{
	error->code = code;
	FORMAT_INTO(error->message, format);
	return false;
}

static int choice(const json_t *value, const char *const *words)
{
	const char *text = json_string_value(value);

	for (int i = 0; text && words[i]; i++)
		if (!strcmp(text, words[i]))
			return i;
	return -1;
}

static bool parse_field(struct params *params, const char *key, const json_t *value,
			struct params_error *error)
{
	if (!strcmp(key, "count")) {
		/* Zero for anything but an integer. */
		json_int_t count = json_integer_value(value);

		if (count < 1 || count > COUNT_MAX)
			return refuse(error, "INVALID_COUNT",
				      "count must be an integer from 1 to %d", COUNT_MAX);
		params->count = count;
	} else if (!strcmp(key, "format")) {
		int format = choice(value, formats);

		if (format < 0)
			return refuse(error, "INVALID_REQUEST", "format must be number or string");
		params->strings = format;
	} else if (!strcmp(key, "type")) {
		int type = choice(value, types);

		if (type < 0)
			return refuse(error, "INVALID_REQUEST",
				      "type must be snowflake, ulid, uuid7 or uuid4");
		params->type = type;
	} else {
		return refuse(error, "INVALID_REQUEST",
			      "unknown field '%.40s'; the fields are count, format and type", key);
	}
	return true;
}

static bool parse_object(struct params *params, json_t *root, struct params_error *error)
{
	const char *key;
	json_t *value;

	json_object_foreach(root, key, value)
		if (!parse_field(params, key, value, error))
			return false;

	if (params->type != ID_SNOWFLAKE) {
		if (!params->strings && json_object_get(root, "format"))
			return refuse(error, "INVALID_REQUEST", "a %s is a string, never a number",
				      types[params->type]);
		params->strings = true;
	}
	return true;
}

/* An empty body is an empty object. NULL after an error. */
static json_t *load_object(const char *body, size_t size, const char *example,
			   struct params_error *error)
{
	json_error_t syntax;
	json_t *root;

	if (size >= 3 && !memcmp(body, "\xef\xbb\xbf", 3)) {
		body += 3;
		size -= 3;
	}
	if (!size) {
		body = "{}";
		size = 2;
	}
	if (memchr(body, 0, size)) {
		refuse(error, "INVALID_REQUEST",
		       "the body holds a zero byte; send UTF-8, not UTF-16");
		return NULL;
	}

	root = json_loadb(body, size, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &syntax);
	if (json_is_object(root))
		return root;
	if (root)
		refuse(error, "INVALID_REQUEST", "the body must be a JSON object, like %s",
		       example);
	else
		refuse(error, "INVALID_REQUEST", "the body is not valid JSON: %s", syntax.text);
	json_decref(root);
	return NULL;
}

bool params_parse(struct params *params, const char *body, size_t size, struct params_error *error)
{
	json_t *root = load_object(body, size, "{\"count\": 10}", error);
	bool valid;

	*params = (struct params){ .count = 1, .type = ID_SNOWFLAKE };
	valid = root && parse_object(params, root, error);
	json_decref(root);
	return valid;
}

static bool parse_loan_field(struct loan_request *wish, const char *key, const json_t *value,
			     struct params_error *error)
{
	json_int_t number = json_is_integer(value) ? json_integer_value(value) : -1;

	if (!strcmp(key, "width")) {
		if (number < 1 || number > LOAN_MAX_WIDTH)
			return refuse(error, "INVALID_WIDTH",
				      "width must be an integer from 1 to %d", LOAN_MAX_WIDTH);
		wish->width = number;
	} else if (!strcmp(key, "length_ms")) {
		if (number < 1 || number > LOAN_MAX_LENGTH_MS)
			return refuse(error, "INVALID_LENGTH",
				      "length_ms must be an integer from 1 to %d",
				      LOAN_MAX_LENGTH_MS);
		wish->length_ms = number;
	} else if (!strcmp(key, "now_ms") || !strcmp(key, "start_ms")) {
		if (number < 0 || number > LAST_MS)
			return refuse(error, "INVALID_REQUEST",
				      "%s must be an integer: a time in Unix milliseconds", key);
		*(!strcmp(key, "now_ms") ? &wish->now_ms : &wish->start_ms) = number;
	} else {
		return refuse(
			error, "INVALID_REQUEST",
			"unknown field '%.40s'; the fields are now_ms, width, length_ms and start_ms",
			key);
	}
	return true;
}

static bool parse_loan(struct loan_request *wish, json_t *root, struct params_error *error)
{
	const char *key;
	json_t *value;

	json_object_foreach(root, key, value)
		if (!parse_loan_field(wish, key, value, error))
			return false;
	if (!json_object_get(root, "now_ms"))
		return refuse(error, "INVALID_REQUEST",
			      "now_ms is required: the client's clock, in Unix milliseconds");
	if (wish->start_ms >= wish->now_ms + wish->length_ms)
		return refuse(error, "INVALID_REQUEST",
			      "start_ms must be before the loan's end, now_ms + length_ms");
	return true;
}

bool params_parse_loan(struct loan_request *wish, const char *body, size_t size,
		       struct params_error *error)
{
	json_t *root = load_object(body, size, "{\"now_ms\": 1798357700000}", error);
	bool valid;

	*wish = (struct loan_request){ .width = 2, .length_ms = LOAN_MAX_LENGTH_MS };
	valid = root && parse_loan(wish, root, error);
	json_decref(root);
	return valid;
}
