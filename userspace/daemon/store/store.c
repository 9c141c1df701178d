// SPDX-License-Identifier: MIT
/* store.h on top of a backend: keys, encoding, and the order of init. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runner.h"
#include "url.h"

#define HEADER_KEY     "header"
#define IDENTITY_KEY   "identity"
#define MEMO_KEY       "memo"
#define DC_KEY(dc)     TEXT("slots/%u", dc)
#define SLOT_KEY(slot) TEXT("slots/%u/%u", (slot).dc, (slot).worker)
#define MEMO_ATTEMPTS  4

struct store {
	struct store_options options;
	struct runner runner;
	const char *directory;
	char *name;
	struct call call;
};

/* The build links in only the backends whose libraries it found. */
#pragma weak postgresql_backend
#pragma weak etcd_backend
#pragma weak zookeeper_backend

static const struct kind {
	const char *scheme;
	const struct backend *backend;
	const char *needs;
} kinds[] = {
	{ "file:", &file_backend, NULL },
	{ "postgresql:", &postgresql_backend, "libpq" },
	{ "postgres:", &postgresql_backend, "libpq" },
	{ "etcd:", &etcd_backend, "libcurl and Jansson" },
	{ "etcds:", &etcd_backend, "libcurl and Jansson" },
	{ "zookeeper:", &zookeeper_backend, "libzookeeper_mt" },
};

static const struct backend *find_backend(const char *url, struct call *call)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		const struct kind *kind = &kinds[i];

		if (strncasecmp(url, kind->scheme, strlen(kind->scheme)) != 0)
			continue;
		if (!kind->backend)
			call_fail(call, STORE_UNAVAILABLE,
				  "this build leaves out the %.*s store: build again with %s",
				  (int)strlen(kind->scheme) - 1, kind->scheme, kind->needs);
		return kind->backend;
	}
	call_fail(call, STORE_UNAVAILABLE,
		  "a store starts with file:/, postgresql://, etcd://, etcds:// or zookeeper://");
	return NULL;
}

static bool attach(struct store *store, const struct store_options *options)
{
	const struct backend *backend = find_backend(options->url, &store->call);
	bool is_file = backend == &file_backend;

	if (!backend)
		return false;
	for (const char *at = options->url; *at; at++) {
		if ((unsigned char)*at < ' ' || *at == 0x7f)
			return call_refuse(&store->call, "the URL has a control character");
	}
	if (!is_file && !url_check_login(options->url, &store->call))
		return false;
	store->options = *options;
	store->directory = is_file ? file_store_path(options->url) : NULL;
	store->name = is_file ? must(strdup(options->url)) : url_redact(options->url);
	store->runner = (struct runner){ backend, must(calloc(1, backend->size)),
					 .timeout_ms = options->timeout_ms };
	return backend->open(store->runner.state, &store->options, &store->call);
}

struct store *store_open(const struct store_options *options, char message[STORE_MESSAGE_SIZE])
{
	struct store *store = must(calloc(1, sizeof(*store)));

	if (attach(store, options))
		return store;
	memcpy(message, store->call.message, STORE_MESSAGE_SIZE);
	store_close(store);
	return NULL;
}

void store_close(struct store *store)
{
	if (!store || (store->runner.state && !runner_close(&store->runner)))
		return;
	call_clear(&store->call);
	free(store->runner.state);
	free(store->name);
	free(store);
}

const char *store_name(const struct store *store)
{
	return store->name;
}

const char *store_directory(const struct store *store)
{
	return store->directory;
}

const char *store_message(const struct store *store)
{
	return store->call.message;
}

static struct call *begin(struct store *store, const char *key)
{
	struct call *call = &store->call;

	call_clear(call);
	*call->message = 0;
	*call->replaced = 0;
	call->missing_ms = 0;
	snprintf(call->key, sizeof(call->key), "%s", key);
	return call;
}

static enum store_result fetch(struct store *store, const char *key)
{
	struct call *call = begin(store, key);
	enum store_result result =
		runner_run(&store->runner, store->runner.backend->get, call, STORE_UNAVAILABLE);

	if (result ? result != STORE_MISSING : !!call->values)
		return result;
	return call_fail(call, STORE_MISSING, "%s%s is missing", strchr(key, '/') ? "" : "the ",
			 key);
}

