// SPDX-License-Identifier: MIT
/*
 * A persistent node under the URL's path for each key. The version is the
 * node's mzxid: its own counter starts again if it is created anew, and wraps
 * to -1, which means "do not check".
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "zookeeper_session.h"

#define PATH(zk, key) TEXT("%s/%s", (zk)->url.path, key)

/* One request, and what its completion brings. */
struct request {
	struct zk_session *zk;
	char key[KEY_SIZE];
	struct Stat stat;
	bool open; /* anyone may change the node or its children */
};

struct listing {
	struct zk_session *zk;
	struct request *requests;
	int count;
};

static void on_data(int error, const char *text, int len, const struct Stat *stat, const void *data)
{
	const struct request *request = data;

	if (!error)
		call_add(request->zk->call, request->key, text, max64(len, 0), stat->mzxid)
			->written_ms = stat->mtime;
	zk_done(request->zk, error == ZNONODE ? ZOK : error);
}

static void ask_for(struct zk_session *zk, struct request *request)
{
	request->zk = zk;
	zk_sent(zk, zoo_aget(zk->handle, PATH(zk, request->key), 0, on_data, request));
}

static enum store_result zk_get(void *state, struct call *call)
{
	struct request request;

	if (!zk_connect(state, call))
		return STORE_UNAVAILABLE;
	memcpy(request.key, call->key, KEY_SIZE);
	ask_for(state, &request);
	return zk_wait(state) ? STORE_UNAVAILABLE : STORE_OK;
}

static void on_children(int error, const struct String_vector *names, const void *data)
{
	struct listing *listing = (struct listing *)data;

	if (!error)
		listing->requests = must(calloc(names->count + 1, sizeof(*listing->requests)));
	for (int i = 0; !error && i < names->count; i++) {
		const char *name = names->data[i];

		if (!name[strspn(name, "0123456789")] &&
		    snprintf(listing->requests[listing->count].key, KEY_SIZE, "%s/%s",
			     listing->zk->call->key, name) < KEY_SIZE)
			listing->count++;
	}
	zk_done(listing->zk, error == ZNONODE ? ZOK : error);
}

static enum store_result zk_list(void *state, struct call *call)
{
	struct listing listing = { .zk = state };
	struct zk_session *zk = state;
	int error;

	if (!zk_connect(zk, call))
		return STORE_UNAVAILABLE;
	zk_sent(zk, zoo_aget_children(zk->handle, PATH(zk, call->key), 0, on_children, &listing));
	error = zk_wait(zk);
	for (int i = 0; !error && i < listing.count; i++)
		ask_for(zk, &listing.requests[i]);
	error = error ?: zk_wait(zk);
	free(listing.requests);
	return error ? STORE_UNAVAILABLE : STORE_OK;
}

static void on_stat(int error, const struct Stat *stat, const void *data)
{
	struct request *request = (struct request *)data;

	if (!error)
		request->stat = *stat;
	zk_done(request->zk, error);
}

static void on_current(int error, const char *text, int len, const struct Stat *stat,
		       const void *data)
{
	const struct request *request = data;

	if (!error && !call_may_replace(request->zk->call, text, max64(len, 0)))
		error = ZBADVERSION;
	on_stat(error, stat, data);
}

static void on_created(int error, UNUSED const char *path, const struct Stat *stat,
		       const void *data)
{
	on_stat(error, stat, data);
}

static void on_acl(int error, struct ACL_vector *acl, UNUSED struct Stat *stat, const void *data)
{
	struct request *request = (struct request *)data;

	for (int i = 0; !error && i < acl->count; i++) {
		if (!strcmp(acl->data[i].id.scheme, "world") &&
		    (acl->data[i].perms & ~ZOO_PERM_READ))
			request->open = true;
	}
	/* Only a node that exists can deny us, and we need not read those above the store. */
	zk_done(request->zk, error == ZNOAUTH ? ZOK : error);
}

/* Others may keep things beside the store, so the nodes above it are not ours alone. */
static bool is_private(const struct zk_session *zk, const char *path)
{
	return zk->url.user && strlen(path) >= strlen(zk->url.path);
}

