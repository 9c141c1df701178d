// SPDX-License-Identifier: MIT
/*
 * A key under the URL's path for each of ours; its mod_revision is the version.
 * The gateway writes bytes in base64 and numbers as strings, and leaves out
 * every field that is zero, false or empty.
 */
#include <inttypes.h>
#include <resolv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "etcd_gateway.h"

#define PATH_SIZE (URL_PATH_MAX + KEY_SIZE + 4)
#define MALFORMED "etcd's answer is malformed"
/* Keys in one answer to a list, which bounds the memory that it takes. */
#define PAGE 128

static json_t *to_base64(const char *data, size_t len)
{
	char text[CODEC_SIZE / 3 * 4 + 5];

	return json_string(b64_ntop((const u_char *)data, len, text, sizeof(text)) < 0 ? NULL :
											 text);
}

/* Keeps at most @size bytes, adds a NUL, and returns how many it kept. */
static size_t from_base64(char *data, size_t size, const json_t *string)
{
	const char *text = strndupa(json_string_value(string) ?: "", size / 3 * 4);
	size_t len = max64(b64_pton(text, (u_char *)data, size + 1), 0);

	data[len] = 0;
	return len;
}

static json_t *path_of(struct gateway *gateway, const char *key, const char *suffix)
{
	const char *path = TEXT("%s/%s%s", gateway->url.path, key, suffix);

	return to_base64(path, strlen(path));
}

static uint64_t number(const json_t *object, const char *name)
{
	return strtoull(json_string_value(json_object_get(object, name)) ?: "", NULL, 10);
}

static enum store_result add_values(struct gateway *gateway, struct call *call, const json_t *kvs)
{
	size_t skip = strlen(gateway->url.path) + 1;

	for (size_t i = 0; i < json_array_size(kvs); i++) {
		const json_t *kv = json_array_get(kvs, i);
		char path[PATH_SIZE + 1], text[CODEC_SIZE + 1];
		size_t path_len = from_base64(path, PATH_SIZE, json_object_get(kv, "key"));
		size_t len = from_base64(text, CODEC_SIZE, json_object_get(kv, "value"));

		if (path_len <= skip || !number(kv, "mod_revision"))
			return call_fail(call, STORE_UNAVAILABLE, MALFORMED);
		if (strlen(path) == path_len)
			call_add(call, path + skip, text, len, number(kv, "mod_revision"));
	}
	return STORE_OK;
}

static enum store_result etcd_get(void *state, struct call *call)
{
	json_t *request = json_pack("{s:o}", "key", path_of(state, call->key, ""));
	bool stray;
	json_auto_t *reply = gateway_post(state, call, "kv/range", request, &stray);

	return reply ? add_values(state, call, json_object_get(reply, "kvs")) : STORE_UNAVAILABLE;
}

static enum store_result etcd_list(void *state, struct call *call)
{
	json_t *from = path_of(state, call->key, "/");
	enum store_result result = STORE_OK;
	bool more = true, stray;

	while (more && !result) {
		/* '0' follows '/'. */
		json_t *request = json_pack("{s:o, s:o, s:i}", "key", from, "range_end",
					    path_of(state, call->key, "0"), "limit", PAGE);
		json_t *reply = gateway_post(state, call, "kv/range", request, &stray);
		const json_t *kvs = json_object_get(reply, "kvs");
		const json_t *last = json_array_get(kvs, json_array_size(kvs) - 1);
		char path[CODEC_SIZE];

		result = reply ? add_values(state, call, kvs) : STORE_UNAVAILABLE;
		more = json_is_true(json_object_get(reply, "more"));
		/* The least key after the last is the same with a NUL. */
		from = to_base64(path,
				 from_base64(path, sizeof(path) - 1, json_object_get(last, "key")) +
					 1);
		json_decref(reply);
	}
	json_decref(from);
	return result;
}

static json_t *comparison(struct gateway *gateway, const char *key, const char *target,
			  const char *field, json_t *expected)
{
	return json_pack("{s:o, s:s, s:s, s:o}", "key", path_of(gateway, key, ""), "target", target,
			 "result", "EQUAL", field, expected);
}

/* An absent key has a mod_revision of 0, which is STORE_NO_VERSION. */
static json_t *transaction(struct gateway *gateway, const struct value *value, const char *replaced)
{
	json_t *version = comparison(gateway, value->key, "MOD", "mod_revision",
				     json_sprintf("%" PRIu64, value->version));
	json_t *put = json_pack("{s:o, s:o}", "key", path_of(gateway, value->key, ""), "value",
				to_base64(value->text, value->len));
	json_t *compare = *replaced ? json_pack("[o, o]", version,
						comparison(gateway, value->key, "VALUE", "value",
							   to_base64(replaced, strlen(replaced)))) :
				      json_pack("[o]", version);

	return json_pack("{s:o, s:[{s:o}]}", "compare", compare, "success", "request_put", put);
}

static enum store_result etcd_swap(void *state, struct call *call)
{
	bool stray;
	json_auto_t *reply = gateway_post(state, call, "kv/txn",
					  transaction(state, call->values, call->replaced), &stray);

	if (!reply)
		return stray ? STORE_UNKNOWN : STORE_UNAVAILABLE;
	if (json_is_true(json_object_get(reply, "succeeded"))) {
		call->values->version = number(json_object_get(reply, "header"), "revision");
		return call->values->version ? STORE_OK : call_fail(call, STORE_UNKNOWN, MALFORMED);
	}
	/* If the request was sent twice, a failure may mean that its first copy succeeded. */
	if (stray)
		return call_fail(call, STORE_UNKNOWN,
				 "a reply was lost, and the key had changed by the next try");
	return STORE_CONFLICT;
}

static enum store_result etcd_fill(void *state, struct call *call)
{
	json_t *steps = json_array();
	json_auto_t *reply = NULL;
	bool stray;

	for (const struct value *value = call->values; value; value = value->next) {
		if (json_array_append_new(steps, json_pack("{s:o}", "request_txn",
							   transaction(state, value, ""))))
			die("out of memory");
	}
	reply = gateway_post(state, call, "kv/txn", json_pack("{s:o}", "success", steps), &stray);
	if (!reply)
		return stray ? STORE_UNKNOWN : STORE_UNAVAILABLE;
	return json_is_true(json_object_get(reply, "succeeded")) ?
		       STORE_OK :
		       call_fail(call, STORE_UNKNOWN, MALFORMED);
}

const struct backend etcd_backend = {
	.size = sizeof(struct gateway),
	.open = gateway_open,
	.close = gateway_close,
	.get = etcd_get,
	.list = etcd_list,
	.swap = etcd_swap,
	.fill = etcd_fill,
};
