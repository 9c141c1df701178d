/* SPDX-License-Identifier: MIT */
/* Requests to etcd's JSON gateway: endpoints, TLS and logging in. */
#ifndef SNOWFLAKED_STORE_ETCD_GATEWAY_H
#define SNOWFLAKED_STORE_ETCD_GATEWAY_H

#include <curl/curl.h>
#include <jansson.h>

#include "url.h"

struct gateway {
	struct url url;
	bool tls;
	const struct store_options *options;
	size_t server; /* the one to try first */
	CURL *curl;
	char error[CURL_ERROR_SIZE];
	char *authorization; /* the header; "" if the server has no users, NULL until we know */
};

bool gateway_open(void *state, const struct store_options *options, struct call *call);
void gateway_close(void *state);

/*
 * Posts @request, which it takes over, to each endpoint until one answers, so
 * it must be safe to apply twice. Returns the reply, or NULL after call_fail().
 * *@stray says whether a copy without a reply was applied, or may yet be.
 */
json_t *gateway_post(struct gateway *gateway, struct call *call, const char *method,
		     json_t *request, bool *stray);

#endif /* SNOWFLAKED_STORE_ETCD_GATEWAY_H */
