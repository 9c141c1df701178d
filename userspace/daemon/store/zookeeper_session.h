/* SPDX-License-Identifier: MIT */
/* A ZooKeeper session whose requests keep to a deadline. */
#ifndef SNOWFLAKED_STORE_ZOOKEEPER_SESSION_H
#define SNOWFLAKED_STORE_ZOOKEEPER_SESSION_H

#include <pthread.h>

#define THREADED
#include <zookeeper/zookeeper.h>

#include "url.h"

struct zk_session {
	struct url url;
	size_t server; /* the one to try first */
	zhandle_t *handle;
	/* Handed to completions, which run in the library's thread. */
	struct call *call;

	pthread_mutex_t lock; /* guards what follows */
	pthread_cond_t changed;
	unsigned int pending;
	int error; /* the first among the requests since the last wait */
};

bool zk_open(void *state, const struct store_options *options, struct call *call);
void zk_close(void *state);

/* Leaves a session on a server that has caught up with the leader, or calls call_fail(). */
bool zk_connect(struct zk_session *zk, struct call *call);

/*
 * Each asynchronous request is zk_sent(zk, zoo_aSOMETHING(...)), and its
 * completion ends with zk_done().
 */
void zk_sent(struct zk_session *zk, int error);
void zk_done(struct zk_session *zk, int error);

/* A whole completion, whose @data is the session. A node that exists already is no error. */
void zk_on_present(int error, const char *path, const void *data);

/*
 * Waits for every request and returns the first error, after call_fail(). No
 * completion runs after that, so what they use may be on the caller's stack.
 */
int zk_wait(struct zk_session *zk);

#endif /* SNOWFLAKED_STORE_ZOOKEEPER_SESSION_H */