static enum store_result judge(struct call *call, struct value *value, enum codec_error error)
{
	/* With no version to name, nobody can "repair" what a later release wrote. */
	if (error == CODEC_NEWER)
		value->version = STORE_NO_VERSION;
	if (!error && !value->damage)
		return STORE_OK;
	return call_fail(call, STORE_CORRUPT, "%s %s", value->key,
			 error ? codec_strerror(error) : value->damage);
}

enum store_result store_header(struct store *store, struct store_header *header)
{
	enum store_result result = fetch(store, HEADER_KEY);
	struct value *value = store->call.values;

	if (result)
		return result;
	return judge(&store->call, value, codec_decode_header(value->text, value->len, header));
}

enum store_result store_identity(struct store *store, struct store_identity *identity)
{
	enum store_result result = fetch(store, IDENTITY_KEY);
	struct value *value = store->call.values;
	struct store_identity found;

	result = result ?:
			  judge(&store->call, value,
				codec_decode_identity(value->text, value->len, &found));
	*identity = result ? (struct store_identity){ 0 } : found;
	return result;
}

enum store_result store_memo(struct store *store, struct store_memo *memo)
{
	enum store_result result = fetch(store, MEMO_KEY);
	struct value *value = store->call.values;

	if (result)
		return result;
	return judge(&store->call, value, codec_decode_memo(value->text, value->len, memo));
}

enum store_result store_get(struct store *store, struct slot slot, struct record *record,
			    uint64_t *version)
{
	enum store_result result = fetch(store, SLOT_KEY(slot));
	struct value *value = store->call.values;
	struct record found;

	if (result)
		return result;
	result = judge(&store->call, value,
		       codec_decode_record(value->text, value->len, slot, &found));
	if (!result)
		*record = found;
	*version = value->version;
	return result;
}

struct store_remains store_remains(const struct store *store)
{
	const struct value *value = store->call.values;
	struct store_remains remains = { .written_ms = store->call.missing_ms };

	if (value) {
		codec_salvage_record(value->text, &remains.record);
		remains.written_ms = value->written_ms;
	}
	return remains;
}

enum store_result store_list(struct store *store, uint32_t dc, store_visitor *visit, void *context)
{
	struct call *call = begin(store, DC_KEY(dc)), listed = { 0 };
	enum store_result result;

	result = runner_run(&store->runner, store->runner.backend->list, call, STORE_UNAVAILABLE);
	if (result)
		return result;

	/* The visitor is free to use the store. */
	listed.values = call->values;
	call->values = NULL;
	for (struct value *value = listed.values; value; value = value->next) {
		const char *name = strrchr(value->key, '/');
		struct slot slot = { dc, name ? strtoul(name + 1, NULL, 10) : 0 };
		struct record record;

		if (strcmp(value->key, SLOT_KEY(slot)) != 0)
			continue;
		result = judge(&listed, value,
			       codec_decode_record(value->text, value->len, slot, &record));
		visit(context, slot, result ? NULL : &record, value->version);
	}
	call_clear(&listed);
	/* The daemon rarely lists, and idles in between. */
	malloc_trim(0);
	return STORE_OK;
}

static enum store_result swap(struct store *store, const char *key, const char *replaced,
			      const char *text, size_t len, uint64_t *version)
{
	struct call *call = begin(store, key);
	enum store_result result;

	if (!len)
		return call_fail(call, STORE_UNAVAILABLE,
				 "%s cannot be written: a field is out of range or not printable",
				 key);
	snprintf(call->replaced, sizeof(call->replaced), "%s", replaced);
	call_add(call, key, text, len, *version);
	result = runner_run(&store->runner, store->runner.backend->swap, call, STORE_UNKNOWN);
	if (result == STORE_CONFLICT)
		return call_fail(call, result, "%s %s", key,
				 *version ? "has changed since it was read" : "exists already");
	if (result == STORE_MISSING)
		return call_fail(call, result, "%s is missing", key);
	if (!result)
		*version = call->values->version;
	return result;
}

enum store_result store_swap(struct store *store, struct slot slot, const struct record *old,
			     const struct record *record, uint64_t *version)
{
	char text[CODEC_SIZE], replaced[CODEC_SIZE] = "";

	if (old)
		codec_encode_record(replaced, slot, old);
	return swap(store, SLOT_KEY(slot), replaced, text, codec_encode_record(text, slot, record),
		    version);
}

