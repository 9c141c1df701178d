/* SPDX-License-Identifier: MIT */
/* No message from here quotes a URL: any part of a mistyped one may be a password. */
#ifndef SNOWFLAKED_STORE_URL_H
#define SNOWFLAKED_STORE_URL_H

#include "backend.h"

#define URL_PATH_MAX 255

/* SCHEME://[USER[:PASSWORD]@]HOST[:PORT],...[/PATH], for etcd and ZooKeeper. */
struct url {
	char *text; /* a copy, cut into pieces */
	const char *user; /* NULL, as is the password, without a login */
	const char *password;
	char **servers; /* each as HOST:PORT */
	size_t server_count;
	char path[URL_PATH_MAX + 1]; /* starts with a slash, and does not end with one */
};

/* A login in @options overrides the URL's. Call url_free() whatever the result. */
bool url_parse(struct url *url, const struct store_options *options, unsigned int default_port,
	       struct call *call);
void url_free(struct url *url);

/* Whether the text after "://" leaves no doubt about where a password ends. */
bool url_check_login(const char *text, struct call *call);

/* A copy, without passwords, of a URL that passed url_check_login(). */
char *url_redact(const char *text);

#endif /* SNOWFLAKED_STORE_URL_H */
