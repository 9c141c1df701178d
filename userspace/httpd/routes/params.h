/* SPDX-License-Identifier: MIT */
/* The body of POST /internal/ids. */
#ifndef HTTPD_ORDER_H
#define HTTPD_ORDER_H

#include <stdbool.h>
#include <stddef.h>

#define ORDER_COUNT_MAX 10000

enum order_type {
	ORDER_SNOWFLAKE,
	ORDER_ULID,
	ORDER_UUID7,
	ORDER_UUID4
};

struct order {
	unsigned int count;
	enum order_type type;
	bool strings;
};

struct order_error {
	const char *code;
	/* May hold any bytes of the body. */
	char message[256];
};

bool order_parse(struct order *order, const char *body, size_t size, struct order_error *error);

#endif
