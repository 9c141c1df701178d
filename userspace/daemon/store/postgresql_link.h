/* SPDX-License-Identifier: MIT */
/* A connection to PostgreSQL's primary that keeps to a deadline. False follows call_fail(). */
#ifndef SNOWFLAKED_STORE_POSTGRESQL_LINK_H
#define SNOWFLAKED_STORE_POSTGRESQL_LINK_H

#include <libpq-fe.h>

#include "backend.h"

/* SQL that is true on a server which cannot be the store. A standby's reads may be stale. */
#define PG_READ_ONLY "pg_is_in_recovery() OR current_setting('transaction_read_only')::bool"

struct pg_link {
	char *url;
	const struct store_options *options;
	const char *sslmode; /* NULL leaves it to libpq */
	size_t host; /* the one to try first, modulo their number */
	PGconn *conn;
	char warning[STORE_MESSAGE_SIZE]; /* the first since pg_link_send(), or "" */
};

bool pg_link_open(void *state, const struct store_options *options, struct call *call);
void pg_link_close(void *state);

/* Keeps the connection that it has, unless the server has ended it. */
bool pg_link_connect(struct pg_link *link, struct call *call);

/* Leaves a server for which PG_READ_ONLY is true. Returns false. */
bool pg_link_read_only(struct pg_link *link, struct call *call);

bool pg_link_send(struct pg_link *link, struct call *call, const char *sql);

/* The next result of what was sent, or NULL after the last. */
bool pg_link_next(struct pg_link *link, struct call *call, PGresult **result);

#endif /* SNOWFLAKED_STORE_POSTGRESQL_LINK_H */