/* Writes over whatever the last read of @key found, unless that failed or was of a newer format. */
static enum store_result overwrite(struct store *store, enum store_result found, const char *key,
				   const char *text, size_t len)
{
	const char *replaced = found ? "" : strdupa(store->call.values->text);
	uint64_t version = STORE_NO_VERSION;

	if (found == STORE_OK || found == STORE_CORRUPT)
		version = store->call.values->version;
	if (found != STORE_MISSING && version == STORE_NO_VERSION)
		return found;
	return swap(store, key, replaced, text, len, &version);
}

enum store_result store_repair_header(struct store *store, const struct store_header *header)
{
	struct store_header old;
	enum store_result found = store_header(store, &old);
	char text[CODEC_SIZE];

	if (!found)
		return call_fail(&store->call, STORE_CONFLICT, HEADER_KEY " exists already");
	return overwrite(store, found, HEADER_KEY, text, codec_encode_header(text, header));
}

enum store_result store_swap_identity(struct store *store, const struct store_identity *old,
				      const struct store_identity *identity)
{
	struct store_identity current;
	enum store_result found = store_identity(store, &current);
	char text[CODEC_SIZE] = "";

	if (old)
		codec_encode_identity(text, old);
	if (old && found)
		return found;
	if (!found && strcmp(text, store->call.values->text) != 0)
		return call_fail(&store->call, STORE_CONFLICT,
				 "the " IDENTITY_KEY " has changed since it was read");
	return overwrite(store, found, IDENTITY_KEY, text, codec_encode_identity(text, identity));
}

enum store_result store_raise_memo(struct store *store, const struct store_memo *memo)
{
	enum store_result result = STORE_CONFLICT;
	char text[CODEC_SIZE];

	for (int i = 0; i < MEMO_ATTEMPTS && result == STORE_CONFLICT; i++) {
		struct store_memo old = { 0 };

		result = store_memo(store, &old);
		if (!result && header_same_layout(&old.header, &memo->header) &&
		    old.header.floor_ms == memo->header.floor_ms &&
		    old.window_ms >= memo->window_ms)
			break;
		old.header = memo->header;
		old.window_ms = max64(old.window_ms, memo->window_ms);
		result = overwrite(store, result, MEMO_KEY, text, codec_encode_memo(text, &old));
	}
	return result;
}

static enum store_result fill(struct store *store, struct slot slot, uint32_t workers,
			      const struct record *record)
{
	char text[CODEC_SIZE];
	struct call *call = begin(store, DC_KEY(slot.dc));

	for (int i = 0; i < BATCH_MAX && slot.worker < workers; i++, slot.worker++)
		call_add(call, SLOT_KEY(slot), text, codec_encode_record(text, slot, record),
			 STORE_NO_VERSION);
	return runner_run(&store->runner, store->runner.backend->fill, call, STORE_UNKNOWN);
}

enum store_result store_fill(struct store *store, const struct store_header *header,
			     const struct record *record)
{
	uint32_t workers = 1U << header->worker_bits;

	for (struct slot slot = { 0 }; slot.dc < 1U << header->dc_bits; slot.dc++) {
		for (slot.worker = 0; slot.worker < workers; slot.worker += BATCH_MAX) {
			enum store_result result = fill(store, slot, workers, record);

			if (result)
				return result;
		}
	}
	return STORE_OK;
}

enum store_result store_init(struct store *store, const struct store_header *header)
{
	static const struct record unused;
	uint64_t version = STORE_NO_VERSION;
	char text[CODEC_SIZE];
	size_t len = codec_encode_header(text, header);
	enum store_result result;

	if (!len)
		return call_fail(&store->call, STORE_UNAVAILABLE,
				 "a time is out of range, or dc and worker have over %d bits",
				 RECORD_SLOT_BITS);
	result = fetch(store, HEADER_KEY);
	if (!result)
		return call_fail(&store->call, STORE_CONFLICT, HEADER_KEY " exists already");
	if (result != STORE_MISSING)
		return result;
	return store_fill(store, header, &unused) ?:
						    swap(store, HEADER_KEY, "", text, len, &version);
}
