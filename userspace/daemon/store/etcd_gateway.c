// SPDX-License-Identifier: MIT
#include "etcd_gateway.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_PORT 2379
#define REPLY_MAX    (8 << 20)

/* gRPC's status codes. */
enum {
	CODE_NONE = -1,
	CODE_UNKNOWN = 2,
	CODE_INVALID_ARGUMENT = 3,
	CODE_PERMISSION_DENIED = 7,
	CODE_FAILED_PRECONDITION = 9,
	CODE_UNAVAILABLE = 14,
	CODE_UNAUTHENTICATED = 16,
};

struct exchange {
	const char *method;
	char *body;
	size_t offset;
	int64_t deadline_ms;
	/* Copies that may take effect unanswered. libcurl resends when a connection dies. */
	unsigned int strays;
	int code;
};

bool gateway_open(void *state, const struct store_options *options, struct call *call)
{
	struct gateway *gateway = state;

	if (options->tls_key && !options->tls_cert)
		return call_refuse(call, "there is a TLS key but no certificate");
	gateway->tls =
		!strncasecmp(options->url, "etcds:", 6) || options->tls_ca || options->tls_cert;
	gateway->options = options;
	return url_parse(&gateway->url, options, DEFAULT_PORT, call);
}

void gateway_close(void *state)
{
	struct gateway *gateway = state;

	curl_easy_cleanup(gateway->curl);
	url_free(&gateway->url);
	free(gateway->authorization);
}

static size_t give_body(char *buffer, size_t size, size_t count, void *arg)
{
	struct exchange *exchange = arg;
	size_t len = strnlen(exchange->body + exchange->offset, size * count);

	exchange->strays += !exchange->offset;
	memcpy(buffer, exchange->body + exchange->offset, len);
	exchange->offset += len;
	return len;
}

static int rewind_body(void *arg, curl_off_t offset, int origin)
{
	struct exchange *exchange = arg;

	exchange->offset = 0;
	return offset || origin != SEEK_SET ? CURL_SEEKFUNC_FAIL : CURL_SEEKFUNC_OK;
}

static size_t take_reply(char *data, size_t size, size_t count, void *stream)
{
	return ftell(stream) + size * count > REPLY_MAX ? 0 : fwrite(data, size, count, stream);
}

static CURL *new_handle(struct gateway *gateway)
{
	CURL *curl = must(curl_easy_init());

	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	/* The http_proxy of an admin's shell is not meant for this. */
	curl_easy_setopt(curl, CURLOPT_PROXY, "");
	/* One name may stand for all members: a new connection must not always pick the same. */
	curl_easy_setopt(curl, CURLOPT_DNS_SHUFFLE_ADDRESSES, 1L);
	curl_easy_setopt(curl, CURLOPT_DNS_CACHE_TIMEOUT, 0L);
	curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "snowflaked/" SNOWFLAKE_VERSION);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, gateway->error);
	curl_easy_setopt(curl, CURLOPT_POST, 1L);
	curl_easy_setopt(curl, CURLOPT_READFUNCTION, give_body);
	curl_easy_setopt(curl, CURLOPT_SEEKFUNCTION, rewind_body);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_reply);
	curl_easy_setopt(curl, CURLOPT_SSLCERT, gateway->options->tls_cert);
	curl_easy_setopt(curl, CURLOPT_SSLKEY, gateway->options->tls_key);
	/* Or OpenSSL would prompt for that of an encrypted key. */
	curl_easy_setopt(curl, CURLOPT_KEYPASSWD, "");
	if (gateway->options->tls_ca) {
		curl_easy_setopt(curl, CURLOPT_CAINFO, gateway->options->tls_ca);
		curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
	}
	return curl;
}

static CURLcode perform(struct gateway *gateway, struct exchange *exchange, FILE *reply)
{
	struct curl_slist token = { gateway->authorization, NULL };
	/* A member that is cut off from the others then says so, where it would hang. */
	struct curl_slist leader = { "Grpc-Metadata-Hasleader: true",
				     token.data && *token.data ? &token : NULL };
	struct curl_slist type = { "Content-Type: application/json", &leader };
	struct curl_slist headers = { "Expect:", &type };
	int64_t left = exchange->deadline_ms - monotonic_ms();
	CURLcode err;
	char *url;

	*gateway->error = 0;
	if (left <= 0)
		return CURLE_OPERATION_TIMEDOUT;
	gateway->curl = gateway->curl ?: new_handle(gateway);
	url = must_format("%s://%s/v3/%s", gateway->tls ? "https" : "http",
			  gateway->url.servers[gateway->server], exchange->method);

	exchange->offset = 0;
	curl_easy_setopt(gateway->curl, CURLOPT_TIMEOUT_MS, (long)left);
	curl_easy_setopt(gateway->curl, CURLOPT_HTTPHEADER, &headers);
	curl_easy_setopt(gateway->curl, CURLOPT_POSTFIELDSIZE, (long)strlen(exchange->body));
	curl_easy_setopt(gateway->curl, CURLOPT_READDATA, exchange);
	curl_easy_setopt(gateway->curl, CURLOPT_SEEKDATA, exchange);
	curl_easy_setopt(gateway->curl, CURLOPT_WRITEDATA, reply);
	err = curl_easy_setopt(gateway->curl, CURLOPT_URL, url) ?: curl_easy_perform(gateway->curl);
	curl_easy_setopt(gateway->curl, CURLOPT_HTTPHEADER, NULL);
	free(url);
	return err;
}

