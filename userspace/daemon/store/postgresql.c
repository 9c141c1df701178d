// SPDX-License-Identifier: MIT
/*
 * A row for each key. Every call is one message and one transaction, and sets
 * nothing on the session, so that a pooler may stand in between.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "postgresql_link.h"

#define TABLE		"snowflake_store"
#define UNDEFINED_TABLE "42P01"

/*
 * Overrides whatever the server, the user or the URL set that would weaken a
 * write or hide the warning that it was not replicated. The statement's
 * time-out keeps abandoned sessions from piling up behind a lock.
 */
#define PRELUDE                                                                                 \
	"SET TRANSACTION ISOLATION LEVEL READ COMMITTED;"                                       \
	"SELECT current_setting('fsync'), " PG_READ_ONLY ","                                    \
	" set_config('statement_timeout', '%d', true),"                                         \
	" set_config('client_min_messages', 'warning', true), set_config('synchronous_commit'," \
	" CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply'"   \
	" ELSE 'on' END, true);%s"
#define PRELUDE_SELECT 1

#define SELECT "SELECT key, version, value FROM " TABLE " WHERE key "
#define INSERT "INSERT INTO " TABLE " (key, version, value) VALUES %s ON CONFLICT DO NOTHING"
#define UPDATE \
	"UPDATE " TABLE " SET (key, version, value) = %s WHERE key = '%s' AND version = %" PRIu64
/* Without the lock, two of these that race can collide. */
#define CREATE                                                                      \
	"SELECT pg_advisory_xact_lock(hashtext('" TABLE "'));"                      \
	"CREATE TABLE IF NOT EXISTS " TABLE " (key text COLLATE \"C\" PRIMARY KEY," \
	" version bigint NOT NULL CHECK (version > 0), value text NOT NULL);"

struct answer {
	PGresult *last; /* the rows of the last statement, or the error */
	bool no_fsync;
	bool no_table;
	bool read_only;
};

/* Classes of error after which the server has rolled back. A pooler's errors are not here. */
static bool rolled_back(const PGresult *error)
{
	static const char *const classes[] = { "22",	"23", "25", "3F", "40001",
					       "40P01", "42", "53", "55", "57014" };
	const char *severity = PQresultErrorField(error, PG_DIAG_SEVERITY_NONLOCALIZED);
	const char *state = PQresultErrorField(error, PG_DIAG_SQLSTATE);

	if (!severity || !state || strcmp(severity, "ERROR") != 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(classes); i++) {
		if (!strncmp(state, classes[i], strlen(classes[i])))
			return true;
	}
	return false;
}

static bool is_error(const PGresult *result)
{
	return result && PQresultStatus(result) != PGRES_TUPLES_OK &&
	       PQresultStatus(result) != PGRES_COMMAND_OK;
}

/* Reads until the server is idle again: only then has it committed. */
static bool collect(struct pg_link *link, struct call *call, struct answer *answer)
{
	PGresult *result;

	for (int i = 0; pg_link_next(link, call, &result); i++) {
		if (!result)
			return true;
		if (i == PRELUDE_SELECT && PQntuples(result) == 1) {
			answer->no_fsync = strcmp(PQgetvalue(result, 0, 0), "on") != 0;
			answer->read_only = *PQgetvalue(result, 0, 1) != 'f';
		}
		if (answer->read_only) {
			PQclear(result);
			return pg_link_read_only(link, call);
		}
		if (is_error(answer->last)) {
			PQclear(result);
		} else {
			PQclear(answer->last);
			answer->last = result;
		}
	}
	return false;
}

static enum store_result explain(struct call *call, struct answer *answer, enum store_result doubt)
{
	const char *text = PQresultErrorField(answer->last, PG_DIAG_MESSAGE_PRIMARY);
	const char *state = PQresultErrorField(answer->last, PG_DIAG_SQLSTATE);

	answer->no_table = state && !strcmp(state, UNDEFINED_TABLE);
	return call_fail(call, rolled_back(answer->last) ? STORE_UNAVAILABLE : doubt, "%s",
			 text ?: PQresultErrorMessage(answer->last));
}

static enum store_result run_once(struct pg_link *link, struct call *call, bool writes,
				  struct answer *answer, const char *statement)
{
	enum store_result doubt = writes ? STORE_UNKNOWN : STORE_UNAVAILABLE;
	bool complete;
	char *sql;

	PQclear(answer->last);
	memset(answer, 0, sizeof(*answer));
	if (!pg_link_connect(link, call))
		return STORE_UNAVAILABLE;
	sql = must_format(PRELUDE, call_time_left(call) / 8 * 7 + 1, statement);
	complete = pg_link_send(link, call, sql) && collect(link, call, answer);
	free(sql);

