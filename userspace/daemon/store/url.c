// SPDX-License-Identifier: MIT
#include "base/text.h"
#include "url.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS	     "0123456789"
#define NAME_CHARS   "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "-._"
#define DEFAULT_PATH "/snowflake"

static const char *after_scheme(const char *text)
{
	return strstr(text, "://") + 3;
}

bool url_check_login(const char *text, struct call *call)
{
	const char *rest = strchr(text, ':') + 1, *at;

	if (strncmp(rest, "//", 2) != 0)
		return call_refuse(call, "the URL needs :// after its scheme");
	rest += 2;
	at = strrchr(rest, '@');
	if (at && rest + strcspn(rest, "/?@") != at)
		return call_refuse(
			call, "within a login or parameter, write @ as %%40, / as %%2F, ? as %%3F");
	return true;
}

/* In place. Fails on a bad escape, and on a NUL. */
static bool decode(char *text)
{
	char *out = text;

	for (; *text; text++, out++) {
		char hex[3] = { 0 };

		*out = *text;
		if (*text != '%')
			continue;
		if (!isxdigit((unsigned char)text[1]) || !isxdigit((unsigned char)text[2]))
			return false;
		memcpy(hex, text + 1, 2);
		*out = (char)strtoul(hex, NULL, 16);
		if (!*out)
			return false;
		text += 2;
	}
	*out = 0;
	return true;
}

static bool is_secret(const char *parameter)
{
	char *name = TEXT("%.*s", (int)strcspn(parameter, "=&"), parameter);

	return !decode(name) || strcasestr(name, "password") || strcasestr(name, "secret") ||
	       strcasestr(name, "scram_");
}

char *url_redact(const char *text)
{
	const char *rest = after_scheme(text), *at = strchr(rest, '@');
	char *copy = must(calloc(1, strlen(text) + 1)), *out;
	char separator = '?';
	size_t len;

	out = mempcpy(copy, text, rest - text);
	if (at) {
		out = mempcpy(out, rest, strcspn(rest, ":@"));
		rest = at;
	}
	len = strcspn(rest, "?");
	out = mempcpy(out, rest, len);
	for (rest += len; *rest++; rest += len) {
		len = strcspn(rest, "&");
		if (is_secret(rest))
			continue;
		*out++ = separator;
		out = mempcpy(out, rest, len);
		separator = '&';
	}
	return copy;
}

static bool parse_login(struct url *url, char *login, const struct store_options *options,
			struct call *call)
{
	char *user = strsep(&login, ":");

	if ((user && !decode(user)) || (login && !decode(login)))
		return call_refuse(call,
				   "the URL's login has a bad %% escape: write %% itself as %%25");
	url->user = options->user ?: user;
	url->password = options->password ?: login;
	if (url->password && !(url->user && *url->user))
		return call_refuse(call, "there is a password but no user");
	if (url->user && !url->password)
		return call_refuse(call, "there is a user but no password");
	return true;
}

static bool add_server(struct url *url, const char *text, int port, struct call *call)
{
	size_t len = strspn(text, NAME_CHARS);

	if (*text == '[') {
		len = strspn(text + 1, DIGITS "abcdefABCDEF:.");
		len = len && text[len + 1] == ']' ? len + 2 : 0;
	}
	if (!len || (text[len] && text[len] != ':'))
		return call_refuse(call,
				   "the URL needs servers as HOST[:PORT], with commas between");
	port = text[len] ? span_decimal(span_of(text + len + 1), 65535) : port;
	if (port < 1)
		return call_refuse(call, "a port in the URL is not a number from 1 to 65535");
	url->servers = must(reallocarray(url->servers, url->server_count + 1, sizeof(char *)));
	url->servers[url->server_count++] = must_format("%.*s:%d", (int)len, text, port);
	return true;
}

static bool parse_path(struct url *url, char *path, struct call *call)
{
	size_t len = strlen(path);

	while (len && path[len - 1] == '/')
		path[--len] = 0;
	if (len > URL_PATH_MAX)
		return call_refuse(call, "the URL's path is longer than 255 characters");
	if (strspn(path, NAME_CHARS "/") != len || strstr(path, "//") || strstr(path, "/."))
		return call_refuse(
			call, "the URL's path takes names of letters, digits, -, _ and inner dots");
	snprintf(url->path, sizeof(url->path), "%s", len ? path : DEFAULT_PATH);
	return true;
}

bool url_parse(struct url *url, const struct store_options *options, unsigned int default_port,
	       struct call *call)
{
	char *rest = must(strdup(after_scheme(options->url))), *login, *path;

	*url = (struct url){ .text = rest };
	login = strchr(rest, '@') ? strsep(&rest, "@") : NULL;
	path = strchrnul(rest, '/');
	if (strchr(rest, '?'))
		return call_refuse(call, "this store's URL takes no ?parameters");
	if (!parse_login(url, login, options, call) || !parse_path(url, path, call))
		return false;
	*path = 0;
	while (rest) {
		if (!add_server(url, strsep(&rest, ","), default_port, call))
			return false;
	}
	return true;
}

void url_free(struct url *url)
{
	while (url->server_count)
		free(url->servers[--url->server_count]);
	free(url->servers);
	free(url->text);
}