/* Whether the request certainly had no effect. etcd can apply a write and still fail it. */
static bool turned_away(long status, int code)
{
	if (code == CODE_NONE)
		return status == 400 || status == 401 || status == 403 || status == 404;
	return code == CODE_INVALID_ARGUMENT || code == CODE_PERMISSION_DENIED ||
	       code == CODE_UNAUTHENTICATED;
}

/* What to add to two errors that do not show their cause. @why is etcd's message, or NULL. */
static const char *hint(const struct gateway *gateway, int code, const char *why)
{
	if (strstr(gateway->error, "HTTP/0.9"))
		return " (the port may serve only gRPC: if etcd has --listen-client-http-urls, give that port)";
	/* The gateway is a client of its own etcd, and shows the server's certificate. */
	if (gateway->tls && code == CODE_UNAVAILABLE && why && !strstr(why, "etcdserver:"))
		return " (etcd's gateway cannot reach etcd: under --client-cert-auth, the server's own certificate needs the clientAuth usage)";
	return "";
}

static json_t *post_once(struct gateway *gateway, struct call *call, struct exchange *exchange)
{
	const char *server = gateway->url.servers[gateway->server], *why;
	unsigned int strays = exchange->strays;
	char *text = NULL;
	size_t len = 0;
	FILE *stream = must(open_memstream(&text, &len));
	CURLcode err = perform(gateway, exchange, stream);
	json_t *reply = NULL;
	long status = 0;
	bool ok;

	if (fclose(stream))
		err = CURLE_OUT_OF_MEMORY;
	exchange->code = CODE_NONE;
	if (!err) {
		curl_easy_getinfo(gateway->curl, CURLINFO_RESPONSE_CODE, &status);
		reply = json_loadb(text, len, 0, NULL);
	}
	if (json_is_integer(json_object_get(reply, "code")))
		exchange->code = json_integer_value(json_object_get(reply, "code"));
	/* Absent fields mean zero, so any object would otherwise pass for "no such key". */
	ok = status == 200 && json_is_object(json_object_get(reply, "header"));
	if ((ok || turned_away(status, exchange->code)) && exchange->strays > strays)
		exchange->strays--;

	why = json_string_value(json_object_get(reply, "message"));
	if (err)
		call_fail(call, STORE_UNAVAILABLE, "%s: %s%s%s", server,
			  err == CURLE_OPERATION_TIMEDOUT ? "timed out: " : "",
			  *gateway->error ? gateway->error : curl_easy_strerror(err),
			  hint(gateway, CODE_NONE, NULL));
	else if (!ok && why)
		call_fail(call, STORE_UNAVAILABLE, "%s: %s%s", server, why,
			  hint(gateway, exchange->code, why));
	else if (!ok)
		call_fail(call, STORE_UNAVAILABLE, "%s: not an answer of etcd's: HTTP %ld %.200s",
			  server, status, text);
	free(text);
	if (ok)
		return reply;
	json_decref(reply);
	return NULL;
}

static bool log_in(struct gateway *gateway, struct call *call, int64_t deadline_ms)
{
	json_t *request = json_pack("{s:s, s:s}", "name", gateway->url.user, "password",
				    gateway->url.password);
	struct exchange exchange = {
		.method = "auth/authenticate",
		.body = json_dumps(request, JSON_COMPACT),
		.deadline_ms = deadline_ms,
	};
	const char *token;
	json_t *reply;

	json_decref(request);
	if (!exchange.body)
		return call_refuse(call, "the user or the password is not UTF-8");
	reply = post_once(gateway, call, &exchange);
	free(exchange.body);
	token = json_string_value(json_object_get(reply, "token"));
	/* So that hosts can be given their login before etcd's users are switched on. */
	if (exchange.code == CODE_FAILED_PRECONDITION)
		gateway->authorization = must(strdup(""));
	else if (reply && (!token || strpbrk(token, "\r\n")))
		call_fail(call, STORE_UNAVAILABLE, "the answer to the login has no usable token");
	else if (reply)
		gateway->authorization = must_format("Authorization: %s", token);
	json_decref(reply);
	return gateway->authorization;
}

static json_t *post_as_user(struct gateway *gateway, struct call *call, struct exchange *exchange)
{
	json_t *reply;

	if (gateway->authorization) {
		reply = post_once(gateway, call, exchange);
		/* Which of these means a stale token depends on the release and the kind of token. */
		if (reply ||
		    (exchange->code != CODE_UNAUTHENTICATED &&
		     exchange->code != CODE_INVALID_ARGUMENT &&
		     exchange->code != CODE_PERMISSION_DENIED && exchange->code != CODE_UNKNOWN))
			return reply;
		free(gateway->authorization);
		gateway->authorization = NULL;
	}
	if (gateway->url.user && !log_in(gateway, call, exchange->deadline_ms))
		return NULL;
	return post_once(gateway, call, exchange);
}

json_t *gateway_post(struct gateway *gateway, struct call *call, const char *method,
		     json_t *request, bool *stray)
{
	struct exchange exchange = { .method = method,
				     .body = must(json_dumps(request, JSON_COMPACT)) };
	char causes[STORE_MESSAGE_SIZE] = "";
	json_t *reply = NULL;

	json_decref(request);
	for (size_t untried = gateway->url.server_count; untried--;) {
		exchange.deadline_ms = call_share(call, untried);
		reply = post_as_user(gateway, call, &exchange);
		if (reply)
			break;
		call_gather(call, causes);
		gateway->server = (gateway->server + 1) % gateway->url.server_count;
		if (!call_time_left(call))
			break;
	}
	free(exchange.body);
	*stray = exchange.strays;
	return reply;
}