	if (answer->read_only)
		return STORE_UNAVAILABLE;
	if (writes && *link->warning)
		return call_fail(call, STORE_UNKNOWN, "the commit may not be durable: %s",
				 link->warning);
	if (is_error(answer->last))
		return explain(call, answer, doubt);
	if (!complete)
		return doubt;
	if (writes && answer->no_fsync)
		return call_fail(call, STORE_UNKNOWN,
				 "the server runs with fsync = off, so no write is durable");
	return STORE_OK;
}

/* Frees @statement. @answer starts as zeros, and the caller clears answer->last in any case. */
static enum store_result run(void *link, struct call *call, bool writes, struct answer *answer,
			     char *statement)
{
	enum store_result result = run_once(link, call, writes, answer, statement);

	/* A pooler kept our connection open across a switchover. Nothing was written. */
	if (answer->read_only)
		result = run_once(link, call, writes, answer, statement);
	free(statement);
	return result;
}

/* A literal that means the same under any setting: the codec writes only ASCII. */
static void put_literal(FILE *sql, const char *text)
{
	fputs("E'", sql);
	for (; *text; text++) {
		if (*text == '\'' || *text == '\\')
			fputc(*text, sql);
		fputc(*text, sql);
	}
	fputc('\'', sql);
}

/* The call's values as rows for VALUES, each with @version. */
static char *rows(struct call *call, uint64_t version)
{
	char *text = NULL;
	size_t len;
	FILE *sql = must(open_memstream(&text, &len));

	for (const struct value *value = call->values; value; value = value->next) {
		fprintf(sql, "('%s', %" PRIu64 ", ", value->key, version);
		put_literal(sql, value->text);
		fputs(value->next ? ")," : ")", sql);
	}
	return must(fclose(sql) ? NULL : text);
}

static char *update(const struct call *call, const char *row)
{
	char *text = NULL;
	size_t len;
	FILE *sql = must(open_memstream(&text, &len));

	fprintf(sql, UPDATE, row, call->values->key, call->values->version);
	if (*call->replaced) {
		fputs(" AND value = ", sql);
		put_literal(sql, call->replaced);
	}
	return must(fclose(sql) ? NULL : text);
}

static enum store_result select_keys(struct pg_link *link, struct call *call, char *statement)
{
	struct answer answer = { 0 };
	enum store_result result = run(link, call, false, &answer, statement);

	for (int row = 0; !result && row < PQntuples(answer.last); row++)
		call_add(call, PQgetvalue(answer.last, row, 0), PQgetvalue(answer.last, row, 2),
			 PQgetlength(answer.last, row, 2),
			 strtoull(PQgetvalue(answer.last, row, 1), NULL, 10));
	PQclear(answer.last);
	return answer.no_table ? STORE_OK : result;
}

static enum store_result pg_get(void *state, struct call *call)
{
	return select_keys(state, call, must_format(SELECT "= '%s'", call->key));
}

static enum store_result pg_list(void *state, struct call *call)
{
	return select_keys(state, call, must_format(SELECT "LIKE '%s/%%'", call->key));
}

static enum store_result pg_swap(void *state, struct call *call)
{
	struct value *value = call->values;
	uint64_t version = next_version(value->version);
	char *row = rows(call, version);
	struct answer answer = { 0 };
	enum store_result result;

	result = run(state, call, true, &answer,
		     value->version ? update(call, row) : must_format(INSERT, row));
	if (!result && strcmp(PQcmdTuples(answer.last), "1") != 0)
		result = STORE_CONFLICT;
	PQclear(answer.last);
	free(row);
	value->version = version;
	return answer.no_table ? STORE_MISSING : result;
}

static enum store_result pg_fill(void *state, struct call *call)
{
	char *all = rows(call, next_version(STORE_NO_VERSION));
	struct answer answer = { 0 };
	enum store_result result = run(state, call, true, &answer, must_format(INSERT, all));

	/* Only now, so that a user who was given the table needs no right to create one. */
	if (answer.no_table)
		result = run(state, call, true, &answer, must_format(CREATE INSERT, all));
	PQclear(answer.last);
	free(all);
	return result;
}

const struct backend postgresql_backend = {
	.size = sizeof(struct pg_link),
	.open = pg_link_open,
	.close = pg_link_close,
	.get = pg_get,
	.list = pg_list,
	.swap = pg_swap,
	.fill = pg_fill,
};
