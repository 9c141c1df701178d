// SPDX-License-Identifier: MIT
/*
 * libpq does not time out a connection that is made without blocking, and so
 * would never get past a server that hangs. We hand it one address at a time.
 */
#include "postgresql_link.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "url.h"

/*
 * Asked of each new connection. libpq's target_session_attrs is no substitute:
 * it trusts what the server said at login, which a pooler replays from a cache.
 * The second column is the schema in use, unless this client chose the search path.
 */
#define PROBE                                                                    \
	"SELECT " PG_READ_ONLY ", CASE WHEN source NOT IN ('client', 'session')" \
	" THEN format('search_path=%s', current_schema()) END"                   \
	" FROM pg_settings WHERE name = 'search_path'"

/* The parameters that are lists, with an item for each host. */
enum {
	HOST,
	HOSTADDR,
	PORT,
	LISTS
};
static const char *const list_names[LISTS] = { "host", "hostaddr", "port" };

static size_t count_items(const char *list)
{
	size_t count = 1;

	for (; list && *list; list++)
		count += *list == ',';
	return count;
}

/* A list of one item serves every host. */
static const char *item(const char *list, size_t index)
{
	while (index-- && strchr(list, ','))
		list = strchr(list, ',') + 1;
	return list;
}

static const char *parameter(const PQconninfoOption *parsed, const char *name)
{
	for (; parsed->keyword; parsed++) {
		if (!strcmp(parsed->keyword, name))
			return parsed->val && *parsed->val ? parsed->val : NULL;
	}
	return NULL;
}

static size_t count_hosts(const PQconninfoOption *parsed)
{
	return count_items(parameter(parsed, "host") ?: parameter(parsed, "hostaddr"));
}

static bool check_lists(const PQconninfoOption *parsed, struct call *call)
{
	const char *ports = parameter(parsed, "port");
	bool has_hosts = parameter(parsed, "host") || parameter(parsed, "hostaddr");

	for (int i = 0; has_hosts && i < LISTS; i++) {
		const char *list = parameter(parsed, list_names[i]);
		size_t count = count_items(list);

		if (list && count != count_hosts(parsed) && (i != PORT || count != 1))
			return call_refuse(call, "the lists of hosts and ports differ in length");
	}
	/* In user:password without a host, libpq would quote the password as a bad port. */
	for (size_t i = 0; ports && i < count_items(ports); i++) {
		const char *port = item(ports, i);
		size_t len = strcspn(port, ",");

		if (len && span_decimal((struct span){ port, port + len }, 65535) < 1)
			return call_refuse(call, "a port is not a number from 1 to 65535");
	}
	return true;
}

static bool adopt(struct pg_link *link, const PQconninfoOption *parsed,
		  const struct store_options *options, struct call *call)
{
	const char *mode = parameter(parsed, "sslmode");
	bool tls = options->tls_ca || options->tls_cert || options->tls_key;

	if (tls && mode && strcmp(mode, "require") != 0 && strncmp(mode, "verify-", 7) != 0)
		return call_refuse(call,
				   "TLS files are given, but the URL's sslmode allows plain text");
	link->options = options;
	link->sslmode = tls && !mode ? "verify-full" : NULL;
	return check_lists(parsed, call);
}

bool pg_link_open(void *state, const struct store_options *options, struct call *call)
{
	struct pg_link *link = state;
	PQconninfoOption *parsed;
	char *error = NULL, *shown;
	bool ok;

	/* libpq knows the scheme only in lower case. */
	link->url = must_format("postgresql%s", strchr(options->url, ':'));
	parsed = PQconninfoParse(link->url, &error);
	shown = url_redact(link->url);
	/* Its message quotes the URL. */
	if (!parsed)
		call_fail(call, STORE_UNAVAILABLE, "libpq refuses the URL: %s",
			  error && !strcmp(shown, link->url) ?
				  error :
				  "look for an unknown ?parameter, or a bad % escape");
	ok = parsed && adopt(link, parsed, options, call);
	free(shown);
	PQfreemem(error);
	PQconninfoFree(parsed);
	return ok;
}

static void disconnect(struct pg_link *link)
{
	PQfinish(link->conn);
	link->conn = NULL;
}

void pg_link_close(void *state)
{
	struct pg_link *link = state;

	disconnect(link);
	free(link->url);
}

