// SPDX-License-Identifier: MIT
/*
 * The library waits most of a session's time-out for a server that hangs, so
 * we hand it one server at a time and start a new session after any trouble.
 * Nothing that we store is tied to a session.
 */
#include "zookeeper_session.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define DEFAULT_PORT 2181
/* The most that a server allows by default. The library pings at a third of it. */
#define SESSION_MS 40000

/* The library says only in its log why it lost a connection, and passes us no context. */
static _Atomic int logged_errno;

static void on_log(const char *message)
{
	const char *found = strstr(message, "errno=");

	if (found)
		logged_errno = (int)strtol(found + strlen("errno="), NULL, 10);
}

bool zk_open(void *state, const struct store_options *options, struct call *call)
{
	struct zk_session *zk = state;

	pthread_mutex_init(&zk->lock, NULL);
	pthread_cond_init(&zk->changed, NULL);
	if (options->tls_ca || options->tls_cert || options->tls_key)
		return call_refuse(call, "the ZooKeeper store has no TLS");
	return url_parse(&zk->url, options, DEFAULT_PORT, call);
}

/* The library runs every outstanding completion, with an error, and ends its threads. */
static void disconnect(struct zk_session *zk)
{
	if (zk->handle)
		zookeeper_close(zk->handle);
	zk->handle = NULL;
	zk->pending = 0;
	zk->error = ZOK;
}

void zk_close(void *state)
{
	struct zk_session *zk = state;

	disconnect(zk);
	pthread_cond_destroy(&zk->changed);
	pthread_mutex_destroy(&zk->lock);
	url_free(&zk->url);
}

static void count(struct zk_session *zk, int change, int error)
{
	pthread_mutex_lock(&zk->lock);
	zk->pending += change;
	zk->error = zk->error ?: error;
	if (!zk->pending)
		pthread_cond_signal(&zk->changed);
	pthread_mutex_unlock(&zk->lock);
}

void zk_sent(struct zk_session *zk, int error)
{
	count(zk, !error, error);
}

void zk_done(struct zk_session *zk, int error)
{
	count(zk, -1, error);
}

static bool about_a_node(int error)
{
	return error == ZNONODE || error == ZNODEEXISTS || error == ZBADVERSION || error == ZNOAUTH;
}

static int wait_until(struct zk_session *zk, int64_t deadline_ms)
{
	struct timespec until = { deadline_ms / 1000, deadline_ms % 1000 * 1000000 };
	const char *server = zk->url.servers[zk->server];
	int error;

	pthread_mutex_lock(&zk->lock);
	while (zk->pending) {
		if (pthread_cond_clockwait(&zk->changed, &zk->lock, CLOCK_MONOTONIC, &until))
			break;
	}
	error = zk->pending ? ZOPERATIONTIMEOUT : zk->error;
	zk->error = ZOK;
	pthread_mutex_unlock(&zk->lock);
	if (!error)
		return ZOK;

	if (!about_a_node(error)) {
		disconnect(zk);
		zk->server = (zk->server + 1) % zk->url.server_count;
	}
	if (error == ZOPERATIONTIMEOUT)
		call_fail(zk->call, STORE_UNAVAILABLE, "timed out waiting for %s", server);
	else if (error == ZNOAUTH)
		call_fail(zk->call, STORE_UNAVAILABLE, "%s: permission denied by a node's ACL",
			  server);
	else if (error == ZCONNECTIONLOSS && logged_errno)
		call_fail(zk->call, STORE_UNAVAILABLE, "%s: %s: %s", server, zerror(error),
			  strerror(logged_errno));
	else
		call_fail(zk->call, STORE_UNAVAILABLE, "%s: %s", server, zerror(error));
	return error;
}

int zk_wait(struct zk_session *zk)
{
	return wait_until(zk, zk->call->deadline_ms);
}

static bool log_in(struct zk_session *zk)
{
	char *login = must_format("%s:%s", zk->url.user, zk->url.password);
	bool ok = !zoo_add_auth(zk->handle, "digest", login, strlen(login), NULL, NULL);

	free(login);
	return ok;
}

static bool start(struct zk_session *zk, struct call *call)
{
	const char *server = zk->url.servers[zk->server];

	logged_errno = 0;
	zoo_set_debug_level(ZOO_LOG_LEVEL_ERROR);
	zk->handle =
		zookeeper_init2(server, NULL, SESSION_MS, NULL, NULL, ZOO_NO_LOG_CLIENTENV, on_log);
	if (!zk->handle) {
		zk->server = (zk->server + 1) % zk->url.server_count;
		return call_refuse(call, "%s: %s", server,
				   errno == ENOMEM ? "out of memory" : "cannot look up the name");
	}
	/* Or it looks the name up again for every request and ping. */
	zoo_set_servers_resolution_delay(zk->handle, -1);
	if (!zk->url.user || log_in(zk))
		return true;
	disconnect(zk);
	return call_refuse(call, "%s: cannot send the login", server);
}

void zk_on_present(int error, UNUSED const char *path, const void *data)
{
	zk_done((struct zk_session *)data, error == ZNODEEXISTS ? ZOK : error);
}

bool zk_connect(struct zk_session *zk, struct call *call)
{
	/* If the old session turns out to be dead, its server gets a second try. */
	size_t untried = zk->url.server_count + !!zk->handle;
	char causes[STORE_MESSAGE_SIZE] = "";

	zk->call = call;
	if (zk->handle && zoo_state(zk->handle) != ZOO_CONNECTED_STATE) {
		disconnect(zk);
		untried--;
	}
	while (untried--) {
		if (zk->handle || start(zk, call)) {
			/* A follower answers reads from its own copy, which may lag. */
			zk_sent(zk, zoo_async(zk->handle, "/", zk_on_present, zk));
			if (!wait_until(zk,
					call_share(call, zk->url.server_count > 1 ? untried : 0)))
				return true;
		}
		call_gather(call, causes);
		if (!call_time_left(call))
			break;
	}
	return false;
}
