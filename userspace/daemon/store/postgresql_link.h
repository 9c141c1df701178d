/* SPDX-License-Identifier: MIT */
/* A connection to PostgreSQL's primary that keeps to a deadline. False follows call_fail(). */
#ifndef SNOWFLAKED_STORE_POSTGRESQL_LINK_H
#define SNOWFLAKED_STORE_POSTGRESQL_LINK_H

#include <libpq-fe.h>

#include "backend.h"

/* SQL that is true on a server which cannot be the store. A standby's reads may be stale. */
#define PG_READ_ONLY "pg_is_in_recovery() OR current_setting('transaction_read_only')::bool"

struct pg_link;

void *pg_link_open(const struct store_options *options, struct call *call);
void pg_link_close(void *state);

/* Keeps the connection that it has, unless the server has ended it. */
bool pg_link_connect(struct pg_link *link, struct call *call);

/* Leaves a server for which PG_READ_ONLY is true. Returns false. */
bool pg_link_read_only(struct pg_link *link, struct call *call);

bool pg_link_send(struct pg_link *link, struct call *call, const char *sql);

/* The next result of what was sent, or NULL after the last. */
bool pg_link_next(struct pg_link *link, struct call *call, PGresult **result);

/* The first WARNING since pg_link_send(), or "". */
const char *pg_link_warning(const struct pg_link *link);

#endif /* SNOWFLAKED_STORE_POSTGRESQL_LINK_H */