static bool drop(struct pg_link *link, struct call *call, const char *why)
{
	call_fail(call, STORE_UNAVAILABLE, "%s", why);
	disconnect(link);
	return false;
}

static bool await(struct pg_link *link, struct call *call, short events)
{
	struct pollfd fd = { .fd = PQsocket(link->conn), .events = events };
	int ready;

	do
		ready = poll(&fd, 1, call_time_left(call));
	while (ready < 0 && errno == EINTR);
	if (ready > 0)
		return true;
	call_fail(call, STORE_UNAVAILABLE, "timed out waiting for %s:%s", PQhost(link->conn),
		  PQport(link->conn));
	disconnect(link);
	link->host++;
	return false;
}

static void notice(void *arg, const PGresult *result)
{
	const char *severity = PQresultErrorField(result, PG_DIAG_SEVERITY_NONLOCALIZED);
	struct pg_link *link = arg;

	if (!*link->warning && (!severity || !strcmp(severity, "WARNING")))
		snprintf(link->warning, sizeof(link->warning), "%s", PQresultErrorMessage(result));
}

/* Each of @items that is not empty stands in for its list. */
static PGconn *start(struct pg_link *link, char *const items[LISTS], const char *session_attrs)
{
	const struct store_options *options = link->options;
	/* The URL overrides what comes before it, and what follows overrides the URL. */
	const char *const pairs[][2] = {
		{ "fallback_application_name", "snowflaked" },
		/* Without one, OpenSSL would prompt. An older libpq refuses the name. */
		{ "sslpassword", PQlibVersion() >= 130000 ? "-" : NULL },
		{ "dbname", link->url },
		{ "target_session_attrs", session_attrs },
		{ "user", options->user },
		{ "password", options->password },
		{ "sslrootcert", options->tls_ca },
		{ "sslcert", options->tls_cert },
		{ "sslkey", options->tls_key },
		{ "sslmode", link->sslmode },
		{ "host", items[HOST] },
		{ "hostaddr", items[HOSTADDR] },
		{ "port", items[PORT] },
		{ NULL, NULL },
	};
	const char *names[ARRAY_SIZE(pairs)], *values[ARRAY_SIZE(pairs)];

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		names[i] = pairs[i][0];
		values[i] = pairs[i][1];
	}
	return must(PQconnectStartParams(names, values, true));
}

/*
 * The parameters with those of the PG* variables and of a service file. libpq
 * merges them only for a connection, so we start one with a value that it
 * refuses before it opens a socket.
 */
static PQconninfoOption *all_parameters(struct pg_link *link)
{
	char *const none[LISTS] = { 0 };
	PGconn *conn = start(link, none, "invalid");
	PQconninfoOption *all = must(PQconninfo(conn));

	PQfinish(conn);
	return all;
}

/* A pooler may drop the options without a word, and we would then use another store. */
static bool lost_search_path(const char *options, const PGresult *probe)
{
	const char *used = PQgetvalue(probe, 0, 1), *asked;

	if (!options || !strcasestr(options, "search_path") || !*used)
		return false;
	asked = strstr(options, used);
	return !asked || !strchr(", ", asked[strlen(used)]);
}

static bool probe(struct pg_link *link, struct call *call, const char *options)
{
	PGresult *result, *end = NULL;
	bool ok;

	if (!pg_link_send(link, call, PROBE) || !pg_link_next(link, call, &result))
		return false;
	if (PQntuples(result) != 1 || PQnfields(result) != 2)
		ok = drop(link, call, PQresultErrorMessage(result));
	else if (*PQgetvalue(result, 0, 0) != 'f')
		ok = pg_link_read_only(link, call);
	else if (lost_search_path(options, result))
		ok = drop(
			link, call,
			"the search_path in options did not reach the server, as happens behind a pooler; remove it, and use ALTER ROLE ... SET search_path");
	else
		ok = pg_link_next(link, call, &end);
	PQclear(result);
	PQclear(end);
	return ok;
}

