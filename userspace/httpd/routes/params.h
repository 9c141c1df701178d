/* SPDX-License-Identifier: MIT */
/* The bodies of POST /internal/ids and /internal/loans. */
#ifndef HTTPD_PARAMS_H
#define HTTPD_PARAMS_H

#include <stdbool.h>
#include <stddef.h>

#include "programs/loans.h"

#define COUNT_MAX 10000

enum id_type {
	ID_SNOWFLAKE,
	ID_ULID,
	ID_UUID7,
	ID_UUID4
};

struct params {
	unsigned int count;
	enum id_type type;
	bool strings;
};

struct params_error {
	const char *code;
	/* May hold any bytes of the body. */
	char message[256];
};

bool params_parse(struct params *params, const char *body, size_t size, struct params_error *error);

/* Leaves the account and its limits zero. */
bool params_parse_loan(struct loan_request *wish, const char *body, size_t size,
		       struct params_error *error);

#endif