static const struct ACL_vector *acl_of(const struct zk_session *zk, const char *path)
{
	return is_private(zk, path) ? &ZOO_CREATOR_ALL_ACL : &ZOO_OPEN_ACL_UNSAFE;
}

/*
 * Looks first, because creating a node that exists takes a right that we may not
 * have. The right to delete a node is given by its parent's ACL, so @strict
 * refuses a parent that should be private and is not.
 */
static int make_parents(struct zk_session *zk, const char *key, bool strict)
{
	char *path = PATH(zk, key);
	int error = ZOK;

	for (char *slash = path; !error && (slash = strchr(slash + 1, '/')); *slash = '/') {
		struct request request = { .zk = zk };

		*slash = 0;
		zk_sent(zk, zoo_aget_acl(zk->handle, path, on_acl, &request));
		error = zk_wait(zk);
		if (strict && request.open && is_private(zk, path)) {
			call_fail(
				zk->call, STORE_UNAVAILABLE,
				"the ACL of %s lets anyone delete records; name a new path, or log in with zkCli and run: setAcl -R %s auth::cdrwa",
				path, zk->url.path);
			return ZINVALIDACL;
		}
		if (error != ZNONODE)
			continue;
		zk_sent(zk, zoo_acreate(zk->handle, path, "", 0, acl_of(zk, path), ZOO_PERSISTENT,
					zk_on_present, zk));
		error = zk_wait(zk);
	}
	return error;
}

static enum store_result outcome(int error)
{
	switch (error) {
	case ZOK:
		return STORE_OK;
	case ZBADVERSION:
	case ZNODEEXISTS:
		return STORE_CONFLICT;
	case ZNONODE:
		return STORE_MISSING;
	case ZNOAUTH:
		return STORE_UNAVAILABLE;
	default:
		return STORE_UNKNOWN;
	}
}

static enum store_result zk_swap(void *state, struct call *call)
{
	struct request request = { .zk = state };
	struct value *value = call->values;
	struct zk_session *zk = state;
	const char *path = PATH(zk, value->key);
	int error;

	if (!zk_connect(zk, call))
		return STORE_UNAVAILABLE;
	if (value->version) {
		zk_sent(zk, zoo_aget(zk->handle, path, 0, on_current, &request));
		error = zk_wait(zk);
		if (error)
			return outcome(error) == STORE_UNKNOWN ? STORE_UNAVAILABLE : outcome(error);
		if ((uint64_t)request.stat.mzxid != value->version)
			return STORE_CONFLICT;
		if (request.stat.version == -1)
			return call_fail(call, STORE_UNAVAILABLE,
					 "%s has used up ZooKeeper's count of writes", path);
		zk_sent(zk, zoo_aset(zk->handle, path, value->text, value->len,
				     request.stat.version, on_stat, &request));
	} else {
		if (make_parents(zk, value->key, false))
			return STORE_UNAVAILABLE;
		zk_sent(zk, zoo_acreate2(zk->handle, path, value->text, value->len,
					 acl_of(zk, path), ZOO_PERSISTENT, on_created, &request));
	}
	error = zk_wait(zk);
	value->version = request.stat.mzxid;
	return outcome(error);
}

static enum store_result zk_fill(void *state, struct call *call)
{
	struct zk_session *zk = state;

	if (!zk_connect(zk, call) || make_parents(zk, call->values->key, true))
		return STORE_UNAVAILABLE;
	for (const struct value *value = call->values; value; value = value->next) {
		const char *path = PATH(zk, value->key);

		zk_sent(zk, zoo_acreate(zk->handle, path, value->text, value->len, acl_of(zk, path),
					ZOO_PERSISTENT, zk_on_present, zk));
	}
	return outcome(zk_wait(zk));
}

const struct backend zookeeper_backend = {
	.size = sizeof(struct zk_session),
	.open = zk_open,
	.close = zk_close,
	.get = zk_get,
	.list = zk_list,
	.swap = zk_swap,
	.fill = zk_fill,
};