static bool try_address(struct pg_link *link, struct call *call, char *const items[LISTS],
			const char *options)
{
	PostgresPollingStatusType status = PGRES_POLLING_WRITING;

	link->conn = start(link, items, "any");
	PQsetNoticeReceiver(link->conn, notice, link);
	while (status != PGRES_POLLING_OK) {
		if (status == PGRES_POLLING_FAILED || PQstatus(link->conn) == CONNECTION_BAD)
			return drop(link, call, PQerrorMessage(link->conn));
		if (!await(link, call, status == PGRES_POLLING_READING ? POLLIN : POLLOUT))
			return false;
		status = PQconnectPoll(link->conn);
	}
	if (PQsetnonblocking(link->conn, true))
		return drop(link, call, PQerrorMessage(link->conn));
	return probe(link, call, options);
}

/* Tries each address of host number @index, and leaves time for the @untried hosts after it. */
static void try_host(struct pg_link *link, struct call *call, const PQconninfoOption *all,
		     size_t index, size_t untried, char causes[STORE_MESSAGE_SIZE])
{
	char host[NI_MAXHOST], address[NI_MAXHOST], port[NI_MAXHOST];
	char *const items[LISTS] = { host, address, port };
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *found = NULL, *next;

	for (int i = 0; i < LISTS; i++) {
		const char *text = item(parameter(all, list_names[i]) ?: "", index);

		snprintf(items[i], NI_MAXHOST, "%.*s", (int)strcspn(text, ","), text);
	}
	/* An empty item would not override the list. */
	if (!*port && parameter(all, "port"))
		snprintf(port, sizeof(port), "5432");
	/* A socket's path is not looked up. If the look-up fails, libpq's own says why. */
	if (!*address && !strchr("/@", *host) && getaddrinfo(host, NULL, &hints, &found))
		found = NULL;

	next = found;
	do {
		struct call share = { 0 };

		if (next) {
			getnameinfo(next->ai_addr, next->ai_addrlen, address, sizeof(address), NULL,
				    0, NI_NUMERICHOST);
			next = next->ai_next;
		}
		share.deadline_ms = call_share(call, untried + !!next);
		if (!try_address(link, &share, items, parameter(all, "options"))) {
			call_fail(call, STORE_UNAVAILABLE, "%s", share.message);
			call_gather(call, causes);
		}
	} while (!link->conn && next && call_time_left(call));
	if (found)
		freeaddrinfo(found);
}

bool pg_link_connect(struct pg_link *link, struct call *call)
{
	/* An idle connection becomes readable only when the server closes it. */
	struct pollfd fd = { .fd = PQsocket(link->conn), .events = POLLIN };
	char causes[STORE_MESSAGE_SIZE] = "";
	size_t host = link->host, count;
	PQconninfoOption *all;

	if (PQstatus(link->conn) == CONNECTION_OK && !poll(&fd, 1, 0))
		return true;
	disconnect(link);
	all = all_parameters(link);
	count = count_hosts(all);
	for (size_t untried = check_lists(all, call) ? count : 0; untried--; host++) {
		try_host(link, call, all, host % count, untried, causes);
		link->host = host + !link->conn;
		if (link->conn || !call_time_left(call))
			break;
	}
	PQconninfoFree(all);
	return link->conn;
}

bool pg_link_read_only(struct pg_link *link, struct call *call)
{
	call_fail(call, STORE_UNAVAILABLE, "%s:%s is a standby, or read-only", PQhost(link->conn),
		  PQport(link->conn));
	disconnect(link);
	return false;
}

bool pg_link_send(struct pg_link *link, struct call *call, const char *sql)
{
	int unsent = -1;

	*link->warning = 0;
	if (PQsendQuery(link->conn, sql)) {
		while ((unsent = PQflush(link->conn)) > 0) {
			if (!await(link, call, POLLIN | POLLOUT))
				return false;
			if (!PQconsumeInput(link->conn))
				break;
		}
	}
	return !unsent || drop(link, call, PQerrorMessage(link->conn));
}

bool pg_link_next(struct pg_link *link, struct call *call, PGresult **result)
{
	while (PQisBusy(link->conn)) {
		if (!await(link, call, POLLIN))
			return false;
		if (!PQconsumeInput(link->conn))
			return drop(link, call, PQerrorMessage(link->conn));
	}
	*result = PQgetResult(link->conn);
	return *result || PQtransactionStatus(link->conn) == PQTRANS_IDLE ||
	       drop(link, call, PQerrorMessage(link->conn));
}
